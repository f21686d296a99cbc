"""It asks only on a terminal."""

import os
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")


def on_terminal(machine, *words, answer=b""):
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
                    os.write(ours, answer + b"\n")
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
