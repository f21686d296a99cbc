"""The counters from before the install outlive the transcripts."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import transcripts as make
from support.agents import host_of
from support.machine import WINDOWS
from support.transcripts import DAY, FIXTURES, INSTALLED, Turn, copy_recorded, counted, summed

from tokenmax.history import baseline, snapshot
from tokenmax.history.lines import OutOfTime
from tokenmax.history.readers import read_source

FILE = ".tokenmax/baseline.json"


def save(machine):
    return baseline.save_if_missing(host_of(machine), lambda done, total: None)


def figures(machine):
    return {name: counted(agent) for name, agent in machine.json("bench")["agents"].items()}


def test_install_saves_counters_that_count_once_while_the_transcripts_go(machine):
    truth = {agent: summed(requests) for agent, requests in copy_recorded(machine.home).items()}
    paths = sorted([*machine.home.rglob("*.jsonl"), *machine.home.rglob("session-*.json")])

    machine.run("install", "all", "--yes")

    assert (machine.home / FILE).stat().st_mode & 0o077 == 0 or WINDOWS  # which has no modes
    for deleted in ([], paths[::2], paths[1::2]):
        for path in deleted:
            path.unlink()
        assert figures(machine) == truth


def test_a_session_that_goes_on_after_the_baseline_adds_only_what_is_new(machine):
    streaming, finished = (make.claude_reply(Turn(INSTALLED, output=n), "a") for n in (1, 50))
    path = make.write(machine.home / ".claude/projects/p/s.jsonl", [streaming])
    save(machine)

    make.write(path, [streaming, finished, make.claude_reply(Turn(INSTALLED + DAY), "b")])

    turns, totals = figures(machine)["claude"]
    assert (turns, totals["output"]) == (2, 60)


def test_an_old_codex_fork_still_counts_once_when_its_parent_is_only_in_the_baseline(machine):
    turns = [Turn(INSTALLED + n, n + 1) for n in range(3)]
    parent = make.codex_session(machine.home, turns[:1], thread="parent", recorded_from=9)
    make.codex_session(machine.home, turns, forked_from_id="parent", recorded_from=9)
    save(machine)
    parent.unlink()

    assert figures(machine)["codex"][0] == 3


def test_it_holds_no_content_and_is_never_replaced(machine):
    for write_session in make.SESSION_WRITERS.values():
        write_session(machine.home, [Turn(INSTALLED, result="a secret recipe")])
    assert save(machine) == []
    saved = machine.read(FILE)
    make.claude_session(machine.home, [Turn(INSTALLED)])

    save(machine)

    assert machine.read(FILE) == saved
    assert b"secret" not in saved


def test_a_scan_cut_short_keeps_only_the_time_that_it_saw_in_full(machine, monkeypatch):
    def session(*days):
        turns = [Turn(INSTALLED + day * DAY, input=-day) for day in days]
        os.utime(make.claude_session(machine.home, turns), (turns[-1].time,) * 2)

    def read_two(file, deadline):
        if len(progress) > 2:
            raise OutOfTime
        return read_source(file, deadline=deadline)

    for days in ([-20], [-30, -2], [-10], [-1]):
        session(*days)
    progress = []
    monkeypatch.setattr(snapshot, "read_source", read_two)

    (warning,) = baseline.save_if_missing(host_of(machine), lambda *done: progress.append(done))

    assert "cut short and saved only the requests after 2026-05-22 00:00 UTC" in warning
    assert progress == sorted(progress)
    assert figures(machine)["claude"][0] == 5
    shutil.rmtree(machine.home / ".claude")
    report = machine.json("bench")
    assert report["agents"]["claude"]["totals"]["input"] == 2 + 1
    assert report["warnings"] == [warning]


def test_the_deadline_stops_the_scan(machine, monkeypatch):
    make.claude_session(machine.home, [Turn(INSTALLED)])
    monkeypatch.setattr(baseline, "SECONDS", -1)

    (warning,) = save(machine)

    assert "cut short" in warning
    assert json.loads(machine.read(FILE))["agents"]["claude"]["readings"] == []


def test_a_full_disk_is_a_warning_and_leaves_no_file(machine, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    make.claude_session(machine.home, [Turn(INSTALLED)])
    monkeypatch.setattr(os, "fsync", full)

    (warning,) = save(machine)

    assert "No space left on device" in warning
    assert list((machine.home / ".tokenmax").iterdir()) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"version": 2, "agents": 7}', "newer tokenmax"),
        ('{"version": 1, "agents": {"claude": {"readings": [{"requests": [[1]]}]}}}', "damaged"),
        ("", "damaged"),
    ],
)
def test_a_baseline_that_cannot_be_used_is_named_and_left_alone(machine, content, cause):
    make.claude_session(machine.home, [Turn(INSTALLED)])
    machine.write(FILE, content)

    report = machine.json("bench")

    (warning,) = report["warnings"]
    assert cause in warning
    assert report["agents"]["claude"]["turns"] == 1
    assert machine.read(FILE) == content.encode()


def test_a_baseline_of_format_1_opens_and_matches_its_transcripts(machine):
    """The fixture is frozen: every later release has to read it."""
    machine.write(FILE, (FIXTURES / "baseline-1.json").read_bytes())
    alone = figures(machine)

    truth = copy_recorded(machine.home)

    assert alone == figures(machine) == {agent: summed(truth[agent]) for agent in truth}


def test_with_no_transcripts_nothing_slow_is_imported_and_nothing_is_written(machine):
    (machine.home / ".claude/projects").mkdir(parents=True)
    program = (
        "import sys; from tokenmax.system.host import Host; from tokenmax.history import baseline;"
        "print(baseline.save_if_missing(Host.current(), print), 'msgspec' in sys.modules)"
    )

    done = subprocess.run([sys.executable, "-c", program], env=machine.env, capture_output=True)

    assert done.stdout.strip() == b"[] False"
    assert not (machine.home / ".tokenmax").exists()
