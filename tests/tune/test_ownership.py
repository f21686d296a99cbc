"""The user's choice wins."""

import json

import pytest
from support.homes import drift, replace
from support.levers import CLAUDE, CODEX, GEMINI, levers, settings

OWN = {
    CLAUDE: '{\r\n\t"autoCompactWindow": 3e5,\r\n\t"maxEffortLevel": "high"\r\n}',
    CODEX: "model_auto_compact_token_limit = 300_000  # mine\nmodel_reasoning_effort = 'high'\n",
}
SET = ("tune", "--set", "compact-at", "--set", "effort")


@pytest.fixture
def own(machine):
    for name, text in OWN.items():
        machine.write(name, text)
    return machine


def edit_elsewhere(machine):
    """So that a rollback cannot just restore the backups."""
    replace(machine, CLAUDE, "{", '{"model": "opus",')
    machine.write(CODEX, machine.read(CODEX) + b"[tui]\n")


@pytest.mark.parametrize(
    "words", ["uninstall all", "rollback", "tune --unset=compact-at --unset=effort"]
)
def test_a_replaced_value_comes_back_as_it_was_written(own, words):
    own.run(*SET)
    assert levers(own, "codex") == {"compact-at": (200_000, "set"), "effort": ("low", "set")}
    edit_elsewhere(own)

    own.run(*words.split())

    assert own.read(CLAUDE).decode() == OWN[CLAUDE].replace("{", '{"model": "opus",')
    assert own.read(CODEX).decode() == OWN[CODEX] + "[tui]\n"


def test_it_still_comes_back_after_a_new_value_and_an_undone_unset(own):
    own.run(*SET)
    own.run("tune", "--set", "compact-at=150k")
    own.run("uninstall", "all")
    edit_elsewhere(own)
    own.run("rollback")
    assert levers(own, "codex")["compact-at"] == (150_000, "set")

    own.run("uninstall", "all")

    assert own.read(CODEX).decode() == OWN[CODEX] + "[tui]\n"


@pytest.mark.parametrize(("now", "value"), [("= 123456", 123_456), ("_x = 1", None)])
@pytest.mark.parametrize("last", ["uninstall all --force", "rollback", "tune --unset compact-at"])
def test_a_value_changed_or_deleted_since_is_theirs(own, now, value, last):
    own.run("install", "codex")
    own.run("tune", "codex", "--set", "compact-at")
    replace(own, CODEX, " = 200000", now)
    theirs = own.read(CODEX)

    assert levers(own, "codex")["compact-at"] == (value, "user")
    assert (own.json("status", "--check")["warnings"], drift(own)) == ([], {})
    for words in ("repair all --force", "install codex --force", last):
        own.run(*words.split())
        assert own.read(CODEX) == theirs


def test_set_takes_a_changed_value_again_and_gives_that_one_back(own):
    own.run("tune", "codex", "--set", "compact-at")
    replace(own, CODEX, "200000", "123_456")
    theirs = own.read(CODEX)

    own.run("tune", "codex", "--set", "compact-at")
    assert levers(own, "codex")["compact-at"] == (200_000, "set")
    own.run("uninstall", "all")

    assert own.read(CODEX) == theirs


def test_an_equal_value_of_their_own_stays_theirs(own):
    result = own.json("tune", "codex", "--set", "effort=high")

    assert result["agents"]["codex"]["levers"]["effort"] == {"value": "high", "state": "user"}
    own.run("uninstall", "all")
    assert own.read(CODEX).decode() == OWN[CODEX]


def test_their_items_in_a_list_never_count(machine):
    text = '{"permissions": {"deny": ["ListAgents", "Bash(rm:*)"]}}'
    machine.write(CLAUDE, text)
    machine.run("tune", "claude", "--set", "lean")
    replace(machine, CLAUDE, '"ScheduleWakeup"', '"ScheduleWakeup", "WebFetch"')

    machine.run("tune", "--unset", "lean")

    assert machine.read(CLAUDE).decode() == text.replace("]", ', "WebFetch"]')


