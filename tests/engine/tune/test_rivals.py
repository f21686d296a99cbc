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
