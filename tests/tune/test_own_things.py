"""`lean` takes away nothing of the user's own, in whichever project it lies."""

import json

import pytest
from support import transcripts as make
from support.levers import CLAUDE, CODEX, levers, settings

ULTRA = 'model_reasoning_effort = "ultra"\n'
OWN = [
    (".claude/skills/code-review/SKILL.md", "", "code-review"),
    (".claude/commands/simplify.md", "", "simplify"),
    (".claude/workflows/release.js", "", "workflows"),
    (".claude/settings.json", '{"skipWorkflowUsageWarning": true}', "workflows"),
    (".claude/settings.local.json", '{"permissions": {"allow": ["Workflow(x)"]}}', "workflows"),
    (".claude/loop.md", "", "wakeups"),
    (".codex/agents/team/reviewer.toml", "", "subagents"),
    (".codex/config.toml", '[agents.reviewer]\ndescription = "x"\n', "subagents"),
    (".codex/config.toml", ULTRA, "subagents"),
    (".gemini/skills/skill-creator/SKILL.md", "", "skill-creator"),
]
FRONT = "\ufeff---\r\ndescription: A loop to run.\r\n{}\r\n---\r\nname: init\r\n"
OWN += [
    (".claude/agents/team/a.md", FRONT.format("tools:\r\n  - Workflow"), "workflows"),
    (".claude/commands/a.md", FRONT.format("allowed-tools: Read, ScheduleWakeup"), "wakeups"),
    (".claude/plugins/cache/market/kit/1.0/workflows/ship.js", "", "workflows"),
    (
        ".gemini/extensions/a/skills/b/SKILL.md",
        FRONT.format("name: skill-creator"),
        "skill-creator",
    ),
]


def make_known(machine, agent, project, way):
    if way == "history" and agent == "gemini":
        machine.write(".gemini/tmp/shop/.project_root", str(project))
        machine.write(".gemini/tmp/shop/chats/session-1.jsonl", "{}\n")
    elif way == "history":
        folder = {"claude": ".claude/projects/shop", "codex": ".codex/sessions"}[agent]
        line = {"type": "session_meta", "cwd": str(project), "payload": {"cwd": str(project)}}
        make.write(machine.home / folder / "rollout-1.jsonl", [line])
    elif agent == "codex":
        machine.write(CODEX, f'[projects.{json.dumps(str(project))}]\ntrust_level = "trusted"\n')
    else:
        file = {"claude": ".claude.json", "gemini": ".gemini/projects.json"}[agent]
        machine.write(file, json.dumps({"projects": {str(project): "shop", "/gone\0": 1, "": 2}}))


@pytest.mark.parametrize("place", ["home", "here", "records", "history"])
@pytest.mark.parametrize(("file", "text", "feature"), OWN)
def test_it_keeps_what_has_a_file_or_a_setting(machine, file, text, feature, place):
    agent = file.split("/")[0][1:]
    root = {"home": machine.home, "here": machine.project}.get(place, machine.folder / "sh[o]p é")
    machine.write(root / file, text)
    if place in ("records", "history"):
        make_known(machine, agent, root / "src", place)

    found = machine.json("tune", agent)["agents"][agent]["levers"]["lean"]

    assert found == {"value": {"keep": [feature]}, "state": "set"}


@pytest.mark.parametrize(
    ("file", "text", "is_kept"),
    [
        (CODEX, f"[profiles.deep]\n{ULTRA}", True),
        (".codex/deep.config.toml", ULTRA, True),
        (CODEX, 'model_reasoning_effort = "high"\n', False),
    ],
)
def test_a_profile_counts(machine, file, text, is_kept):
    machine.write(file, text)
    machine.run("tune", "codex", "--set=lean")
    assert ("agents" not in settings(machine, CODEX)) == is_kept


@pytest.mark.parametrize(
    ("agent", "file", "feature"),
    [
        ("claude", "apps/web/.claude/skills/run/SKILL.md", "run"),
        ("gemini", ".agents/skills/skill-creator/SKILL.md", "skill-creator"),
    ],
)
def test_a_skill_outside_the_projects_own_folder_counts(machine, agent, file, feature):
    machine.write(machine.folder / "shop" / file, "")
    make_known(machine, agent, machine.folder / "shop", "records")
    machine.run("tune", agent)
    assert levers(machine, agent)["lean"][0] == {"keep": [feature]}


def test_a_variable_counts_in_the_environment_too(machine):
    machine.env["CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"] = "1"
    machine.run("tune", "claude")
    assert levers(machine, "claude")["lean"][0] == {"keep": ["agent-list"]}


def test_a_command_that_was_used_keeps_what_it_needs(machine):
    machine.write(".claude.json", json.dumps({"skillUsage": {"deep-research": {}, "loop": {}}}))
    machine.run("tune", "claude")
    assert levers(machine, "claude")["lean"][0] == {"keep": ["loop", "wakeups", "workflows"]}


def test_the_next_tune_gives_back_what_has_come_into_use(machine):
    machine.run("tune", "claude")
    machine.write(machine.project / ".claude/skills/run/SKILL.md", "")
    machine.run("tune", "claude")
    assert {"run", "init"} & settings(machine, CLAUDE)["skillOverrides"].keys() == {"init"}


def test_the_plan_names_the_commands_that_go_and_no_others(machine):
    machine.write(".claude/loop.md", "")
    shown = machine.run("tune", "claude").stdout
    assert [it in shown for it in ("/deep-research", "/code-review", "/loop")] == [
        True,
        True,
        False,
    ]


def test_a_skill_of_a_known_project_can_be_quieted(machine):
    machine.write(machine.folder / "shop/.claude/commands/kit/deploy.md", "")
    make_known(machine, "claude", machine.folder / "shop", "records")
    machine.run("tune", "--set=quiet-skills=kit:deploy")
    assert settings(machine, CLAUDE) == {"skillOverrides": {"kit:deploy": "name-only"}}
