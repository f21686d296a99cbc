"""What tokenmax replaced is kept only for a rollback, or for the uninstall that gives it back."""

import json

import pytest
from support.homes import COMMAND, MANIFEST, SETTINGS

SECRET = "hunter2"
OWN = {
    COMMAND: f"Deploy with {SECRET}.\n",
    SETTINGS: json.dumps({"env": {"CLAUDE_CODE_SUBAGENT_MODEL": SECRET}}),
    ".codex/config.toml": f'service_tier = "{SECRET}"\n# {SECRET}',
}


@pytest.fixture(autouse=True)
def replaced(machine):
    for name, text in OWN.items():
        machine.write(name, text)
    machine.run("install", "claude", "--force")
    machine.run("tune", "claude", "--set", "side-model=haiku")
    machine.run("tune", "codex", "--set", "standard-tier", "--set", "lean")


def holders(machine):
    files = (path for path in (machine.home / ".tokenmax").rglob("*") if path.is_file())
    return [path.name for path in files if SECRET.encode() in path.read_bytes()]


def test_text_that_was_given_back_does_not_outlive_a_prune(machine):
    machine.run("history", "--prune", "0")
    machine.run("uninstall", "all")
    assert holders(machine)

    machine.run("history", "--prune", "0")

    assert holders(machine) == []
    assert machine.json("history", "--prune", "0")["pruned"] == []


@pytest.mark.parametrize("manifest_lost", [False, True])
def test_an_uninstall_after_a_prune_gives_everything_back(machine, manifest_lost):
    machine.run("history", "--prune", "0")
    if manifest_lost:
        (machine.home / MANIFEST).unlink()

    machine.run("uninstall", "all")

    assert {name: machine.read(name).decode() for name in OWN} == OWN


def test_a_run_that_was_kept_can_be_undone_and_done_again(machine):
    machine.run("uninstall", "all")
    machine.run("history", "--prune", "1")

    machine.run("rollback")
    machine.run("uninstall", "all")

    assert {name: machine.read(name).decode() for name in OWN} == OWN


def test_a_rollback_that_needs_no_backup_but_the_pruned_text_is_refused(machine):
    machine.run("tune", "claude", "--unset", "side-model")
    for name in (COMMAND, ".claude/CLAUDE.md", SETTINGS):
        (machine.home / name).unlink()
    machine.run("uninstall", "claude")
    machine.run("history", "--prune", "0")

    assert not machine.json("history")["runs"][0]["can_roll_back"]
    assert "pruned" in machine.json("rollback", code=1)["error"]
    assert machine.read(COMMAND).decode() == OWN[COMMAND]


def test_the_backups_of_a_run_that_was_undone_go_too(machine):
    machine.run("uninstall", "all")
    machine.write(".tokenmax/backups/2026-01-01T00-00-00.000Z/00-settings.json", SECRET)
    nodes = machine.write(".tokenmax/backups/2025-01-01T00-00-00.000Z/settings.json", "{}")

    machine.run("history", "--prune", "0")

    assert holders(machine) == []
    assert nodes.exists()
