"""Aggressive mode inside the real Gemini CLI, against the scripted model."""

import re
import subprocess

import pytest
from support.agents import allow_rtk, run_agent

from tokenmax.headless.script import Call, Say, Shell

pytestmark = pytest.mark.real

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
    allow_rtk(machine, "gemini")
    real = (machine.bin / "rtk").readlink()
    machine.add_script("rtk", f'echo "$*" >> {machine.tmp}/calls; exec {real} "$@"')

    subprocess.run(["git", "init", "-q", "sub"], cwd=machine.project, env=machine.env, check=True)

    long, listing = results(machine, Shell("seq 5000"), Shell("git status", {"dir_path": "sub"}))

    assert 8000 < len(long) < 8800
    assert "inner.txt" in listing
    assert "git status" in (machine.tmp / "calls").read_text().splitlines()


@pytest.mark.parametrize("by_flag", [False, True])
def test_a_denied_command_stays_denied(machine, by_flag):
    path = machine.write("mine.toml" if by_flag else ".gemini/policies/mine.toml", DENY_GIT_STATUS)
    allow_rtk(machine, "gemini")

    (result,) = results(machine, Shell("git status"), args=[f"--policy={path}"] * by_flag)

    assert "denied" in result


def test_the_hook_approves_nothing(machine):
    allows_only_echo = ["--allowed-tools=run_shell_command(echo)"]

    (result,) = results(machine, Shell("git status"), tools="default", args=allows_only_echo)

    assert "denied" in result


def test_git_status_runs_headless_under_its_own_rule_and_under_rtks(machine):
    subprocess.run(["git", "init", "-q"], cwd=machine.project, env=machine.env, check=True)
    options = {"tools": "default", "args": ["--allowed-tools=run_shell_command(git status)"]}
    assert "git add" in results(machine, Shell("git status"), **options)[0]

    allow_rtk(machine, "gemini")

    assert "?? sub/" in results(machine, Shell("git status"), tools="default")[0]


@pytest.mark.parametrize("removed", ["rtk", "tokenmax"])
def test_commands_still_run_once_a_program_is_removed(machine, removed):
    if removed == "rtk":
        (machine.bin / "rtk").unlink()
    else:
        settings = machine.read(".gemini/settings.json")
        machine.write(".gemini/settings.json", settings.replace(b"tokenmax hook", b"gone hook"))

    assert "inner.txt" in results(machine, Shell("ls sub"))[0]


def test_a_failure_that_the_cap_cut_is_one_read_away_and_named_once(machine):
    machine.add_real("tokenmax")
    machine.run("install", "gemini", "--mode", "aggressive", "--scope", "project")
    passes = "seq -f 'ok %g - adds the tax to the order' 1500"

    def script(request):
        seen = list(request.tool_results.values())
        if not seen:
            return Shell(f"{passes}; echo not ok - rounds; {passes}; exit 1")
        line, path = re.search(r": line (\d+)\..* output: (.*)\]", seen[0]).groups()
        read = Call(
            "read_file", {"file_path": path, "start_line": int(line), "end_line": int(line)}
        )
        return read if len(seen) == 1 else Say("Done.")

    allows_the_shell = ["--allowed-tools=run_shell_command"]
    model, _ = run_agent(machine, "gemini", script, tools="default", args=allows_the_shell)

    capped, read = model.tool_results
    assert "rounds" not in capped
    assert capped.count("[tokenmax:") == 1
    assert "not ok - rounds" in read
