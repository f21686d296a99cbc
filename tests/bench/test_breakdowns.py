"""Windows, time zones, breakdowns and the total over all agents."""

import csv

import pytest
from support import transcripts as make
from support.transcripts import DAY, INSTALLED, Turn, copy_recorded

HOUR = 3600


def rows(machine, by, *flags):
    found = machine.json("bench", "claude", "--by", by, *flags)["agents"]["claude"]["breakdown"]
    return [(row[by], row["turns"]) for row in found]


@pytest.fixture
def around_monday_the_first_of_june(machine):
    hours = (-1, 1, 23, 7 * 24)
    make.claude_session(machine.home, [Turn(INSTALLED + hour * HOUR) for hour in hours])


@pytest.mark.usefixtures("around_monday_the_first_of_june")
@pytest.mark.parametrize(
    ("by", "zone", "expected"),
    [
        ("day", "UTC", [("2026-05-31", 1), ("2026-06-01", 2), ("2026-06-08", 1)]),
        ("day", "Europe/Paris", [("2026-06-01", 2), ("2026-06-02", 1), ("2026-06-08", 1)]),
        ("week", "UTC", [("2026-05-25", 1), ("2026-06-01", 2), ("2026-06-08", 1)]),
        ("week", "-08:00", [("2026-05-25", 2), ("2026-06-01", 2)]),
        ("month", "UTC", [("2026-05", 1), ("2026-06", 3)]),
        ("month", "local", [("2026-06", 4)]),
    ],
)
def test_days_weeks_and_months_are_those_of_the_zone(machine, by, zone, expected):
    machine.env["TZ"] = "JST-9"

    assert rows(machine, by, "--timezone", zone) == expected


@pytest.mark.usefixtures("around_monday_the_first_of_june")
def test_until_takes_in_its_whole_day_in_the_zone(machine):
    day = ["--since", "2026-06-01", "--until", "20260601"]

    report = machine.json(*day, "--timezone", "asia/tokyo", "bench")

    assert report["agents"]["claude"]["window_start"] == "2026-05-31T23:00:00.000Z"
    assert report["total"]["turns"] == 2
    assert report["window_until"] == "2026-06-01T15:00:00.000Z"
    assert report["timezone"] == "Asia/Tokyo"
    assert rows(machine, "day", "--until", "2026-06-01T01:00Z") == [("2026-05-31", 1)]
    assert "none within --until." in machine.run("bench", "--until", "2026-01").stdout


def test_the_dearest_comes_first_not_the_largest(machine):
    cached = [Turn(INSTALLED, 1, 100_000)] * 2
    make.claude_session(machine.home, cached, cwd="/a", model="claude-haiku-4-5")
    dear = make.claude_session(machine.home, [Turn(INSTALLED + DAY, output=9000)], cwd="/b")

    assert rows(machine, "project") == [("/b", 1), ("/a", 2)]
    assert rows(machine, "model")[0] == ("claude-sonnet-4-6", 1)
    first = machine.json("bench", "--by", "session")["agents"]["claude"]["breakdown"][0]
    assert (first["session"], first["project"]) == (dear.stem, "/b")
    assert first["started_at"] == "2026-06-02T00:00:00.000Z"
    shown = machine.run("bench", "--by", "session", "--csv", "a.csv", "--html", "a.html").stdout
    assert dear.stem in shown
    assert dear.stem in (machine.project / "a.html").read_text("utf-8")
    lines = (machine.project / "a.csv").read_text().splitlines()
    assert next(csv.DictReader(lines))["session"] == dear.stem


def test_a_change_of_folder_is_no_change_of_project(machine):
    make.mark_installed(machine.home)
    machine.write(machine.project / ".git/HEAD", "ref: refs/heads/main\n")
    for days, folder in ((-1, "src"), (1, "tests")):
        turns = [Turn(INSTALLED + days * DAY)]
        make.claude_session(machine.home, turns, cwd=str(machine.project / folder))

    assert rows(machine, "project") == [(str(machine.project), 2)]
    assert rows(machine, "project", "--cwd", "src") == [(str(machine.project), 1)]
    assert machine.json("bench")["warnings"] == []


@pytest.mark.parametrize("by", ["month", "project", "model", "session"])
def test_the_total_and_its_breakdown_add_up_the_agents(machine, by):
    copy_recorded(machine.home)

    report = machine.json("bench", "--by", by)

    total, agents = report["total"], report["agents"].values()
    own_rows = [row for agent in agents for row in agent["breakdown"]]
    for key in ("turns", "cost_usd"):
        assert total[key] == pytest.approx(sum(agent[key] for agent in agents), abs=1e-5)
        for row in total["breakdown"]:
            own = sum(each[key] for each in own_rows if each[by] == row[by])
            assert row[key] == pytest.approx(own, abs=1e-5)
    assert {row[by] for row in total["breakdown"]} == {row[by] for row in own_rows}
    assert machine.run("bench", "--by", by).stdout.startswith("All agents: $")


def test_a_target_word_chooses_one_agent(machine):
    copy_recorded(machine.home)

    report = machine.json("bench", "Codex")

    assert [agent["turns"] for agent in report["agents"].values()] == [0, 18, 0, 0]
    assert (report["command"], report["total"]["turns"]) == ("bench", 18)
