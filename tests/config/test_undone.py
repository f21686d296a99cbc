"""`status --check` fails where a committed file undoes a lever of tokenmax.toml."""

import json

import pytest
from support.teams import PROJECT, clone, commit, git

SHARED, LOCAL = ".claude/settings.json", ".claude/settings.local.json"
NESTED = "api/.codex/config.toml"
THINKING = {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": "HIGH"}}}
OVERRIDE = {"match": {"model": "gemini-3.8-flash"}, "modelConfig": THINKING}
UNDOING = [
    ("claude", "compact-at", SHARED, {"env": {"DISABLE_AUTO_COMPACT": "1"}}),
    ("claude", "compact-at", SHARED, {"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "900000"}}),
    ("claude", "compact-at", SHARED, {"autoCompactEnabled": False}),
    ("claude", "compact-at", SHARED, {"modelSettings": {"opus": {"autoCompactWindow": "auto"}}}),
    ("claude", "cache-ttl=1h", SHARED, {"env": {"FORCE_PROMPT_CACHING_5M": "1"}}),
    ("claude", "effort", SHARED, {"modelSettings": {"opus": {"maxEffortLevel": "high"}}}),
    ("codex", "lean", NESTED, "[features]\nmulti_agent_v2 = true\n"),
    ("claude", "idle-compact", SHARED, {"idleCompaction": False}),
    ("claude", "lean", LOCAL, {"disableWorkflows": False}),
    ("claude", "side-model", LOCAL, {"env": {"CLAUDE_CODE_SUBAGENT_MODEL": "opus"}}),
    ("codex", "compact-at", NESTED, "model_auto_compact_token_limit = 900000\n"),
    ("codex", "output-cap", NESTED, "tool_output_token_limit = 10000\n"),
    ("gemini", "effort", ".gemini/settings.json", "customOverrides"),
    ("gemini", "effort", ".gemini/settings.json", "overrides"),
]


def tuned(machine, agent, lever):
    commit(machine)
    machine.run("tune", agent, "--set", lever, "--save", *PROJECT)
    machine.run("install", agent, *PROJECT)
    commit(machine)


def add(machine, name, content):
    path = machine.project / name
    if path.suffix == ".json":
        found = json.loads(path.read_text()) if path.exists() else {}
        if isinstance(content, str):  # the list that gets a model's override
            found["modelConfigs"].setdefault(content, []).append(OVERRIDE)
        content = json.dumps(found if isinstance(content, str) else found | content, indent=2)
    machine.write(path, content)


@pytest.mark.parametrize(("agent", "lever", "name", "content"), UNDOING)
def test_the_check_fails_in_every_clone_and_names_the_file(machine, agent, lever, name, content):
    tuned(machine, agent, lever)
    machine.run("status", agent, "--check", *PROJECT)

    add(machine, name, content)
    git(machine, "add", "-f", name)
    commit(machine)

    for where in (machine, clone(machine, "ci", agents=False)):
        report = where.json("status", agent, "--check", *PROJECT, code=1)
        assert [it["path"] for it in report["drift"]] == [str(where.project / name)]
        assert f"undoes tokenmax.toml's {lever.partition('=')[0]}" in report["drift"][0]["detail"]


def test_one_persons_settings_do_not_fail_the_teams_check(machine):
    tuned(machine, "claude", "compact-at")
    add(machine, LOCAL, {"autoCompactWindow": 900_000})
    machine.write(".claude.json", '{"autoCompactEnabled": false}')
    machine.env["DISABLE_COMPACT"] = "1"

    report = machine.json("status", "claude", "--check", *PROJECT)

    assert report["agents"]["claude"]["levers"]["compact-at"]["state"] == "overridden"


def test_one_persons_settings_do_not_hide_a_committed_switch(machine):
    tuned(machine, "claude", "compact-at")
    add(machine, SHARED, {"autoCompactEnabled": False})
    add(machine, LOCAL, {"autoCompactEnabled": True})

    said = machine.run("status", "claude", "--check", *PROJECT, code=1)

    assert "repair" not in said.stdout + said.stderr


def test_a_subfolder_with_a_config_file_of_its_own_answers_to_that(machine):
    tuned(machine, "codex", "compact-at")
    add(machine, NESTED, "model_auto_compact_token_limit = 900000\n")
    add(machine, "api/tokenmax.toml", (machine.project / "tokenmax.toml").read_text())
    commit(machine)
    machine.run("status", "codex", "--check", *PROJECT)
