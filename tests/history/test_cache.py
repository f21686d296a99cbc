"""The cache saves reading and never changes the result."""

import os
import shutil
from pathlib import Path

import pytest
from support import transcripts as make
from support.machine import find_real
from support.transcripts import DAY, INSTALLED, Turn, copy_recorded

from tokenmax.history.scan import LONG_SCAN_BYTES


def cache_files(machine):
    return list(machine.home.rglob("usage-*.bin"))


def fresh_input(machine):
    return machine.json("bench")["agents"]["claude"]["totals"]["input"]


def test_appended_rewritten_new_and_deleted_files_are_noticed(machine):
    first, second = (make.claude_session(machine.home, [Turn(INSTALLED, n)]) for n in (100, 20))
    assert fresh_input(machine) == 120

    with first.open("ab") as file:
        file.write(make.encode([make.claude_reply(Turn(INSTALLED, 3), "appended")]))
    assert fresh_input(machine) == 123

    old = second.stat()
    second.write_bytes(second.read_bytes().replace(b'"input_tokens":20', b'"input_tokens":70'))
    os.utime(second, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert fresh_input(machine) == 173

    make.claude_session(machine.home, [Turn(INSTALLED, 4000)])
    assert fresh_input(machine) == 4173

    first.unlink()
    assert fresh_input(machine) == 4070
    shutil.rmtree(machine.home / ".claude")
    assert fresh_input(machine) == 0


def test_a_cached_agent_and_a_changed_one_make_one_breakdown(machine):
    make.codex_session(machine.home, [Turn(INSTALLED), Turn(INSTALLED + DAY)])
    machine.run("bench")
    make.claude_session(machine.home, [Turn(INSTALLED)])

    mixed = machine.run("bench", "--by", "day").stdout
    for path in cache_files(machine):
        path.unlink()

    assert "All agents" in mixed
    assert mixed == machine.run("bench", "--by", "day").stdout


@pytest.mark.real
def test_a_repeat_run_opens_only_the_changed_transcript(machine):
    paths = [make.claude_session(machine.home, [Turn(INSTALLED)]) for _ in range(3)]
    log = machine.tmp / "opened"
    traced = [find_real("strace"), "-f", "-e", "trace=openat", "-o", log]
    machine.run("bench")
    paths[1].touch()

    machine.run("bench", prefix=traced)
    assert [path.name in log.read_text() for path in paths] == [False, True, False]
    machine.run("bench", prefix=traced)
    assert ".jsonl" not in log.read_text()


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"\xcd\x04", b"\xcd\x05")],
    ids=["empty", "cut", "other numbers"],
)
def test_a_damaged_cache_is_ignored(machine, damage):
    copy_recorded(machine.home)
    make.claude_session(machine.home, [Turn(INSTALLED, 0x0400)])
    report = machine.json("bench")
    assert len(cache_files(machine)) == 6
    for path in cache_files(machine):
        path.write_bytes(damage(path.read_bytes()))

    assert machine.json("bench") == report


def test_a_cache_folder_that_cannot_be_made_is_no_failure(machine):
    make.claude_session(machine.home, [Turn(INSTALLED, 5)])
    machine.write(".cache", "a file")

    assert fresh_input(machine) == 5


def test_a_long_scan_on_several_cores_agrees_with_its_repeat(machine):
    make.mark_installed(machine.home)
    result = "x" * (LONG_SCAN_BYTES // 150)
    for n in range(16):
        turns = [Turn(INSTALLED + (n - 8) * DAY, n + step + 1, result=result) for step in range(4)]
        for write_session in make.SESSION_WRITERS.values():
            write_session(machine.home, turns)

    report = machine.json("bench", fresh=True)

    assert [agent["totals"]["input"] for agent in report["agents"].values()] == [640] * 3 + [0]
    assert machine.json("bench") == report


def test_a_corrected_reader_is_not_served_the_old_counts(machine):
    for name in ("src", "installers", "templates"):
        shutil.copytree(Path(__file__).parents[2] / name, machine.folder / "copy" / name)
    machine.env["PYTHONPATH"] = str(machine.folder / "copy/src")
    make.claude_session(machine.home, [Turn(INSTALLED, 100)])
    assert fresh_input(machine) == 100

    with (machine.folder / "copy/src/tokenmax/adapters/claude/requests.py").open("a") as reader:
        reader.write("\nUsage.counters = lambda usage: (7, 0, 0, 0, 1)\n")
    assert fresh_input(machine) == 7
