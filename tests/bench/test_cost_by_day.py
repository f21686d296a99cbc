"""The page's cost by day and windows, and the comparison for someone who only tuned."""

import re
import time

from support import homes
from support import transcripts as make
from support.transcripts import DAY, Turn, iso


def use(machine, days_ago, tokens=1_000_000):
    time.sleep(0.002)
    make.claude_session(machine.home, [Turn(time.time() - days_ago * DAY, tokens, output=0)])


def test_the_page_has_a_bar_for_each_day_the_installs_and_tunes_and_the_windows(machine):
    homes.add_agents(machine)
    for days_ago, tokens in ((3, 100_000), (1, 50_000)):
        use(machine, days_ago, tokens)
    machine.run("install", "claude", "--yes")
    machine.run("tune", "claude", "--set", "compact-at", "--yes")

    machine.run("bench", "--html", machine.home / "page.html")

    page = machine.read("page.html").decode()
    days = [iso(time.time() - days * DAY)[:10] for days in (3, 1, 0)]
    bars = re.findall(r'class="day".*? height="([\d.]+)%"><title>(\S+): \$([\d.]+)', page)
    assert [(day, float(cost)) for _, day, cost in bars] == [(days[0], 0.3), (days[1], 0.15)]
    assert round(float(bars[0][0]) / float(bars[1][0]), 2) == 2
    assert f"Marked: install {days[2]}, tune {days[2]}." in page
    assert re.findall(r">(\S{10})T\d\d:00<", page) == [days[1], days[0]]


def test_a_tune_splits_until_it_is_taken_back_and_a_status_line_does_not(machine):
    homes.add_agents(machine)
    machine.run("tune", "claude", "--set", "status-line", "--yes")
    use(machine, 0)
    assert machine.json("bench")["agents"]["claude"]["split_date"] is None
    for words in ("--set compact-at", "--set compact-at=300k", "--unset compact-at"):
        machine.run("tune", "claude", *words.split(), "--yes")
        use(machine, 0)

    found, shown = machine.json("bench")["agents"]["claude"], machine.run("bench").stdout

    assert (found["before"]["turns"], found["after"]["turns"], found["left_out_requests"]) == (
        1,
        2,
        1,
    )
    assert "The time before the tune has too little use" in shown
    assert "more week" not in shown
    assert "Within --since, the time before" in machine.run("bench", "--since", "1h").stdout
