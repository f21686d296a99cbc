"""Two writers, a kill, a full disk, damage and a newer release lose and double nothing."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from support import homes
from support import transcripts as make
from support.machine import WINDOWS
from support.transcripts import Turn

STORE = ".tokenmax/usage.sqlite"
KEEP = "import runpy; runpy.run_module('tokenmax.history.store')"


def use(machine, conversations=1, requests=1):
    turns = [Turn(time.time() - n, 100 + n * n) for n in range(requests)]
    return [make.claude_session(machine.home, turns) for _ in range(conversations)]


def bench(machine):
    report = machine.json("bench")
    return report["agents"]["claude"]["turns"], report["warnings"]


def delete(paths):
    for path in paths:
        path.unlink()


@pytest.fixture(autouse=True)
def one_request_that_only_the_store_has(machine):
    homes.add_agents(machine)
    paths = use(machine)
    machine.run("install", "claude", "--yes")
    delete(paths)


def test_writers_at_once(machine):
    paths = use(machine, 40, 10)

    writers = [subprocess.Popen([sys.executable, "-c", KEEP], env=machine.env) for _ in range(3)]

    assert [writer.wait() for writer in writers] == [0, 0, 0]
    delete(paths)
    assert bench(machine) == (401, [])


def test_a_kill_in_the_middle_of_a_write(machine):
    paths = use(machine, 30, 50)
    dying = (
        "import os; from tokenmax.history.store import sources; put = sources.put\n"
        "def spill(db, *words, **flags):\n"
        "    db.execute('PRAGMA cache_size = 1'); put(db, *words, **flags)\n"
        "sources.put, sources.revise = spill, lambda *_: os._exit(9)\n"
    )
    whole = machine.read(STORE)

    assert subprocess.run([sys.executable, "-c", dying + KEEP], env=machine.env).returncode == 9

    assert machine.read(STORE) != whole
    assert bench(machine) == (1501, [])
    delete(paths)
    assert bench(machine) == (1501, [])


@pytest.mark.skipif(WINDOWS, reason="it has no limit on a file's size")
def test_a_full_disk_is_a_warning_and_the_next_run_keeps_all(machine):
    paths = use(machine, 60, 50)
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 40; exec "$@"', "sh"]

    installed = machine.json("install", "claude", prefix=limited)
    report = machine.json("bench", prefix=limited)

    assert installed["status"] == "ok"
    assert report["agents"]["claude"]["turns"] == 3001
    for answer in (installed, report):
        assert any("New counts were not kept" in warning for warning in answer["warnings"])
    assert bench(machine) == (3001, [])
    delete(paths)
    assert bench(machine) == (3001, [])


def test_a_writer_that_hangs_does_not_hold_up_an_install(machine):
    use(machine)
    with closing(sqlite3.connect(machine.home / STORE)) as other:
        other.execute("BEGIN EXCLUSIVE")

        answer = machine.json("install", "codex", timeout=25)

    assert answer["status"] == "ok"
    assert any("locked" in warning for warning in answer["warnings"])


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


DAMAGE = {
    "text": lambda path: path.write_bytes(b"not a database, " * 100),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:3000]),
    "row": lambda path: run_sql(path, "UPDATE sources SET requests = x'0102'"),
    "table": lambda path: run_sql(path, "DROP TABLE sources"),
    "foreign": lambda path: run_sql(path, "PRAGMA user_version = 0"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_store_is_set_aside_and_named_and_a_new_one_begins(machine, kind):
    DAMAGE[kind](machine.home / STORE)
    paths, is_rescued = use(machine, 2), kind == "foreign"
    machine.run("bench", "--dry-run")
    assert not list(machine.home.glob(".tokenmax/usage-damaged-*"))

    for _with_and_without in range(2):
        turns, warnings = bench(machine)
        (aside,) = machine.home.glob(".tokenmax/usage-damaged-*")
        assert turns == 2 + is_rescued
        assert [str(aside) in warning for warning in warnings] == [True]
        delete(paths)
        paths = []
    aside.unlink()
    assert bench(machine) == (2 + is_rescued, [])


def test_the_whole_rows_of_a_damaged_store_go_into_the_new_one(machine):
    paths = use(machine, 5, 10)
    machine.run("bench")
    delete(paths)
    run_sql(machine.home / STORE, "UPDATE sources SET requests = x'0102' WHERE rowid = 3")
    use(machine)

    for _at_once_and_later in range(2):
        assert bench(machine)[0] == 1 + 40 + 1


def test_a_newer_store_is_refused_and_left_alone(machine):
    run_sql(machine.home / STORE, "PRAGMA user_version = 2")
    newer = machine.read(STORE)
    use(machine, 2)

    turns, (warning,) = bench(machine)
    answer = machine.json("install", "codex")

    assert turns == 2
    assert "newer tokenmax" in warning
    assert (answer["status"], warning in answer["warnings"]) == ("ok", True)
    assert machine.read(STORE) == newer
