"""Names from outside stay text, and a dry run writes no report."""

import time

import pytest
from support import transcripts as make
from support.terminal import seen_on_terminal
from support.transcripts import Turn

ODD = "\x1b]0;title\x07\x9b\r\u202e\nforged"
SHOWN = r"\x1b]0;title\x07\x9b\r\u202e\nforged"


@pytest.fixture(autouse=True)
def history(machine):
    turns = [Turn(time.time() - 3600 + n, 50_000) for n in range(3)]
    make.claude_session(machine.home, turns, cwd=f"/shop{ODD}", model=f"model{ODD}")


def is_text(seen):
    return not any(part in seen for part in ("\x1b]", "\x07", "\x9b", "\u202e", "\nforged"))


@pytest.mark.parametrize("line", ["bench --by model", "bench --by project", "audit --details"])
def test_control_characters_are_shown_and_not_obeyed(machine, line):
    done = machine.run(*line.split())

    assert SHOWN in done.stdout + done.stderr
    assert is_text(done.stdout + done.stderr)
    assert is_text(seen_on_terminal(machine, *line.split()))


@pytest.mark.parametrize("by", ["model", "project"])
def test_they_are_text_in_a_csv_too(machine, by):
    machine.run("bench", "--by", by, "--csv", "out.csv")

    written = (machine.project / "out.csv").read_text("utf-8")
    assert SHOWN in written
    assert is_text(written)


@pytest.mark.parametrize("line", ["bench --csv", "bench --html", "audit --html"])
def test_a_dry_run_with_an_export_is_refused(machine, line):
    done = machine.run(*line.split(), "out", "--dry-run", code=2)

    assert "--dry-run writes none" in done.stderr
    assert not (machine.project / "out").exists()
