"""`bench` and `audit` on OpenCode's database."""

import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import transcripts
from support.agents import OPENCODES, host_of, run_agent
from support.opencode import DATABASE, RECORDED, Step, Writer, copy_recorded
from support.transcripts import counted, summed

from tokenmax.adapters.opencode import database
from tokenmax.errors import UserError
from tokenmax.headless.script import Call, Say, Shell
from tokenmax.history.locate import Search, Source
from tokenmax.history.readers import read_requests, read_source

EXPECTED = json.loads((RECORDED / "expected.json").read_text())
EVER = ("--since", "2020-01-01", "--until", "2100-01-01")
BOTH = pytest.mark.parametrize("release", [1, 2])


def bench(machine, *words):
    return machine.json("bench", "opencode", *EVER, *words)["agents"]["opencode"]


def threads(machine):
    (source,) = Search("opencode", host_of(machine)).sources
    return read_source(source, "events").threads


def edit(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def files(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.mark.parametrize(("name", "last"), [("v1", 1), ("upgraded", 2)])
def test_each_request_counts_once_in_its_own_conversation(machine, name, last):
    copy_recorded(machine.home, name)
    truth = [each for each in EXPECTED["per_request"] if each["written_by"] <= last]
    totals = EXPECTED.get(name, EXPECTED)

    found = bench(machine)
    audit = machine.json("audit", "opencode", *EVER)["agents"]["opencode"]

    assert counted(found) == summed(truth)
    assert (found["turns"], found["sessions"]) == (totals["requests"], totals["sessions"])
    assert (audit["requests"], round(audit["cost_usd"], 6)) == (len(truth), found["cost_usd"])
    assert [
        (it.time, it.session, it.project, it.model.partition("/")[2], it.output)
        for it in read_requests("opencode", host_of(machine))
    ] == [
        (
            datetime.fromisoformat(it["timestamp"]).timestamp(),
            *(it[key] for key in ("session", "cwd", "model", "output")),
        )
        for it in truth
    ]


def test_the_audit_sees_subagents_compactions_and_tool_results(machine):
    copy_recorded(machine.home)

    found = threads(machine)

    requests = {it.key: it for thread in found for it in thread.requests}.values()
    assert [len(thread.requests) for thread in found if thread.is_subagent] == [2, 2]
    assert [list(it.asides.values()) for it in found if it.asides] == [["compaction"]] * 2
    assert [(it.compaction, it.summary > 100) for it in requests if it.compaction] == [(1, 1)] * 2
    assert sum(thread.delegations for thread in found) == 2
    assert [it.shell for it in requests].count(len("1\n2\n3\n")) >= 2
    assert sum(bool(it.file_reads) for it in requests) >= 2


@BOTH
def test_the_causes_follow_the_size_of_each_result(machine, release):
    steps = [Step(6000), Step(2000, tool="bash", arguments={"command": "make"}), Step(0), Step(0)]
    with Writer(machine.home, release) as writer:
        writer.converse(steps)

    causes = machine.json("audit", "opencode")["agents"]["opencode"]["by_cause"]

    assert causes["file_reads"] == pytest.approx(3 * causes["shell"], rel=0.1)
    assert causes["shell"] > 0 == round(causes["unexplained"], 6)


@pytest.mark.real
@pytest.mark.parametrize("release", OPENCODES)
def test_a_real_run_counts_as_it_was_served_with_its_subagent(machine, release):
    task = {"description": "Look", "prompt": "Look around."}
    if release == "opencode-1":
        delegate = Call("task", task | {"subagent_type": "general"})
    else:
        delegate = Call("subagent", task | {"agent": "general"})
    meanwhile = Shell(f'"{sys.executable}" -m tokenmax bench opencode --json > live.json')
    script = [Shell("printf %05000d 0"), delegate, Say("Seen."), meanwhile, Say("Done.")]

    model, _ = run_agent(machine, release, script)

    found, (main, subagent) = bench(machine), threads(machine)
    assert (found["turns"], found["sessions"]) == (5, 1)
    live = json.loads((machine.project / "live.json").read_text())
    assert (live["total"]["turns"] in (3, 4), live["warnings"]) == (True, [])
    assert tuple(found["totals"].values()) == model.usage
    assert (main.requests[1].shell, subagent.is_subagent) == (pytest.approx(5000, abs=60), True)
    assert database.release(host_of(machine)).startswith(release[-1])


def test_the_release_is_that_of_the_newest_conversation(machine):
    host = host_of(machine)
    assert database.release(host) is None
    copy_recorded(machine.home, "v1")
    assert database.release(host) == "1.19.5"
    path = copy_recorded(machine.home)
    assert database.release(host) == "2.2.5"

    edit(path, "DELETE FROM session_v2 WHERE version = '2.2.5'")  # It only resumed an old one.

    assert database.release(host) is None


@pytest.mark.parametrize("variable", ["XDG_DATA_HOME", "OPENCODE_DB"])
def test_its_variables_move_the_database(machine, variable):
    path = copy_recorded(machine.project / "odd ?#% name")
    machine.env[variable] = str(path if variable == "OPENCODE_DB" else path.parents[1])

    assert bench(machine)["turns"] == EXPECTED["requests"]


@BOTH
def test_it_is_read_while_the_agent_writes_and_no_file_changes(machine, release):
    folder = (machine.home / DATABASE).parent
    with Writer(machine.home, release) as writer:
        writer.converse([Step()] * 3)
        assert bench(machine)["turns"] == 3
        writer.converse([Step()] * 2)
        writer.db.execute("BEGIN EXCLUSIVE")
        writer.db.execute("DELETE FROM message")
        # Not their bytes: closing a file would drop this process's locks on it.
        times = {path.name: path.stat().st_mtime_ns for path in folder.iterdir()}
        assert bench(machine)["turns"] == 5
        machine.run("audit", "opencode")
        assert {path.name: path.stat().st_mtime_ns for path in folder.iterdir()} == times
    before = files(folder)

    assert bench(machine)["turns"] == 5
    assert files(folder) == before
    assert list(before) == ["opencode.db"]


@pytest.mark.parametrize("was_running", [False, True])
def test_the_agent_can_write_in_the_middle_of_a_read(machine, was_running):
    with Writer(machine.home, 2) as first:
        first.converse([Step()])
    writer = Writer(machine.home, 2)
    if was_running:
        writer.converse([Step()])
    waiting = [[Step(9000)]]

    def read(opened):
        rows = opened.rows("SELECT id FROM session_message")
        while waiting:
            writer.converse(waiting.pop())  # It would fail at once if it had to wait.
            writer.db.execute("PRAGMA wal_checkpoint")
        return len(rows.fetchall())

    with writer:
        assert database.reading(str(writer.path), read) == 2


@pytest.mark.parametrize("was_killed", [False, True])
def test_a_read_only_folder_is_read_and_left_as_it_is(machine, was_killed):
    folder = (machine.home / DATABASE).parent
    with Writer(machine.project, 2) as writer:
        writer.converse([Step()] * 3)
        left = files(writer.path.parent)
    for name, (data, _) in (left if was_killed else files(writer.path.parent)).items():
        machine.write(folder / name, data).chmod(0o444)
    folder.chmod(0o555)
    before = files(folder)

    try:
        assert bench(machine)["turns"] == 3
        assert files(folder) == before
    finally:
        folder.chmod(0o755)


@pytest.mark.parametrize("table", ["credential", "account", "control_account", "session_share"])
def test_no_query_reaches_a_table_of_credentials(machine, table):
    path = str(copy_recorded(machine.home))

    with pytest.raises(UserError, match=r"prohibited|not authorized"):
        database.reading(path, lambda opened: opened.rows(f"SELECT * FROM {table}").fetchall())


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda path: path.write_bytes(b"no database" * 99), "It is damaged"),
        (lambda path: os.truncate(path, 100_000), "It is damaged"),
        (lambda path: edit(path, "CREATE TABLE session_v3 (id)"), "Upgrade tokenmax"),
        (lambda path: edit(path, "DROP TABLE message; DROP TABLE session_v2"), "Upgrade tokenmax"),
        (lambda path: edit(path, "ALTER TABLE message RENAME data TO body"), "no such column"),
        (lambda path: path.with_suffix(".db-wal").write_bytes(b"x" * 99), "Start OpenCode once"),
    ],
)
def test_what_cannot_be_read_is_named_and_the_other_agents_still_count(machine, harm, words):
    transcripts.copy_recorded(machine.home)
    harm(path := copy_recorded(machine.home))
    before = files(path.parent)

    for command, count in (("bench", "turns"), ("audit", "requests")):
        report = machine.json(command, *EVER)
        assert report["agents"]["claude"][count] == 11
        assert any(words in each and str(path) in each for each in report["warnings"])
    assert files(path.parent) == before


