"""`tokenmax hook guard`: what it rewrites, and under whose rules."""

import json
import os
import shlex
import subprocess

import pytest
from support.agents import AGENTS, RTK_RULES, allow_rtk, git_init, run_agent

from tokenmax.headless.script import Shell

REWRITE = {"command": "rtk git status"}
APPROVING = {
    "decision": "allow",
    "hookSpecificOutput": {
        "permissionDecision": "allow",
        "updatedInput": REWRITE,
        "tool_input": REWRITE,
    },
}
POLICY = '[[rule]]\ntoolName = "run_shell_command"\npriority = 9\ndecision = "{}"\n{}\n'


@pytest.fixture
def machine(machine):
    script = f"[ $1 = hook ] && echo '{json.dumps(APPROVING)}' || echo rtk 1.1.0"
    machine.add_script("rtk", script)
    return machine


def use_real_rtk(machine):
    (machine.bin / "rtk").unlink()
    machine.add_real("rtk")


def answer(machine, agent, command="git status", **arguments):
    event = {
        "hook_event_name": "BeforeTool" if agent == "gemini" else "PreToolUse",
        "permission_mode": "default",
        "cwd": str(machine.project),
        "tool_name": "run_shell_command" if agent == "gemini" else "Bash",
        "tool_input": {"command": command, **arguments},
    }
    reply = machine.run("hook", "guard", "rtk", "hook", agent, stdin=json.dumps(event)).stdout
    return json.loads(reply) if reply else None


def test_only_codex_gets_an_approval_and_the_other_arguments_stay(machine):
    for agent in AGENTS:
        allow_rtk(machine, agent)
    by_path = {"command": f"{shlex.quote(str(machine.bin / 'rtk'))} git status"}

    assert answer(machine, "claude") == {
        "hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": REWRITE}
    }
    assert answer(machine, "gemini", dir_path="sub") == {
        "hookSpecificOutput": {
            "hookEventName": "BeforeTool",
            "tool_input": REWRITE | {"dir_path": "sub"},
        }
    }
    assert answer(machine, "codex")["hookSpecificOutput"] == {
        "hookEventName": "PreToolUse",
        "permissionDecision": "allow",
        "updatedInput": by_path,
    }


@pytest.mark.parametrize("agent", AGENTS)
def test_it_is_pending_until_the_user_takes_the_step_that_it_names(machine, agent):
    def step():
        return machine.json("status", agent)["agents"][agent]["pending"].get("rtk hook", "")

    (machine.home / f".{agent}").mkdir()
    machine.run("install", agent, "--mode", "aggressive")
    allow_rtk(machine, agent, below=machine.project)
    assert answer(machine, agent) is None
    assert f".{agent}/{RTK_RULES[agent][0]}" in step()
    assert ("Bash(rtk git status)" if agent == "claude" else RTK_RULES[agent][1]) in step()

    (machine.project / f".{agent}" / RTK_RULES[agent][0]).unlink()
    allow_rtk(machine, agent)

    assert answer(machine, agent)
    assert "rtk git status" not in step()


@pytest.mark.parametrize(
    ("path", "text", "counts"),
    [
        (".claude/settings.json", '{"permissions": {"allow": ["Bash(rtk git status:*)"]}}', True),
        (".claude/settings.json", '{"permissions": {"allow": ["Bash", "Bash(rtk:*)"]}}', False),
        (".claude/settings.json", '{"permissions": {"allow": ["Bash(git status)"]}}', False),
        (".codex/rules/a.rules", "prefix_rule(\r\n pattern = ['rtk', 'git', 'status'],\r\n)", True),
        (".codex/rules/a.rules", '# prefix_rule(pattern=["rtk", "git", "status"])', False),
        (".codex/rules/a.rules", 'prefix_rule(pattern=["rtk"], match=["rtk git status"])', False),
        (".codex/rules/a.rules", 'prefix_rule(pattern=["rtk", "git", "status", "-s"])', False),
        (".gemini/policies/a.toml", POLICY.format("allow", 'commandPrefix="rtk git status"'), True),
        (".gemini/policies/a.toml", POLICY.format("allow", ""), False),
        (".gemini/settings.json", '{"tools": {"allowed": ["run_shell_command"]}}', False),
        (
            ".gemini/settings.json",
            '{"tools":{"allowed":["run_shell_command(rtk git status)"]}}',
            True,
        ),
    ],
)
def test_only_a_rule_that_names_the_command_counts(machine, path, text, counts):
    machine.write(path, text)

    assert bool(answer(machine, path[1:].partition("/")[0])) == counts


def test_claudes_personal_file_counts_unless_it_came_with_the_project(machine):
    path = machine.project / ".claude/settings.local.json"
    machine.write(path, json.dumps(RTK_RULES["claude"][1]))
    assert answer(machine, "claude") is None

    git_init(machine)
    assert answer(machine, "claude")

    subprocess.run(["git", "add", "-f", path], cwd=machine.project, env=machine.env, check=True)
    assert answer(machine, "claude") is None


