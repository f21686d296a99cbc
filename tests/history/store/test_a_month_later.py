"""The guide's first steps, and what its "A month later" says after 90 days."""

import os
import re
import sqlite3
import time
from contextlib import closing

import pytest
from support import homes
from support.conversations import Move, record
from support.transcripts import DAY, iso
from support.waiting import wait_until

from tokenmax.system import daily

NOW = time.time()
TUNED = NOW - 90 * DAY
STORE = ".tokenmax/usage.sqlite"


def work(machine, days):
    """Long conversations until the tune, and compacted ones after it."""
    for day in days:
        moves = [Move(120_000 + day % 5 * 200), *[Move(100)] * 4]
        if day >= 0:
            moves += [Move(100, compacts_to=30_000), *[Move(100)] * 94]
        else:
            moves += [Move(100_000), *[Move(100)] * 94]
        start = TUNED + (day + 0.01) * DAY
        record(machine.home, "claude", moves, start=start, model="claude-opus-5-6")


def delete_before(machine, day):
    """As the agent does when it starts."""
    for path in machine.home.glob(".claude/projects/*/*.jsonl"):
        if re.search(r'"timestamp":"([^"]+)', path.read_text())[1] < iso(TUNED + day * DAY):
            path.unlink()


def it_was_day(machine, day):
    """Dates the store's last look, and the hooks' last start of one."""
    then = TUNED + day * DAY
    with closing(sqlite3.connect(machine.home / STORE)) as db, db:
        db.execute("UPDATE histories SET coverage = json_set(coverage, '$.looked', ?)", (then,))
    if (stamp := machine.home / ".tokenmax" / daily.STAMP).exists():
        os.utime(stamp, (then, then))


def stored(machine):
    with closing(sqlite3.connect(machine.home / STORE)) as db:
        return db.execute("SELECT count(*), sum(has_events) FROM sources").fetchone()


def first_steps(machine, *more):
    homes.add_agents(machine)
    work(machine, range(-28, 0, 2))
    machine.run("audit")
    said = machine.run("tune", "claude", "--since", "120d", "--yes").stdout
    for words in more:
        machine.run(*words.split(), "--yes")
    for path in (
        *machine.home.glob(".tokenmax/manifests/*"),
        machine.home / ".tokenmax/current.json",
    ):
        times = rf'("(?:time|compact-at|lean|status-line)": )"{iso(NOW)[:3]}[-\d]+T[\d:.]+Z"'
        path.write_text(re.sub(times, rf'\1"{iso(TUNED)}"', path.read_text()))
    if (marker := machine.home / ".tokenmax/installed_at").exists():
        marker.write_text(iso(TUNED))
    it_was_day(machine, 0)
    return said


@pytest.mark.parametrize("more", [[], ["install claude"]], ids=["only tuned", "installed"])
def test_with_the_status_line_nothing_is_lost_and_both_reports_say_that_it_helped(machine, more):
    first_steps(machine, "tune claude --set status-line", *more)
    for day in (30, 60, 90):
        work(machine, range(day - 30, day, 2))
        machine.run("hook", "statusline", stdin="{}")
        conversations = 14 + day // 2
        wait_until(lambda: stored(machine) == (conversations,) * 2)  # noqa: B023
        wait_until(lambda: has_looked_today(machine))
        delete_before(machine, day - 30)
        it_was_day(machine, max(day, 60))
    saved = machine.json("audit")["agents"]["claude"]["in_force"]["compact-at"]
    delete_before(machine, 80)

    report, audit = machine.json("bench"), machine.json("audit")

    found = report["agents"]["claude"]
    assert (found["before"]["turns"], found["after"]["turns"]) == (1400, 4500)
    assert (found["step_change"]["verdict"], found["missing_days"]) == ("decrease", [])
    assert report["warnings"] == audit["warnings"] == []
    assert audit["agents"]["claude"]["in_force"]["compact-at"] == saved
    assert (saved["requests"], saved["from"][:10]) == (4500, iso(TUNED + 0.01 * DAY)[:10])
    assert saved["low_usd"] > 0
    verb = "install" if more else "tune"
    assert f"Before and after the {verb} on {iso(TUNED)[:10]}" in machine.run("bench").stdout


def has_looked_today(machine):
    with closing(sqlite3.connect(machine.home / STORE)) as db:
        (oldest,) = db.execute(
            "SELECT min(json_extract(coverage, '$.looked')) FROM histories"
        ).fetchone()
    return oldest > NOW


def test_without_it_tune_names_it_and_the_reports_name_the_days_that_are_missing(machine):
    said = first_steps(machine)
    work(machine, range(0, 90, 2))
    delete_before(machine, 60)

    report, audit = machine.json("bench"), machine.json("audit", "--since", "120d")

    assert "Next: `tokenmax tune claude --set status-line`" in said
    found, days = report["agents"]["claude"], [iso(TUNED + n * DAY)[:10] for n in (0, 60)]
    assert (found["before"]["turns"], found["after"]["turns"]) == (1400, 1500)
    assert found["step_change"]["verdict"] == "decrease"
    for answer in (report, audit):
        assert answer["agents"]["claude"]["missing_days"] == [{"from": days[0], "until": days[1]}]
        assert f"counts are missing for {days[0]} to {days[1]}" in answer["warnings"][0]
    assert audit["agents"]["claude"]["in_force"]["compact-at"]["low_usd"] > 0
    assert machine.json("bench", "--since", "20d")["warnings"] == []


def test_no_day_is_called_missing_while_the_agent_keeps_its_transcripts(machine):
    machine.write(".claude/settings.json", '{"cleanupPeriodDays": 365}')
    first_steps(machine)
    delete_before(machine, 0)
    work(machine, [85])

    assert machine.json("bench")["warnings"] == []


@pytest.mark.parametrize(
    "first", ["tune claude --set status-line", "install all --mode aggressive"]
)
def test_tune_names_no_status_line_where_a_part_of_ours_runs(machine, first):
    homes.add_agents(machine)
    assert machine.json("tune", "claude", "--set", "lean")["next"].endswith("--set status-line")
    machine.run(*first.split(), "--yes")

    assert "next" not in machine.json("tune", "claude", "--set", "compact-at")


def test_the_hooks_start_one_keeping_a_day_and_none_without_records(machine, monkeypatch):
    started = []
    monkeypatch.setattr(daily, "_start", started.append)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(machine.home))
    daily.start_if_due()
    assert os.listdir(machine.home) == []
    homes.add_agents(machine)
    machine.run("install", "claude", "--yes")

    for hours_since, starts in ((None, 1), (23, 1), (25, 2), (-48, 3)):
        if hours_since:
            os.utime(machine.home / ".tokenmax" / daily.STAMP, (NOW - hours_since * 3600,) * 2)
        daily.start_if_due()
        daily.start_if_due()
        assert len(started) == starts
