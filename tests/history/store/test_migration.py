"""The baseline.json of an earlier release moves into the store, whole."""

import json
import shutil

import pytest
from support import homes
from support import transcripts as make
from support.transcripts import DAY, FIXTURES, INSTALLED, Turn, copy_recorded, counted, summed

FILE, STORE = ".tokenmax/baseline.json", ".tokenmax/usage.sqlite"
AGENTS = ("claude", "codex", "gemini")


def figures(machine):
    return {name: counted(machine.json("bench")["agents"][name]) for name in AGENTS}


def baseline(*requests, **part):
    rows = [
        [key, at, "s", "/shop", "claude-sonnet-4-6", 100, 0, 0, 0, n] for key, at, n in requests
    ]
    return json.dumps(
        {"version": 1, "agents": {"claude": {"readings": [{"requests": rows}], **part}}}
    )


def install(machine):
    homes.add_agents(machine)
    machine.run("install", "claude", "--yes")


def test_a_baseline_of_format_1_opens_migrates_and_matches_its_transcripts(machine):
    """The fixture is frozen: every later release has to read it."""
    machine.write(FILE, saved := (FIXTURES / "baseline-1.json").read_bytes())
    unmoved = figures(machine)
    assert machine.read(FILE) == saved
    assert not (machine.home / STORE).exists()

    install(machine)
    moved = figures(machine)
    assert not (machine.home / FILE).exists()
    machine.write(FILE, saved)  # As after a kill between the commit and the deletion.
    twice = figures(machine)
    for agent in AGENTS:
        shutil.rmtree(machine.home / f".{agent}", ignore_errors=True)
    truth = copy_recorded(machine.home)

    assert unmoved == moved == twice == figures(machine) == {it: summed(truth[it]) for it in truth}


def test_a_store_of_format_1_opens_and_matches_its_transcripts(machine):
    """This fixture is frozen too."""
    machine.write(STORE, (FIXTURES / "usage-1.sqlite").read_bytes())
    alone, audited = figures(machine), machine.json("audit", "--since", "2026-01")["agents"]

    truth = copy_recorded(machine.home)

    assert alone == figures(machine) == {it: summed(truth[it]) for it in truth}
    assert all(audited[agent]["by_cause"]["prefix"] > 0 for agent in AGENTS)


def test_a_transcript_corrects_what_the_baseline_counted_and_that_lasts(machine):
    install(machine)
    machine.write(FILE, baseline(("msg_a", INSTALLED, 900), ("msg_b", INSTALLED - DAY, 5)))
    path = make.write(
        machine.home / ".claude/projects/p/s.jsonl",
        [make.claude_reply(Turn(INSTALLED, output=50), "a")],
    )

    for _with_and_without in range(2):
        turns, totals = figures(machine)["claude"]
        assert (turns, totals["output"]) == (2, 55)
        path.unlink(missing_ok=True)


def test_what_a_baseline_lacked_is_still_said(machine):
    install(machine)
    cut = {"complete_after": INSTALLED - DAY, "unreadable_files": 2}
    machine.write(FILE, baseline(("msg_a", INSTALLED, 9), **cut))

    for _migration_and_after in range(2):
        days, files = machine.json("bench")["warnings"]
        assert "counts are missing for the days up to 2026-05-31" in days
        assert "could not read 2 transcripts" in files


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"version": 2, "agents": 7}', "newer tokenmax"),
        ('{"version": 1, "agents": {"claude": {"readings": [{"requests": [[1]]}]}}}', "damaged"),
        ("", "damaged"),
    ],
)
def test_a_baseline_that_cannot_be_used_is_named_and_left_alone(machine, content, cause):
    path = make.claude_session(machine.home, [Turn(INSTALLED)])
    machine.write(FILE, content)
    install(machine)
    path.unlink()

    report = machine.json("bench")

    (warning,) = report["warnings"]
    assert cause in warning
    assert report["agents"]["claude"]["turns"] == 1
    assert machine.read(FILE) == content.encode()