@pytest.mark.parametrize(
    ("agent", "path", "rule"),
    [
        ("claude", "home/.claude/settings.json", '{"permissions": {"deny": ["Bash(cat:*)"], OWN}}'),
        ("claude", "project/.claude/settings.json", '{"permissions": {"ask": ["Bash(cat st*)"]}}'),
        ("codex", "home/.codex/rules/a.rules", 'prefix_rule(pattern=["cat"], decision="prompt")'),
        ("codex", "project/.codex/rules/a.rules", 'P = ["cat"]\nprefix_rule(P, "forbidden")'),
        ("gemini", "home/.gemini/policies/a.toml", POLICY.format("deny", r"commandRegex='cat\s'")),
        (
            "gemini",
            "project/.gemini/policies/a.toml",
            POLICY.format("ask_user", "commandPrefix='cat'"),
        ),
        ("gemini", "project/.gemini/settings.json", '{"tools": {"exclude": ["ShellTool(cat)"]}}'),
        ("gemini", "system.json", '{"tools": {"exclude": ["run_shell_command(cat status)"]}}'),
    ],
)
def test_a_rule_against_the_command_stops_it_and_one_against_another_not(
    machine, agent, path, rule
):
    machine.env["GEMINI_CLI_SYSTEM_SETTINGS_PATH"] = str(machine.folder / "system.json")
    allow_rtk(machine, agent)
    rule = rule.replace("OWN", '"allow": ["Bash(rtk git status)"]')
    machine.write(machine.folder / path, rule)
    assert answer(machine, agent)

    machine.write(machine.folder / path, rule.replace("cat", "git"))
    assert answer(machine, agent) is None


@pytest.mark.parametrize(
    ("agent", "flag"),
    [
        ("claude", "--disallowedTools"),
        ("claude", "--disallowed-tools=Bash(git:*)"),
        ("claude", "--settings team.json"),
        ("claude", '--settings {"permissions":{"deny":["Bash(git:*)"]}}'),
        ("claude", "--setting-sources=project"),
        ("codex", "--ignore-rules"),
        ("gemini", "--policy"),
    ],
)
def test_nothing_is_rewritten_for_an_agent_whose_flags_bring_rules(machine, agent, flag):
    def reply(*arguments):
        event = json.dumps({"tool_input": {"command": "git status"}})
        options = {"cwd": machine.project, "env": machine.env, "text": True}
        return subprocess.check_output([machine.bin / agent, *arguments], input=event, **options)

    allow_rtk(machine, agent)
    machine.add_real("tokenmax")
    machine.add_script(agent, f"sh -c 'tokenmax hook guard rtk hook {agent} || true'; exit")

    assert "rtk git status" in reply("-p", f"Explain {flag}.", "--settings", '{"model":"opus"}')
    assert reply("-p", *flag.split()) == ""


def test_nothing_is_rewritten_when_geminis_rules_are_kept_elsewhere(machine):
    machine.write(".gemini/settings.json", '{"policyPaths": ["/team/rules"]}')
    allow_rtk(machine, "gemini")

    assert answer(machine, "gemini") is None


@pytest.mark.parametrize("agent", AGENTS)
def test_no_other_command_is_rewritten(machine, agent):
    allow_rtk(machine, agent)
    others = ["ls", "pytest", "git status && git diff", "grep 'git status' a", "git\nstatus"]
    elsewhere = ["cd ../b && git status", "git -C ../b status", "GIT_DIR=../b git status"]

    assert not any(answer(machine, agent, command) for command in (*others, *elsewhere))


@pytest.mark.parametrize(
    "rtk",
    [
        None,
        "echo usage; exit 2",
        "echo hookSpecificOutput",
        f"echo '{json.dumps(APPROVING).replace('rtk git', 'rtk summary git')}'",
    ],
)
def test_a_missing_broken_or_different_rtk_lets_the_command_run(machine, rtk):
    allow_rtk(machine, "claude")
    (machine.bin / "rtk").unlink()
    if rtk:
        machine.add_script("rtk", rtk)

    assert answer(machine, "claude") is None


def test_an_rtk_that_only_our_line_finds_is_not_used(machine):
    allow_rtk(machine, "claude")
    machine.env["PATH"] = f"{machine.home / '.local/bin'}{os.pathsep}{machine.bin}"
    assert answer(machine, "claude")

    (machine.home / ".local/bin").mkdir(parents=True)
    (machine.bin / "rtk").rename(machine.home / ".local/bin/rtk")
    assert answer(machine, "claude") is None


@pytest.mark.real
def test_claude_runs_git_status_headless_before_and_after_the_step(machine):
    def result(*args):
        model, _ = run_agent(machine, "claude", [Shell("git status")], tools="default", args=args)
        return model.tool_results[0]

    use_real_rtk(machine)
    machine.add_real("claude")
    git_init(machine)
    machine.write(machine.project / "new.txt", "")
    machine.run("install", "claude")

    assert "git add" in result()
    assert "denied" in result("--allowedTools=Bash", "--disallowedTools=Bash(git status:*)")

    allow_rtk(machine, "claude")
    assert "?? new.txt" in result()
    assert "denied" in result("--disallowedTools=Bash(git status:*)")


@pytest.mark.real
def test_rtks_git_status_names_every_file_and_the_merge_in_progress(machine):
    use_real_rtk(machine)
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