def test_a_broken_row_is_counted_and_half_a_surrogate_pair_is_none(machine):
    with Writer(machine.home, 2) as writer:
        writer.converse([Step()] * 4)
    edit(
        writer.path,
        r"""UPDATE session_message SET data = substr(data, 9) WHERE seq = 0;
        UPDATE session_message SET data = replace(data, '"output"', '"out"') WHERE seq = 1;
        UPDATE session_message SET data = replace(data, 'abc', '\ud83d') WHERE seq = 2""",
    )

    report = machine.json("bench", "opencode")

    assert (report["agents"]["opencode"]["turns"], report["skipped"]["lines"]) == (2, 2)
    assert threads(machine)[0].requests[1].file_reads == 2000


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from(["message", "part", "session_message"]),
    st.sampled_from(
        ["", ".tokens", ".tokens.output", ".model", ".state", ".content[0]", ".summary", ".text"]
    ),
    st.sampled_from([None, True, -1, 1e30, "x", [], [1], {}, {"input": []}]),
)
def test_whatever_a_row_holds_both_readers_find_the_same(tmp_path_factory, table, place, value):
    path = copy_recorded(tmp_path_factory.mktemp("odd"))
    edit(path, f"UPDATE {table} SET data = json_set(data, '${place}', json('{json.dumps(value)}'))")
    source = Source("opencode", str(path), 0, time.time(), "", "", "")

    plain, full = read_source(source), read_source(source, "events")

    assert (full.requests, full.failure) == (plain.requests, "")
    assert plain.requests


def test_a_conversation_that_the_user_deletes_stays_in_the_usage_store(machine):
    with Writer(machine.home, 2) as writer:
        gone, _ = writer.converse([Step()] * 3), writer.converse([Step()] * 2)
    machine.add_script("opencode", "echo 2.2.5")
    machine.run("install", "opencode", "--yes")
    before = bench(machine)

    edit(writer.path, f"DELETE FROM session_message WHERE session_id = '{gone}'")

    assert (counted(bench(machine)), before["turns"]) == (counted(before), 5)
