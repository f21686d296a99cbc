"""A project's committed files, on machines with other tools and no manifest."""

import shutil

import pytest
from support.homes import (
    ASSET,
    CODEX,
    END,
    START,
    TOOL_SCRIPTS,
    add_agents,
    add_tools,
    drift,
    edit_block,
    replace,
)
from support.machine import Machine

PROJECT = ("--scope", "project")


def committed(machine):
    files = (path for path in machine.project.rglob("*") if path.is_file())
    shared = (path for path in files if path.name != "settings.local.json")
    return {path.relative_to(machine.project): path.read_bytes() for path in shared}


def pull(source, destination):
    for name, data in committed(source).items():
        destination.write(destination.project / name, data)


@pytest.fixture
def teammate(machine):
    machine.run("install", "all", *PROJECT, "--tools", "AST-grep, rg")
    other = Machine(machine.folder / "teammate")
    pull(machine, other)
    return other


def test_check_passes_in_a_fresh_clone_with_no_agent_and_no_manifest(teammate):
    add_tools(teammate, "rtk")

    result = teammate.json("status", "--check", *PROJECT)

    assert list(result["agents"]) == ["claude", "codex", "gemini"]
    assert list(teammate.home.iterdir()) == []


def test_check_passes_in_a_clone_with_crlf(teammate):
    for name, data in committed(teammate).items():
        teammate.write(teammate.project / name, data.replace(b"\n", b"\r\n"))

    teammate.run("status", "--check", *PROJECT)


def test_check_fails_in_a_fresh_clone_on_each_kind_of_damage(teammate):
    project = teammate.project
    edit_block(teammate, project / "AGENTS.md")
    replace(teammate, project / "GEMINI.md", END, "")
    replace(teammate, project / ".claude/commands/tokenmax.md", "$ARGUMENTS", "")
    (project / ".gemini/commands/tokenmax.toml").unlink()
    (project / ".codex/skills/tokenmax/SKILL.md").unlink()

    assert drift(teammate, "--check", *PROJECT, code=1) == {
        str(project / "AGENTS.md"): "managed_block_changed",
        str(project / "GEMINI.md"): "managed_block_changed",
        str(project / ".claude/commands/tokenmax.md"): "content_changed",
        str(project / ".gemini/commands/tokenmax.toml"): "missing",
        str(project / ".codex/skills/tokenmax/SKILL.md"): "missing",
    }


@pytest.mark.parametrize("verb", ["install", "repair"])
def test_a_teammate_with_other_tools_changes_no_committed_file(machine, teammate, verb):
    add_agents(teammate)
    add_tools(teammate, *TOOL_SCRIPTS)

    teammate.run(verb, "all", *PROJECT)

    assert committed(teammate) == committed(machine)
    assert b"fastmod" not in b"".join(committed(teammate).values())
    teammate.run("status", "--check", *PROJECT)


SHARED_HOOKS = (".codex/hooks.json", ".gemini/settings.json")


@pytest.fixture
def rtk_gone(machine):
    machine.run("install", "all", *PROJECT, "--mode", "aggressive")
    machine.add_script("rtk", "exit 1")
    return machine


@pytest.mark.parametrize("verb", ["install", "repair"])
def test_the_teams_rtk_hooks_outlast_this_machines_rtk(rtk_gone, verb):
    before, personal = committed(rtk_gone), rtk_gone.project / ".claude/settings.local.json"
    assert all(b"rtk hook" in rtk_gone.read(rtk_gone.project / name) for name in SHARED_HOOKS)
    assert drift(rtk_gone, *PROJECT) == {str(personal): "outdated", ASSET: "outdated"}

    rtk_gone.run(verb, "all", *PROJECT)

    assert committed(rtk_gone) == before
    assert b"rtk hook" not in personal.read_bytes()
    rtk_gone.run("status", "--check", *PROJECT)
    rtk_gone.run("uninstall", "all", *PROJECT)
    assert list(rtk_gone.project.iterdir()) == []


@pytest.mark.parametrize("flags", [["--no-hooks"], ["--mode", "stable"]])
def test_the_teams_rtk_hooks_go_on_request_without_rtk(rtk_gone, flags):
    rtk_gone.run("install", "all", *PROJECT, *flags)

    assert b"rtk hook" not in b"".join(committed(rtk_gone).values())