@pytest.mark.parametrize(
    ("agent", "name", "old"), [("codex", CODEX, "2000"), ("gemini", GEMINI, "8000")]
)
def test_a_changed_cap_of_aggressive_mode_is_no_drift(machine, agent, name, old):
    machine.run("install", agent, "--mode", "aggressive")
    before = machine.json("status", "--check")["warnings"]
    replace(machine, name, old, "5000")

    assert machine.json("status", "--check")["warnings"] == before
    assert levers(machine, agent)["output-cap"][1] == "user"
    for words in ("repair all", f"install {agent} --force", "uninstall all --force"):
        machine.run(*words.split())
        assert b"5000" in machine.read(name)


@pytest.mark.parametrize(
    ("agent", "name", "text", "feature"),
    [
        ("claude", CLAUDE, '{"disableWorkflows": false}', "workflows"),
        ("claude", CLAUDE, '{"permissions": {"allow": ["ScheduleWakeup"]}}', "wakeups"),
        ("claude", ".claude/workflows/release.js", "", "workflows"),
        ("claude", ".claude/skills/code-review/SKILL.md", "", "code-review"),
        ("codex", CODEX, '[agents.reviewer]\ndescription = "x"\n', "subagents"),
        ("codex", CODEX, "features = { image_generation = true }\n", "images"),
        ("gemini", GEMINI, '{"context": {"includeDirectoryTree": true}}', "tree"),
    ],
)
def test_lean_leaves_in_what_the_settings_show_in_use(machine, agent, name, text, feature):
    machine.write(name, text)
    result = machine.json("tune", agent, "--set", "lean")
    assert result["agents"][agent]["levers"]["lean"] == {
        "value": {"keep": [feature]},
        "state": "set",
    }
    assert f"in use: {feature}" in " ".join(result["warnings"])
    assert machine.json("tune", agent, "--set", "lean")["runId"] is None


def test_leans_exceptions_are_recorded_until_they_are_named_anew(machine):
    machine.run("tune", "--set", "lean=keep:subagents")
    machine.run("tune", "--set", "lean")
    assert "agents" not in settings(machine, CODEX)
    assert levers(machine, "claude") == {"lean": (True, "set")}

    machine.run("tune", "--set", "lean=keep:")
    assert settings(machine, CODEX)["agents"] == {"enabled": False}


WINDOW = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"


@pytest.mark.parametrize(
    ("name", "outranking", "said"),
    [
        (None, None, f"the variable {WINDOW}"),
        (CLAUDE, {"env": {WINDOW: "400000"}}, f"env.{WINDOW}"),
        (f"../project/{CLAUDE}", {"autoCompactWindow": 400_000}, "project"),
        ("../project/.claude/settings.local.json", {"autoCompactWindow": 400_000}, "local"),
    ],
)
def test_what_outranks_our_key_is_named(machine, name, outranking, said):
    if name:
        machine.write(name, json.dumps(outranking))
    else:
        machine.env[WINDOW] = "400000"

    assert said in machine.json("tune", "claude", "--set", "compact-at")["warnings"][0]
    assert levers(machine, "claude") == {"compact-at": (200_000, "overridden")}
    assert said in machine.run("status").stderr


def test_managed_settings_outrank_ours(machine):
    managed = machine.write("managed.json", '{"context": {"includeDirectoryTree": true}}')
    machine.env["GEMINI_CLI_SYSTEM_SETTINGS_PATH"] = str(managed)
    assert "managed.json" in machine.json("tune", "gemini", "--set", "lean")["warnings"][-1]


def test_a_project_counts_for_codex_only_once_it_is_trusted(machine):
    machine.run("tune", "codex", "--set", "compact-at")
    result = machine.json("tune", "codex", "--scope=project", "--set", "compact-at=150k")
    assert "until you trust it" in result["warnings"][0]
    assert levers(machine, "codex") == {"compact-at": (200_000, "set")}

    trust = f"[projects.{json.dumps(str(machine.project))}]\ntrust_level = 'trusted'\n"
    machine.write(CODEX, machine.read(CODEX) + trust.encode())
    assert levers(machine, "codex") == {"compact-at": (200_000, "overridden")}
    assert machine.json("status", "--scope=project")["warnings"] == []
