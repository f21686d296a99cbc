"""Warnings for when an agent will not see what we wrote."""

import json

import pytest
from support.homes import CODEX, SETTINGS

PROJECT = ("--scope", "project")


def warnings(machine, *words, **options):
    return "\n".join(machine.json(*words, **options)["warnings"])


@pytest.mark.parametrize(
    ("scope", "text", "hides"), [("user", "x", True), ("user", "", False), ("project", "", True)]
)
def test_an_override_file(machine, scope, text, hides):
    folder = machine.project if scope == "project" else machine.home / ".codex"
    machine.write(folder / "AGENTS.override.md", text)

    for call in (("install", "codex"), ("status",), ("doctor",)):
        assert ("AGENTS.override.md" in warnings(machine, *call, "--scope", scope)) == hides


def test_pasting_the_block_into_the_override_ends_the_warning(machine):
    machine.run("install", "codex")
    machine.write(".codex/AGENTS.override.md", machine.read(CODEX))

    assert warnings(machine, "status") == ""


def test_the_32_kib_are_shared_with_the_folders_above(machine):
    (machine.project / ".git").mkdir()
    machine.write(machine.project / "AGENTS.md", "x" * 20_000)
    below = machine.write(machine.project / "api/AGENTS.md", "y" * 13_000).parent

    assert "32 KiB" not in warnings(machine, "install", "codex", *PROJECT)
    assert "32 KiB" in warnings(machine, "install", "codex", *PROJECT, cwd=below)
    machine.write(".codex/config.toml", "project_doc_max_bytes = 65536\n")
    assert "KiB" not in warnings(machine, "status", *PROJECT, cwd=below)


def test_a_fallback_file_is_never_hidden(machine):
    machine.write(".codex/config.toml", 'project_doc_fallback_filenames = ["TEAM.md"]\n')
    machine.write(machine.project / "TEAM.md", "Ours.\n")

    assert "TEAM.md" in warnings(machine, "install", "codex", *PROJECT, "--force")
    assert not (machine.project / "AGENTS.md").exists()


def test_claude_gets_no_file_that_would_hide_agents_md(machine):
    machine.write(machine.project / "AGENTS.md", "Ours.\n")

    machine.run("install", "claude", *PROJECT)

    assert not list(machine.project.rglob("CLAUDE*.md"))


def test_the_same_command_or_skill_at_two_scopes(machine):
    machine.run("install", "all", *PROJECT)
    machine.run("install", "all", cwd=machine.home)

    found = warnings(machine, "status", *PROJECT)

    assert "`$tokenmax` loads neither" in found
    assert "/user.tokenmax" in found
    assert "is in both" not in warnings(machine, "install", "all", *PROJECT)


def test_untrusted_folders(machine):
    machine.write(
        ".codex/config.toml", f'[projects."{machine.project}"]\ntrust_level = "untrusted"\n'
    )
    for agent in ("codex", "gemini"):
        assert "untrusted" in warnings(machine, "install", agent, *PROJECT)

    machine.write(".gemini/trustedFolders.json", json.dumps({str(machine.folder): "TRUST_FOLDER"}))

    assert "untrusted" not in warnings(machine, "install", "gemini", *PROJECT)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"disableAllHooks": True}, "disableAllHooks"),
        ({"claudeMdExcludes": ["**/CLAUDE.md"]}, "claudeMdExcludes"),
        ({"env": {"CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1"}}, "CLAUDE_CODE_DISABLE_CLAUDE_MDS"),
        ({"env": {"CLAUDE_CODE_SIMPLE": "1"}}, "CLAUDE_CODE_SIMPLE"),
    ],
)
def test_claude_settings_that_hide_our_parts(machine, settings, named):
    machine.write(SETTINGS, json.dumps(settings))

    assert named in warnings(machine, "install", "claude")


def test_a_project_link_that_leads_out_is_named(machine):
    (machine.project / "AGENTS.md").symlink_to(machine.write("notes.md", "x\n"))

    assert "out of the project" in warnings(machine, "install", "codex", *PROJECT, "--dry-run")