def test_an_rtk_hook_that_the_team_removed_is_not_put_back_without_rtk(rtk_gone):
    hooks = rtk_gone.project / SHARED_HOOKS[0]
    hooks.unlink()

    rtk_gone.run("repair", "all", *PROJECT)

    assert "rtk" not in hooks.read_text()
    rtk_gone.run("status", "--check", *PROJECT)


def not_found(result):
    return [text.split(".")[0] for text in result["warnings"] if "Not found" in text]


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize(
    ("tools", "missing"),
    [
        ("rg", []),
        ("none", []),
        ("rg,qmd", ["Not found: qmd"]),
        ("auto", ["Not found: qmd, ast-grep, comby, fastmod"]),
    ],
)
def test_a_tool_that_a_pin_leaves_out_is_not_missed(machine, scope, tools, missing):
    result = machine.json("install", "all", "--scope", scope, "--tools", tools)

    assert not_found(result) == missing


def test_a_teammate_misses_just_the_tools_that_the_project_names(teammate):
    add_tools(teammate, "rg")

    assert not_found(teammate.json("repair", "all", *PROJECT)) == ["Not found: ast-grep"]


def test_a_first_project_install_names_every_missing_tool(machine):
    warnings = machine.json("install", "all", *PROJECT)["warnings"]

    assert any("Not found: qmd, ast-grep, comby, fastmod." in text for text in warnings)


def test_a_remembered_pin_counts_for_warnings_until_an_agent_has_none(machine):
    machine.run("install", "codex", "--tools", "rg")

    assert machine.json("repair", "all")["warnings"] == []
    assert any("Not found: qmd" in text for text in machine.json("install", "all")["warnings"])


@pytest.mark.parametrize("scope", ["user", "project"])
def test_a_pin_taken_from_another_agent_counts_for_warnings(machine, scope):
    machine.run("install", "claude", "--scope", scope, "--tools", "rg,qmd")
    if scope == "user":
        (machine.home / ".codex").mkdir(exist_ok=True)
        (machine.home / ".codex/AGENTS.md").symlink_to(machine.home / ".claude/CLAUDE.md")

    assert not_found(machine.json("install", "codex", "--scope", scope)) == ["Not found: qmd"]


def test_a_teammates_new_list_is_no_drift_here(machine, teammate):
    add_agents(teammate)
    teammate.run("install", "all", *PROJECT, "--tools", "fastmod")
    pull(teammate, machine)

    assert drift(machine, *PROJECT) == {}
    machine.run("uninstall", "all", *PROJECT)
    assert list(machine.project.iterdir()) == []


def test_a_teammate_can_uninstall_with_no_manifest(teammate):
    teammate.run("uninstall", "all", *PROJECT)

    assert list(teammate.project.iterdir()) == []


def test_a_pin_at_user_scope_is_remembered(machine):
    machine.run("install", "codex", "--tools", "none")
    add_tools(machine, "qmd")

    assert machine.json("repair", "all")["changed_files"] == []
    assert b"rg" not in machine.read(CODEX)


def test_a_moved_project_is_still_ours(machine):
    machine.write(machine.project / "AGENTS.md", "No final newline")
    machine.run("install", "all", *PROJECT)
    moved = machine.folder / "moved"
    shutil.move(machine.project, moved)

    assert drift(machine, *PROJECT, cwd=moved) == {}
    machine.run("uninstall", "all", *PROJECT, cwd=moved)
    assert {path.name: path.read_text() for path in moved.iterdir()} == {
        "AGENTS.md": "No final newline"
    }
    assert machine.json("status", cwd=moved)["elsewhere"] == []


def test_project_scope_in_the_home_folder_leaves_the_user_install_whole(machine):
    machine.run("install", "all")
    installed = machine.snapshot()

    result = machine.json("install", "all", *PROJECT, cwd=machine.home)
    assert any("home folder" in text for text in result["warnings"])
    assert START in machine.read("AGENTS.md").decode()
    machine.run("uninstall", "all", *PROJECT, cwd=machine.home)

    assert machine.snapshot() == installed
    machine.run("uninstall", "all")
    assert machine.snapshot() == {}
