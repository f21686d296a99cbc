"""Aggressive mode inside the real Gemini CLI, against the scripted model."""

import pytest
from support.agents import run_agent

from tokenmax.live.script import Shell

DENY_GIT_STATUS = """
[[rule]]
toolName = "run_shell_command"
commandPrefix = "git status"
decision = "deny"
priority = 900
"""


@pytest.fixture
def machine(machine):
    machine.add_real("gemini", "rtk")
    machine.write(machine.project / "sub/inner.txt", "")
    machine.run("install", "gemini", "--mode", "aggressive")
    return machine


def results(machine, *steps, **options):
    model, outcome = run_agent(machine, "gemini", steps, **options)
    assert outcome.error == ""
    return model.tool_results


def test_the_cap_and_the_hook_take_effect_and_keep_the_folder(machine):
    real = (machine.bin / "rtk").readlink()
    machine.add_script("rtk", f'echo "$*" >> {machine.tmp}/calls; exec {real} "$@"')

    long, listing = results(machine, Shell("seq 5000"), Shell("ls", {"dir_path": "sub"}))

    assert 8000 < len(long) < 8800
    assert "inner.txt" in listing
    assert "ls" in (machine.tmp / "calls").read_text().splitlines()


def test_a_denied_command_stays_denied(machine):
    machine.write(".gemini/policies/mine.toml", DENY_GIT_STATUS)

    (result,) = results(machine, Shell("git status"))

    assert "denied" in result


def test_the_hook_approves_nothing(machine):
    allows_only_echo = ["--allowed-tools=run_shell_command(echo)"]

    (result,) = results(machine, Shell("git commit -m x"), tools="default", args=allows_only_echo)

    assert "denied" in result


@pytest.mark.parametrize("removed", ["rtk", "tokenmax"])
def test_commands_still_run_once_a_program_is_removed(machine, removed):
    if removed == "rtk":
        (machine.bin / "rtk").unlink()
    else:
        settings = machine.read(".gemini/settings.json")
        machine.write(".gemini/settings.json", settings.replace(b"tokenmax hook", b"gone hook"))

    assert "inner.txt" in results(machine, Shell("ls sub"))[0]
