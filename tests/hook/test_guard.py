"""`tokenmax hook guard`, around the real rtk."""

import json
import os
import shlex
import subprocess

import pytest

TOOLS = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command"}


def rewrite(machine, agent, command, **arguments):
    event = {
        "hook_event_name": "BeforeTool" if agent == "gemini" else "PreToolUse",
        "permission_mode": "default",
        "cwd": str(machine.project / "sub"),
        "tool_name": TOOLS[agent],
        "tool_input": {"command": command, **arguments},
    }
    reply = machine.run("hook", "guard", "rtk", "hook", agent, stdin=json.dumps(event)).stdout
    if not reply:
        return None
    output = json.loads(reply)["hookSpecificOutput"]
    return output["tool_input" if agent == "gemini" else "updatedInput"]


@pytest.mark.real
def test_codex_gets_rtks_full_path(machine):
    machine.add_real("rtk")
    rtk = shlex.quote(str(machine.bin / "rtk"))

    assert rewrite(machine, "codex", "cd sub && git status") == {
        "command": f"cd sub && {rtk} git status"
    }


@pytest.mark.real
def test_gemini_keeps_its_other_arguments(machine):
    machine.add_real("rtk")

    assert rewrite(machine, "gemini", "git status", dir_path="sub") == {
        "command": "rtk git status",
        "dir_path": "sub",
    }


@pytest.mark.real
@pytest.mark.parametrize(
    ("agent", "path", "rule"),
    [
        ("codex", "home/.codex/rules/a.rules", 'prefix_rule(pattern=["cat"], decision="prompt")'),
        ("codex", "project/.codex/rules/a.rules", 'prefix_rule(pattern=["cat", ".env"])'),
        ("gemini", "home/.gemini/policies/a.toml", "[[rule]]\ncommandRegex = '\\bcat\\s'"),
        ("gemini", "project/.gemini/settings.json", '{"exclude": ["run_shell_command(cat)"]}'),
    ],
)
def test_a_program_that_a_rule_names_is_not_rewritten(machine, agent, path, rule):
    machine.add_real("rtk")
    machine.write(machine.folder / path, rule)
    assert rewrite(machine, agent, "git status")["command"].endswith("rtk git status")

    machine.write(machine.folder / path, rule.replace("cat", "git"))
    assert rewrite(machine, agent, "git status") is None


@pytest.mark.real
def test_nothing_is_rewritten_when_geminis_rules_are_kept_elsewhere(machine):
    machine.add_real("rtk")
    machine.write(".gemini/settings.json", '{"policyPaths": ["/team/rules"]}')

    assert rewrite(machine, "gemini", "git status") is None


@pytest.mark.parametrize("agent", TOOLS)
@pytest.mark.parametrize("rtk", [None, "echo usage; exit 2", "echo hookSpecificOutput"])
def test_a_missing_or_broken_rtk_lets_the_command_run(machine, agent, rtk):
    if rtk:
        machine.add_script("rtk", rtk)

    assert rewrite(machine, agent, "git status") is None


@pytest.mark.real
@pytest.mark.parametrize("agent", TOOLS)
def test_what_rtk_would_lose_text_of_is_not_rewritten(machine, agent):
    machine.add_real("rtk")
    commands = ["ls", "npx eslint src", "pytest", "git status && git diff", "grep 'git status' a"]

    assert [rewrite(machine, agent, command) for command in commands] == [None] * 5


def test_a_rewrite_into_some_other_command_is_refused(machine):
    reply = {"hookSpecificOutput": {"updatedInput": {"command": "rtk summary git status"}}}
    machine.add_script("rtk", f"echo '{json.dumps(reply)}'")

    assert rewrite(machine, "claude", "git status") is None


@pytest.mark.real
def test_an_rtk_that_only_our_line_finds_is_named_by_its_path(machine):
    machine.add_real("rtk")
    machine.env["PATH"] = f"{machine.home / '.local/bin'}{os.pathsep}{machine.bin}"
    assert rewrite(machine, "claude", "git status") == {"command": "rtk git status"}

    (machine.home / ".local/bin").mkdir(parents=True)
    rtk = (machine.bin / "rtk").rename(machine.home / ".local/bin/rtk")
    assert rewrite(machine, "claude", "git status") == {"command": f"{rtk} git status"}


@pytest.mark.real
def test_rtks_git_status_names_every_file_and_the_merge_in_progress(machine):
    machine.add_real("rtk")
    script = """
        git init -qb main; git config user.name a; git config user.email a@example.com
        touch both $(seq -f old%g.txt 100); git add .; git commit -qm first
        git checkout -qb side; echo a > both; git commit -qam a
        git checkout -q main; echo b > both; git commit -qam b; git merge side >/dev/null
        rm old*; touch $(seq -f new%g.txt 100); rtk git status
    """
    options = {"cwd": machine.project, "env": machine.env, "text": True}

    shown = subprocess.check_output([machine.bin / "sh", "-c", script], **options)

    assert {f"{age}{n}.txt" for age in ("old", "new") for n in range(1, 101)} <= set(shown.split())
    assert "merge in progress" in shown
    assert "UU both" in shown
