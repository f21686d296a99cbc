"""It asks only on a terminal."""

import os
import re
import subprocess
import sys

import pytest
from support.conversations import Move, record
from support.homes import add_agents
from support.levers import levers

pty = pytest.importorskip("pty")


def on_terminal(machine, *words, answer=b""):
    """`answer` has a letter for each question, and its last is repeated."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "tokenmax", *words]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, env=machine.env, cwd=machine.project, **streams) as child:
        os.close(theirs)
        screen = b""
        try:
            while chunk := os.read(ours, 4096):
                screen += chunk
                if screen.endswith(b"[Y/n]: "):
                    os.write(ours, answer[:1] + b"\n")
                    answer = answer[1:] or answer
        except OSError:
            pass  # how Linux says that the program has closed the terminal
    os.close(ours)
    return child.returncode, screen.decode()


def test_no_writes_nothing(machine):
    code, screen = on_terminal(machine, "install", "all", answer=b"n")

    assert code == 1
    assert screen.index("~/.codex/AGENTS.md") < screen.index("[Y/n]")
    assert machine.snapshot(state=True) == {}


def test_yes_installs(machine):
    assert on_terminal(machine, "install", "codex", answer=b"y")[0] == 0
    assert (machine.home / ".codex/AGENTS.md").exists()


@pytest.mark.parametrize("flag", ["--yes", "--json", "--dry-run"])
def test_these_flags_never_ask(machine, flag):
    code, screen = on_terminal(machine, "install", "all", flag, answer=b"n")

    assert (code, "[Y/n]" in screen) == (0, False)


def test_a_path_is_never_read_as_markup_or_escape_codes(machine):
    machine.env |= {"CODEX_HOME": str(machine.home / "[red]x\x1b[2J"), "COLUMNS": "200"}

    screen = on_terminal(machine, "install", "codex", "--yes")[1]

    assert "~/[red]x\\x1b[2J/AGENTS.md" in screen


@pytest.mark.parametrize(("answer", "is_tuned"), [(b"y", True), (b"ny", False)])
def test_a_plain_install_offers_the_levers(machine, answer, is_tuned):
    add_agents(machine)

    code, screen = on_terminal(machine, "install", "claude", answer=answer)

    assert (code, "Set these levers too?" in screen) == (0, True)
    assert (machine.home / ".claude/CLAUDE.md").exists()
    assert bool(levers(machine, "claude")) == is_tuned
    machine.run("rollback")
    assert machine.snapshot() == {}


def test_no_tune_makes_no_offer(machine):
    add_agents(machine)

    assert "levers" not in on_terminal(machine, "install", "--no-tune", answer=b"n")[1]


@pytest.mark.parametrize("words", ["install", "install --tune --mode aggressive --save", "tune"])
def test_the_plan_fits_a_screen_with_the_largest_saving_first(machine, words):
    add_agents(machine)
    machine.env |= {"COLUMNS": "80"}
    for agent in ("claude", "codex", "gemini"):
        moves = [Move(pause=400 if number % 9 == 0 else 10) for number in range(300)]
        record(
            machine.home, agent, moves, **{"model": "claude-opus-5-6"} if agent == "claude" else {}
        )
    machine.run("audit")  # so that no progress bar is drawn

    screen = on_terminal(machine, *words.split(), answer=b"n")[1].partition("[Y/n]")[0]

    lines = re.sub(r"\x1b\[[0-9;]*m", "", screen).splitlines()
    assert len(lines) <= 23 and max(map(len, lines)) <= 80
    savings = [float(it[1]) for line in lines if (it := re.match(r" *\$([\d.]+)  ", line))]
    assert len(savings) >= 3 and savings == sorted(savings, reverse=True)
