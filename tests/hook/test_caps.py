"""Aggressive mode cuts nothing where the rescue hook cannot run."""

import json
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="no rescue hook runs there")

SETTINGS = ".gemini/settings.json"


def install(machine, agent="gemini"):
    return machine.json("install", agent, "--mode", "aggressive")


def has_cap(machine):
    return b"truncateToolOutputThreshold" in machine.read(SETTINGS)


@pytest.mark.parametrize(
    ("sandbox", "variable", "is_capped"),
    [
        ("docker", "", False),
        ({"enabled": True, "command": "podman"}, "", False),
        (False, "Docker", False),
        ("docker", "false", True),
        ({"enabled": False, "command": "podman"}, "", True),
        ("sandbox-exec", "", True),
    ],
)
def test_geminis_container_gets_no_cap(machine, sandbox, variable, is_capped):
    machine.write(SETTINGS, json.dumps({"tools": {"sandbox": sandbox}}))
    machine.env["GEMINI_SANDBOX"] = variable

    report = install(machine)

    assert has_cap(machine) == is_capped
    assert any("got no output cap" in text for text in report["warnings"]) != is_capped
    assert ("rescue hook" in report["agents"]["gemini"]["pending"]) != is_capped
    machine.run("status", "--check")


def test_repair_removes_the_modes_cap_and_keeps_one_that_was_asked_for(machine):
    machine.write(SETTINGS, "{}\n")
    install(machine)
    machine.env["GEMINI_SANDBOX"] = "docker"

    machine.run("repair")
    assert not has_cap(machine)

    machine.run("tune", "gemini", "--set", "output-cap=9000")
    machine.run("repair")
    assert has_cap(machine)


def test_codex_gets_no_cap_with_its_hooks_off(machine):
    machine.write(".codex/config.toml", "[features]\nhooks = false\n")

    install(machine, "codex")

    assert b"tool_output_token_limit" not in machine.read(".codex/config.toml")


def test_no_rescue_is_promised_while_none_runs(machine):
    machine.write(".codex/config.toml", "")
    machine.write(SETTINGS, "{}")
    waiting = install(machine, "codex")["agents"]["codex"]["pending"]["rescue hook"]
    notes = machine.json("install", "gemini", "--mode=aggressive", "--no-hooks")["warnings"]

    assert "nothing points it to a failure" in waiting
    assert [it.startswith("With --no-hooks") for it in notes if "rescue" in it] == [True]
