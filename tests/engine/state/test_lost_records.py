"""Files that tokenmax wrote, on a machine that has no record of them or in a place that moved."""

import shutil

import pytest
from support.fixtures import machine as machine
from support.homes import (
    CLAUDE,
    COMMAND,
    END,
    GUARD,
    NOTES,
    SETTINGS,
    START,
    add_tools,
    drift,
    edit_block,
    hook_commands,
    replace,
)

PROJECT = ("--scope", "project")
AGGRESSIVE = ("--mode", "aggressive")


def forget(machine):
    shutil.rmtree(machine.home / ".tokenmax")


@pytest.mark.parametrize("words", [("install", "claude", "--no-hooks"), ("uninstall", "claude")])
def test_edits_to_our_text_are_kept(machine, words):
    machine.run("install", "claude", "--no-hooks")
    edit_block(machine, CLAUDE)
    replace(machine, COMMAND, "$ARGUMENTS", "Be brief. $ARGUMENTS")
    forget(machine)
    before = machine.snapshot()

    warnings = machine.json(*words)["warnings"]

    assert machine.snapshot() == before
    assert sum(text.startswith("You edited") for text in warnings) == 2
    machine.run("uninstall", "claude", "--force")
    assert machine.snapshot() == {"home/.claude": before["home/.claude"]}


def test_a_block_of_unknown_text_is_adopted_with_a_warning(machine):
    machine.write(CLAUDE, f"{START}\nFrom an old release.\n{END}\n")

    warnings = machine.json("install", "claude")["warnings"]

    assert b"old release" not in machine.read(CLAUDE)
    assert any("unknown text" in text for text in warnings)


def test_our_hooks_from_another_machine_get_this_ones_path(machine):
    machine.run("install", "claude", *AGGRESSIVE)
    installed = machine.read(SETTINGS)
    command = next(line for line in installed.decode().splitlines() if "hook trim" in line)
    program = command.split('"')[3].partition(" hook ")[0]
    replace(machine, SETTINGS, program, "/Users/old/venv/bin/tokenmax")
    forget(machine)

    machine.run("install", "claude", *AGGRESSIVE)

    assert machine.read(SETTINGS) == installed


@pytest.mark.parametrize("words", [("uninstall", "all"), ("install", "all", "--mode", "stable")])
def test_our_hooks_go_and_what_could_be_the_users_is_named(machine, words):
    add_tools(machine, "rtk")
    machine.run("install", "all", *AGGRESSIVE)
    forget(machine)

    warnings = machine.json(*words)["warnings"]

    left = hook_commands(machine) if (machine.home / SETTINGS).exists() else []
    assert left == [GUARD] * (words[0] == "install")
    assert b"tokenmax" not in machine.read(".gemini/settings.json")
    assert "hook trim" not in str(machine.snapshot())
    assert sum("output cap" in text and "no record" in text for text in warnings) == 2


def test_a_block_stays_while_a_linked_agent_is_installed(machine):
    (machine.project / "GEMINI.md").symlink_to("AGENTS.md")
    machine.run("install", "all", *PROJECT)
    forget(machine)

    machine.run("uninstall", "gemini", *PROJECT)

    assert START in (machine.project / "AGENTS.md").read_text()
    machine.run("status", "codex", "--check", *PROJECT)


def test_another_project_does_not_inherit_the_records_of_one_that_moved(machine):
    machine.write(machine.project / COMMAND, NOTES)
    machine.run("install", "claude", "--force", "--no-hooks", *PROJECT)
    other = shutil.copytree(machine.project, machine.folder / "other")
    moved = machine.project.rename(machine.folder / "moved")

    machine.run("uninstall", "claude", *PROJECT, cwd=other)
    machine.run("uninstall", "claude", *PROJECT, cwd=moved)

    assert list(other.iterdir()) == []
    assert (moved / COMMAND).read_bytes() == NOTES


@pytest.mark.parametrize("place", ["renamed", "other disk/project"])
def test_a_moved_project_still_reports_a_lost_hook(machine, place):
    add_tools(machine, "rtk")
    machine.run("install", "claude", *PROJECT)
    moved = machine.folder / place
    if place == "renamed":
        machine.project.rename(moved)
    else:
        shutil.copytree(machine.project, moved)
        shutil.rmtree(machine.project)
    (moved / ".claude/settings.local.json").unlink()

    assert list(drift(machine, "--check", *PROJECT, cwd=moved, code=1).values()) == ["missing"]
    assert machine.json("status", cwd=machine.home)["elsewhere"] == []


def test_uninstall_names_a_config_folder_that_it_does_not_reach(machine):
    machine.env["CLAUDE_CONFIG_DIR"] = str(machine.home / "work")
    machine.run("install", "claude")
    del machine.env["CLAUDE_CONFIG_DIR"]

    (warning,) = machine.json("uninstall", "all")["warnings"]

    assert str(machine.home / "work") in warning
    assert "CLAUDE_CONFIG_DIR" in warning
