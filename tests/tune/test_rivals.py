"""What besides its own key decides a lever: the user's switches, and the agent's version."""

import json

import pytest
from support.levers import CLAUDE, CODEX, levers, settings
from support.machine import WINDOWS

# Each was seen to defeat the lever in Claude Code 2.1.358.
SWITCHES = [
    ("compact-at", {"DISABLE_AUTO_COMPACT": "1"}, "off"),
    ("compact-at", {"DISABLE_COMPACT": "true"}, "off"),
    ("compact-at", {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, "50%"),
    ("compact-at", {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "153000"}, 120_000),
    ("cache-ttl", {"CLAUDE_CODE_PROMPT_CACHE_TTL": "5m"}, "5m"),
    ("cache-ttl", {"FORCE_PROMPT_CACHING_5M": "yes"}, "5m"),
    ("cache-ttl", {"DISABLE_PROMPT_CACHING": "1"}, "off"),
]


@pytest.mark.parametrize("in_settings", [False, True])
@pytest.mark.parametrize(("name", "variables", "value"), SWITCHES)
def test_a_variable_is_the_users_choice_and_overrides_ours(
    machine, name, variables, value, in_settings
):
    if in_settings:
        machine.write(CLAUDE, json.dumps({"env": variables}))
    else:
        machine.env |= variables

    advised = machine.json("tune", "claude")
    assert advised["agents"]["claude"]["levers"][name] == {"value": value, "state": "user"}
    assert f"Claude Code keeps your own {name}={value}." in advised["warnings"]

    named = machine.json("tune", "claude", "--set", name)
    assert named["agents"]["claude"]["levers"][name]["state"] == "overridden"
    assert next(iter(variables)) in named["warnings"][-1]


@pytest.mark.parametrize("file", [CLAUDE, ".claude.json"])
def test_compaction_that_is_switched_off_stays_off(machine, file):
    machine.write(file, '{"autoCompactEnabled": false}')
    machine.run("tune", "claude")
    assert "autoCompactWindow" not in settings(machine, CLAUDE)

    assert "autoCompactEnabled" in machine.json("tune", "--set", "compact-at")["warnings"][-1]
    assert levers(machine, "claude")["compact-at"] == (200_000, "overridden")


def test_a_switch_that_is_off_or_agrees_overrides_nothing(machine):
    machine.env |= {"DISABLE_AUTO_COMPACT": "0", "FORCE_PROMPT_CACHING_5M": "1"}
    machine.env["CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"] = "95"
    machine.write(".claude.json", '{"autoCompactEnabled": false}')
    machine.write(CLAUDE, '{"autoCompactEnabled": true}')

    machine.run("tune", "claude", "--set", "compact-at", "--set", "cache-ttl=5m")

    assert levers(machine, "claude") == {"compact-at": (200_000, "set"), "cache-ttl": ("5m", "set")}


@pytest.mark.parametrize(
    ("words", "key", "older", "first"),
    [
        ([], "agents", "0.144.0", "0.145.0"),
        (["--set=lean"], "agents", "0.99.0", "1.0.0"),
        (["--set=standard-tier"], "service_tier", "0.130.0", "0.131.0"),
    ],
)
def test_a_setting_waits_for_a_codex_that_starts_with_it(machine, words, key, older, first):
    machine.write(CODEX, "")
    machine.add_script("codex", f"echo codex-cli {older}")

    warnings = machine.json("tune", "codex", *words)["warnings"]

    assert key not in settings(machine, CODEX)
    assert f"Codex {older} would not start with {key}" in warnings[0]
    assert not any("your own" in warning for warning in warnings)
    assert machine.json("status")["drift"] == []

    machine.add_script("codex", f"echo codex-cli {first}")
    machine.run(*warnings[0].split("`")[-2].split()[1:])
    assert key in settings(machine, CODEX)


@pytest.mark.skipif(WINDOWS, reason="npm makes no link there")
@pytest.mark.parametrize(("script", "is_written"), [("bin/codex.js", False), ("other.js", True)])
def test_the_version_is_read_from_the_agents_own_npm_package(machine, script, is_written):
    package = {"version": "0.144.0", "bin": {"codex": script}}
    machine.write("npm/package.json", json.dumps(package))
    program = machine.write("npm/bin/codex.js", "#!/bin/sh\necho 99.0.0\n")
    program.chmod(0o755)
    machine.link_program("codex", program)

    machine.run("tune", "codex", "--set", "lean")

    assert ("agents" in settings(machine, CODEX)) == is_written


def own_window(model):
    return {"modelSettings": {model: {"autoCompactWindow": 500_000}}}


@pytest.mark.parametrize("chosen", [{}, {"model": "opus"}, {"model": "claude-opus-5[1m]"}])
def test_a_window_for_a_model_that_may_be_in_use_is_the_users_choice(machine, chosen):
    machine.write(CLAUDE, json.dumps(chosen | own_window("claude-opus-5")))

    advised = machine.json("tune", "claude")
    named = machine.json("tune", "claude", "--set", "compact-at")

    assert advised["agents"]["claude"]["levers"]["compact-at"]["state"] == "user"
    assert "Claude Code keeps your own compact-at=467000 for claude-opus-5." in advised["warnings"]
    assert named["agents"]["claude"]["levers"]["compact-at"]["state"] == "overridden"
    assert "modelSettings.claude-opus-5.autoCompactWindow" in named["warnings"][-1]


@pytest.mark.parametrize("own", [{"model": "sonnet"} | own_window("opus"), own_window("haiku")])
def test_a_window_for_another_model_or_in_a_lower_file_overrides_nothing(machine, own):
    machine.write(CLAUDE, json.dumps(own))
    machine.run("tune", "claude", "--set", "compact-at")
    assert levers(machine, "claude") == {"compact-at": (200_000, "set")}

    machine.write(CLAUDE, json.dumps(own_window("claude-opus-5-6")))
    report = machine.json("tune", "claude", "--set", "compact-at", "--scope", "project")
    assert report["agents"]["claude"]["levers"]["compact-at"]["state"] == "set"


@pytest.mark.parametrize(
    ("own", "said"),
    [
        ({"env": {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "30"}}, "it compacts at 63,900"),
        ({"env": {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}}, "will compact at 167,000"),
        ({"model": "claude-sonnet-4-6"}, "will compact at 167,000"),
    ],
)
def test_a_limit_that_will_not_hold_is_told_as_it_will_be(machine, own, said):
    machine.write(CLAUDE, json.dumps(own))
    assert said in machine.run("tune", "claude", "--set", "compact-at=200k").stderr


@pytest.mark.parametrize(
    ("agent", "file", "own", "usual"),
    [
        ("claude", ".claude.json", '{"autoCompactWindowsCache": {"claude-opus-5-6": 180000}}', 147),
        ("codex", CODEX, 'model = "gpt-6.1-sol"', None),
        ("codex", CODEX, "model_context_window = 872000", None),
    ],
)
def test_a_limit_is_called_dearer_by_the_window_in_force(machine, agent, file, own, usual):
    machine.write(file, own)
    warnings = machine.json("tune", agent, "--set", "compact-at=300k")["warnings"]
    dearer = f"Claude Code's usual compact-at is {usual},000, so 300,000 can cost more."
    assert [it for it in warnings if "compact" in it] == [dearer] * bool(usual)


@pytest.mark.parametrize(
    ("variables", "name", "own", "other"),
    [
        ({"ENABLE_PROMPT_CACHING_1H": "1"}, "cache-ttl", "1h", "5m"),
        (
            {"ENABLE_PROMPT_CACHING_1H_BEDROCK": "1", "CLAUDE_CODE_USE_BEDROCK": "1"},
            *("cache-ttl", "1h", "5m"),
        ),
        ({"CLAUDE_CODE_SUBAGENT_MODEL": "haiku"}, "side-model", "haiku", "sonnet"),
        ({"CLAUDE_CODE_WEB_SEARCH_MODEL": "haiku"}, "side-model", "haiku", "sonnet"),
        ({"CLAUDE_CODE_EFFORT_LEVEL": "high"}, "effort", "high", "low"),
    ],
)
def test_a_variable_that_our_key_would_beat_yields_only_when_asked(
    machine, variables, name, own, other
):
    machine.env |= variables

    advised = machine.json("tune", "claude")["agents"]["claude"]["levers"]
    named = machine.json("tune", "claude", "--set", f"{name}={other}")

    assert advised[name] == {"value": own, "state": "user"}
    assert named["agents"]["claude"]["levers"][name] == {"value": other, "state": "set"}
    assert f"takes the place of the variable {next(iter(variables))}." in named["warnings"][-1]


def test_one_projects_switch_is_not_the_users_choice(machine):
    machine.write(machine.project / CLAUDE, '{"env": {"DISABLE_AUTO_COMPACT": "1"}}')
    listed = machine.json("tune", "claude", "--list")["agents"]["claude"]["levers"]
    assert listed["compact-at"]["state"] == "unset"
