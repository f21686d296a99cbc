"""Each request's counters outlast its transcript, and count once."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing
from random import Random

import pytest
from msgspec.structs import replace
from support import homes
from support import transcripts as make
from support.agents import host_of
from support.conversations import SECRET, Move, record
from support.machine import WINDOWS
from support.transcripts import DAY, INSTALLED, Turn, copy_recorded, counted, summed

from tokenmax.history.events import Thread
from tokenmax.history.lines import OutOfTime
from tokenmax.history.readers import read_source
from tokenmax.history.store import catching_up, keeping
from tokenmax.history.store.packing import PackedThread

STORE = ".tokenmax/usage.sqlite"
NOW = time.time()


def figures(machine, *flags, agent="claude"):
    return counted(machine.json("bench", *flags)["agents"][agent])


def turns(machine, *flags, agent="claude"):
    return figures(machine, *flags, agent=agent)[0]


def session(machine, *days_ago):
    requests = [Turn(NOW - days * DAY) for days in days_ago]
    path = make.claude_session(machine.home, requests)
    os.utime(path, (requests[-1].time,) * 2)
    return path


def sql(machine, statement):
    with closing(sqlite3.connect(machine.home / STORE)) as db, db:
        return db.execute(statement).fetchall()


@pytest.fixture
def installed(machine):
    homes.add_agents(machine)
    machine.run("install", "claude", "--yes")
    return machine


def test_install_keeps_counters_that_count_once_while_the_transcripts_go(machine):
    truth = {agent: summed(requests) for agent, requests in copy_recorded(machine.home).items()}
    paths = sorted([*machine.home.rglob("*.jsonl"), *machine.home.rglob("session-*.json")])

    machine.run("install", "all", "--yes")

    assert (machine.home / STORE).stat().st_mode & 0o077 == 0 or WINDOWS  # which has no modes
    for deleted in (paths[::2], paths[1::2]):
        for path in deleted:
            path.unlink()
        assert {agent: figures(machine, agent=agent) for agent in truth} == truth


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        ("install claude", 1),
        ("tune claude --set compact-at", 1),
        ("tune", 1),
        ("bench", 1),
        ("audit", 1),
        *((f"{verb} --dry-run", 0) for verb in ("install", "tune", "bench", "audit")),
    ],
)
def test_four_commands_keep_and_no_dry_run_does(installed, words, kept):
    path = session(installed, 1)

    installed.run(*words.split(), "--yes")

    assert (installed.home / STORE).exists() == kept
    path.unlink()
    assert turns(installed) == kept


def test_what_a_dry_run_left_in_the_cache_is_kept_by_the_next_run(installed):
    path = session(installed, 1)
    installed.run("bench", "--dry-run")
    installed.run("bench")
    path.unlink()

    assert turns(installed) == 1


def test_with_nothing_installed_nothing_is_stored_and_a_marker_is_no_install(machine):
    session(machine, 1)
    make.mark_installed(machine.home)

    for command in ("bench", "audit"):
        machine.run(command)

    assert os.listdir(machine.home / ".tokenmax") == ["installed_at"]


def test_after_an_uninstall_the_store_is_read_and_no_longer_fed(installed):
    before = session(installed, 2)
    installed.run("bench")
    installed.run("uninstall", "all")
    stored, after = installed.read(STORE), session(installed, 1)
    before.unlink()

    assert turns(installed) == 2
    assert installed.read(STORE) == stored
    after.unlink()
    assert turns(installed) == 1


def test_a_conversation_that_goes_on_adds_only_what_is_new(installed):
    streaming, finished = (make.claude_reply(Turn(INSTALLED, output=n), "a") for n in (1, 50))
    path = make.write(installed.home / ".claude/projects/p/s.jsonl", [streaming])
    installed.run("bench")
    make.write(path, [streaming, finished, make.claude_reply(Turn(INSTALLED + DAY), "b")])
    installed.run("bench")
    path.unlink()

    number, totals = figures(installed)
    assert (number, totals["output"]) == (2, 60)


def test_a_transcript_that_is_cut_or_moved_loses_and_doubles_nothing(installed):
    lines = [make.claude_reply(Turn(NOW - n), str(n)) for n in (3, 2, 1)]
    path = make.write(installed.home / ".claude/projects/p/s.jsonl", lines)
    installed.run("bench")

    make.write(path, lines[::2])
    assert turns(installed) == 3
    path.rename(moved := path.with_name("t.jsonl"))
    assert turns(installed) == 3
    moved.unlink()
    assert turns(installed) == 3


def test_a_corrected_reader_corrects_the_requests_whose_transcripts_remain(installed, monkeypatch):
    def faulty(source, detail, deadline):
        reading = read_source(source, detail, deadline)
        (request,) = reading.requests
        request.output *= 7
        reading.requests.append(replace(request, key=f"phantom {request.key}"))
        return reading

    gone, left = session(installed, 2), session(installed, 1)
    monkeypatch.setattr(catching_up, "read_source", faulty)
    keeping.keep(host_of(installed), "requests", 60, lambda *_: None)
    sql(installed, "UPDATE sources SET reader = 0")
    gone.unlink()

    for _with_and_without in range(2):
        number, totals = figures(installed)
        assert (number, totals["output"]) == (2 + 1, 2 * 70 + 10)
        left.unlink(missing_ok=True)


def test_an_old_codex_fork_counts_once_when_its_parent_is_stored_and_long_past(installed):
    old = [Turn(NOW - 200 * DAY + n, n + 1) for n in range(2)]
    parent = make.codex_session(installed.home, old, thread="parent", recorded_from=9)
    copied = [turn._replace(time=NOW - DAY) for turn in old]  # A fork dates its copies anew.
    fork = make.codex_session(
        installed.home, [*copied, Turn(NOW - 60, 9)], forked_from_id="parent", recorded_from=9
    )
    installed.run("bench")

    for path in (parent, fork):
        path.unlink()
        assert [turns(installed, *it, agent="codex") for it in ([], ["--since", "7d"])] == [3, 1]


def test_a_window_gives_the_same_figures_from_the_store_as_from_the_transcripts(installed):
    paths = [session(installed, *days) for days in ([400], [90, 31, 29], [20], [1])]
    windows = [["--since", "30d"], ["--since", "100d", "--until", "25d"], []]
    before = [figures(installed, *window) for window in windows]

    for path in paths:
        path.unlink()

    assert [figures(installed, *window) for window in windows] == before
    assert [number for number, _ in before] == [3, 3, 6]
    assert (
        "older requests, but none within --since" in installed.run("bench", "--since", "1h").stdout
    )


def test_an_audit_unpacks_only_the_stored_requests_that_it_needs(installed):
    paths = [session(installed, days) for days in (400, 90, 20)]
    installed.run("audit")
    for path in paths:
        path.unlink()

    def audited(*flags):
        return installed.json("audit", *flags)["agents"]["claude"]["requests"]

    assert [audited(), audited("--since=100d"), audited(), turns(installed)] == [1, 2, 1, 3]
    assert "Claude Code has 3 requests" in installed.run("audit", "--since=1d").stdout
    sql(installed, f"UPDATE sources SET requests = x'00' WHERE last < {NOW - 60 * DAY}")
    for flags in (["--since=29d"], ["--window=last"]):
        assert "damaged" not in installed.run("audit", *flags).stderr
    assert "damaged" in installed.run("audit", "--since=500d").stderr


def test_no_day_is_missing_from_the_30_that_the_agent_keeps(installed):
    session(installed, 1)
    installed.run("bench")
    sql(installed, f"UPDATE histories SET coverage = json_object('looked', {NOW - 90 * DAY})")
    session(installed, 2)

    assert installed.json("audit")["agents"]["claude"]["missing_days"] == []
    assert installed.json("audit", "--since=32d")["agents"]["claude"]["missing_days"]


def test_each_config_folder_has_its_own_counts_until_it_is_gone(installed):
    path = session(installed, 1)
    installed.run("bench")
    path.unlink()
    (installed.home / "work").mkdir()
    installed.env["CLAUDE_CONFIG_DIR"] = str(installed.home / "work")
    assert turns(installed) == 0

    shutil.rmtree(installed.home / ".claude")

    assert turns(installed) == 1


def test_it_holds_no_text_of_a_conversation_and_about_100_bytes_a_request(installed):
    rng = Random(1)
    for agent in ("claude", "codex", "gemini"):
        for _ in range(20):
            moves = [Move(rng.randrange(60), "shell", rng.randrange(900)) for _ in range(50)]
            record(installed.home, agent, moves)
    installed.run("audit")

    blobs = [it for row in sql(installed, "SELECT requests, threads FROM sources") for it in row]
    assert len(blobs) == 2 * 60
    assert SECRET.encode() not in b"".join([installed.read(STORE), *map(zlib.decompress, blobs)])
    assert len(installed.read(STORE)) < 100 * 3000


def test_all_that_a_thread_holds_is_stored_but_names():
    left_out = set(Thread.__struct_fields__) - {*PackedThread.__struct_fields__, "requests"}

    assert left_out == {"offered", "used", "lists_tools", "hook_output"}


def test_an_install_that_runs_out_of_time_says_so_and_names_what_then_goes(installed, monkeypatch):
    def read_two(source, detail, deadline):
        if len(progress) > 2:
            raise OutOfTime
        return read_source(source, detail, deadline)

    oldest, *_ = [session(installed, *days) for days in ([40], [50, 2], [10], [1])]
    progress = []
    monkeypatch.setattr(catching_up, "read_source", read_two)

    (warning,) = keeping.keep(host_of(installed), "requests", 60, lambda *it: progress.append(it))

    assert "`tokenmax bench` keeps the rest" in warning
    assert progress == sorted(progress)
    oldest.unlink()
    found = installed.json("bench")["agents"]["claude"]
    first, last = (make.iso(NOW - days * DAY)[:10] for days in (40, 30))
    assert (found["turns"], found["missing_days"]) == (4, [{"from": first, "until": last}])


def test_the_deadline_stops_the_scan_and_the_next_report_makes_up_for_it(installed):
    session(installed, 40)

    (warning,) = keeping.keep(host_of(installed), "requests", 0, lambda *_: None)

    assert "no time" in warning
    assert sql(installed, "SELECT * FROM sources") == []
    assert installed.json("bench")["warnings"] == []


def test_with_no_transcripts_nothing_slow_is_imported_and_nothing_is_written(installed):
    program = (
        "import sys; from tokenmax.system.host import Host;"
        "from tokenmax.history.store.keeping import keep;"
        "print(keep(Host.current(), 'requests', 5, print), {'msgspec', 'sqlite3'} & {*sys.modules})"
    )

    done = subprocess.run([sys.executable, "-c", program], env=installed.env, capture_output=True)

    assert done.stdout.strip() == b"[] set()"
    assert not (installed.home / STORE).exists()


def test_forget_usage_deletes_the_store_and_its_traces_in_the_cache(installed):
    path = session(installed, 1)
    installed.run("audit")
    path.unlink()
    installed.run("forget", "--usage", "--dry-run")
    assert turns(installed) == 1

    answer = installed.json("forget", "--usage")

    assert str(installed.home / STORE) in answer["changed_files"]
    assert not [*installed.home.rglob("usage*"), *installed.home.rglob("audit*")]
    assert turns(installed) == 0
    assert json.loads(installed.read(".tokenmax/current.json"))["installations"]
