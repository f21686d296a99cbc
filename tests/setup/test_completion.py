"""Tab completion, in the real shells."""

import os
import select
import sys
import time

import pytest
from support.bootstrap import run
from support.machine import find_real

pty = pytest.importorskip("pty", exc_type=ImportError)

CASES = [
    ("tokenmax unin", "uninstall"),
    ("tokenmax install gem", "gemini"),
    ("tokenmax install all --dry", "--dry-run"),
    ("tokenmax install all --scope pro", "project"),
    ("tokenmax completion fi", "fish"),
]
LOAD = {
    "bash": 'eval "$(tokenmax completion bash)"',
    "zsh": 'autoload -U compinit; compinit -u; eval "$(tokenmax completion zsh)"',
}


@pytest.fixture(autouse=True)
def tokenmax_on_path(machine):
    machine.link_program("tokenmax", find_real("tokenmax"))


def read_until(terminal, wanted):
    screen, deadline = "", time.monotonic() + 60
    while wanted not in screen:
        assert select.select([terminal], [], [], max(0, deadline - time.monotonic()))[0], screen
        screen += os.read(terminal, 4096).decode(errors="replace")


@pytest.mark.real
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("shell", LOAD)
def test_the_tab_key_completes_commands_agents_flags_and_values(machine, shell):
    if (shell, sys.platform) == ("bash", "darwin"):
        pytest.skip("macOS ships bash 3.2")
    program = find_real(shell)
    # zsh asks questions in a home that has no start-up file.
    machine.write(f".{shell}rc", f"PS1='ready> '; {LOAD[shell]}\n")
    child, terminal = pty.fork()
    if child == 0:
        os.execve(program, [shell, "-i"], machine.env | {"TERM": "dumb"})
    try:
        read_until(terminal, "ready> ")
        for typed, word in CASES:
            # Tab, then Ctrl-A to print the finished line in brackets and not run it.
            os.write(terminal, f"{typed}\t\x01printf '[%s]' \n".encode())
            read_until(terminal, f"[{word}]")
    finally:
        os.close(terminal)
        os.waitpid(child, 0)


@pytest.mark.real
def test_fish_offers_the_same_words(machine):
    machine.add_real("fish")
    for typed, word in CASES:
        script = f"tokenmax completion fish | source; complete --do-complete '{typed}'"
        offered = run("fish", "--no-config", "-c", script, env=machine.env, cwd=machine.project)
        assert offered.split()[0] == word


def test_an_unknown_shell_is_a_wrong_call(machine):
    assert "'bash', 'zsh', 'fish'" in machine.run("completion", "tcsh", code=2).stderr
