"""`tokenmax hook guard`, around the real rtk."""

import json
import shlex

import pytest

TOOLS = {"codex": "Bash", "gemini": "run_shell_command"}


def rewrite(machine, agent, command, **arguments):
    event = {
        "hook_event_name": "PreToolUse" if agent == "codex" else "BeforeTool",
        "permission_mode": "default",
        "cwd": str(machine.project / "sub"),
        "tool_name": TOOLS[agent],
        "tool_input": {"command": command, **arguments},
    }
    reply = machine.run("hook", "guard", "rtk", "hook", agent, stdin=json.dumps(event)).stdout
    if not reply:
        return None
    output = json.loads(reply)["hookSpecificOutput"]
    return output["updatedInput" if agent == "codex" else "tool_input"]


def test_codex_gets_rtks_full_path(machine):
    machine.add_real("rtk")
    rtk = shlex.quote(str(machine.bin / "rtk"))

    assert rewrite(machine, "codex", "ls && git status") == {
        "command": f"{rtk} ls && {rtk} git status"
    }


def test_gemini_keeps_its_other_arguments(machine):
    machine.add_real("rtk")

    assert rewrite(machine, "gemini", "ls", dir_path="sub") == {
        "command": "rtk ls",
        "dir_path": "sub",
    }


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

    assert rewrite(machine, agent, "git status && cat .env") is None
    assert rewrite(machine, agent, "git status")["command"].endswith("rtk git status")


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
