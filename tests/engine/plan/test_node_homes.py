"""Homes that the Node program has written to."""

import json

import pytest
from support.homes import (
    AGENTS,
    ASSET,
    CLAUDE,
    COMMAND,
    GUARD,
    NOTES,
    SETTINGS,
    drift,
    hook_commands,
    hook_group,
    node_install,
)


@pytest.fixture
def machine(machine):
    machine.write(CLAUDE, NOTES)
    machine.write(SETTINGS, '{"model": "opus"}')
    node_install(machine, AGENTS, "2026-10-01T09:00:00.000Z")
    node_install(machine, ["codex"], "2026-10-05T14:30:00.000Z")
    return machine


def files(machine):
    found = machine.snapshot().items()
    return {name: data for name, (_, data) in found if data is not None}


def old_state(machine):
    kept = ("installed_at", "2026-10")
    return {k: v for k, v in machine.snapshot(state=True).items() if any(s in k for s in kept)}


def test_all_three_agents_are_known_and_the_hook_is_flagged(machine):
    assert list(machine.json("status")["agents"]) == list(AGENTS)
    for command in ("status", "doctor"):
        assert "blocks every Bash call" in " ".join(machine.json(command)["warnings"])
    machine.run("status", "--check", code=1)


@pytest.mark.parametrize("verb", ["install", "repair"])
def test_the_hook_is_replaced_and_old_state_stays(machine, verb):
    before = old_state(machine)

    machine.run(verb, "all")
    machine.run("history", "--prune", "0")

    assert hook_commands(machine) == [GUARD]
    assert drift(machine) == {}
    assert old_state(machine) == before


def test_beside_the_users_working_hook_the_broken_ones_just_go(machine):
    groups = [hook_group("rtk hook"), hook_group("rtk hook claude"), hook_group("a", "rtk hook")]
    machine.write(SETTINGS, json.dumps({"hooks": {"PreToolUse": groups}}))

    machine.run("install", "claude")
    machine.run("uninstall", "claude")

    assert hook_commands(machine) == ["rtk hook claude", "a"]


def test_without_rtk_the_broken_hook_still_goes(machine):
    (machine.bin / "rtk").unlink()

    machine.run("repair", "claude")

    assert json.loads(machine.read(SETTINGS)) == {"model": "opus"}


@pytest.mark.parametrize("first", ["status", "install codex", "install all"])
def test_uninstall_removes_everything_that_it_wrote(machine, first):
    machine.run(*first.split())

    machine.run("uninstall", "all")

    assert files(machine) == {
        f"home/{CLAUDE}": NOTES,
        f"home/{SETTINGS}": b'{\n  "model": "opus"\n}\n',
    }
    assert not (machine.home / ".codex/skills").exists()
    assert not (machine.home / ASSET).exists()
    assert machine.json("status")["agents"] == {}


def test_a_file_edited_since_is_kept(machine):
    machine.write(COMMAND, "mine now\n")

    machine.run("uninstall", "all")

    assert machine.read(COMMAND) == b"mine now\n"


@pytest.mark.parametrize("command", ["install", "repair"])
def test_project_files_that_no_agent_loaded_are_cleared_away(machine, command):
    node_install(machine, AGENTS, "2026-10-06T10:00:00.000Z", machine.project)

    machine.run(command, "all", "--scope", "project")

    names = {path.name for path in machine.project.iterdir()}
    assert names == {".claude", ".codex", ".gemini", "AGENTS.md", "GEMINI.md"}
    machine.run("uninstall", "all", "--scope", "project")
    assert list(machine.project.iterdir()) == []


def test_the_takeover_can_be_rolled_back_but_its_own_runs_cannot(machine):
    before = files(machine)
    assert "Node program" in machine.json("rollback", code=1)["error"]
    machine.run("install", "all")

    machine.run("rollback")

    assert files(machine) == before
    assert [run["can_roll_back"] for run in machine.json("history")["runs"]] == [
        True,
        True,
        False,
        False,
    ]
