"""A repository's own links lead no write out of it, or into .git."""

import shutil

import pytest
from support.homes import NOTES, furnish
from support.teams import PROJECT, commit, git


def link(machine, links):
    for name, target in links.items():
        (path := machine.project / name).parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)


def assert_refused(machine, name, *words, cwd=None):
    before = machine.snapshot(state=True)
    for flags in (["--force", "--no-backup"], ["--dry-run"]):
        result = machine.json(*words, *flags, code=1, cwd=cwd)
        assert result["errorCode"] == "preflight_failed"
        assert f"{(cwd or machine.project) / name} is a link" in result["error"]
        assert "Use tabs" not in result.get("diff", "")
    assert machine.snapshot(state=True) == before


@pytest.mark.parametrize(
    ("named", "links"),
    [
        ("AGENTS.md", {"AGENTS.md": "../home/.codex/AGENTS.md"}),
        ("AGENTS.md", {"AGENTS.md": "../home/.profile"}),
        ("AGENTS.md", {"AGENTS.md": ".git/config"}),
        ("AGENTS.md", {"AGENTS.md": "a/b", "a": "docs", "docs/b": "../../home/.codex/AGENTS.md"}),
        (".claude", {".claude": "../home/.claude"}),
        (".claude/rules", {".claude/rules": "../.git/hooks"}),
        ("commands", {".gemini": ".", "commands": "../home"}),
        ("tokenmax.toml", {"tokenmax.toml": "../home/new.toml"}),
        ("tokenmax.toml", {"tokenmax.toml": ".git/config.worktree"}),
    ],
)
def test_a_tracked_link_that_leads_a_write_astray_is_refused(machine, named, links):
    furnish(machine)
    link(machine, links)
    commit(machine)

    assert_refused(machine, named, "install", "--save", *PROJECT)


@pytest.mark.parametrize(
    "command",
    ["tune --set effort=medium", "repair --mode stable", "uninstall all", "rollback"],
)
def test_nor_does_a_link_that_arrives_later_lead_any_other_command(machine, command):
    commit(machine)
    machine.run("tune", "codex", "--set", "effort=low", *PROJECT)
    machine.run("install", "codex", "--mode", "aggressive", *PROJECT)
    shutil.move(machine.project / ".codex", machine.home / "moved")
    link(machine, {".codex": "../home/moved"})
    commit(machine)

    assert_refused(machine, ".codex", *command.split(), *PROJECT)


def test_a_repository_does_not_come_to_own_what_the_user_has_in_place(machine):
    machine.run("tune", "claude", "--set", "effort=low")
    link(machine, {".claude": "../home/.claude"})
    commit(machine)

    assert_refused(machine, ".claude", "tune", "claude", "--set", "effort=low", *PROJECT)


def test_links_within_the_repository_and_the_users_own_are_followed(machine):
    notes = machine.write(machine.project / "docs/notes.md", NOTES)
    machine.write(machine.project / "tools/claude/README", "")
    link(machine, {"AGENTS.md": "docs/notes.md", ".claude": "tools/claude", "etc": "../home"})
    commit(machine)
    own = {"GEMINI.md": "g.md", "tools/claude/settings.local.json": "s", "tokenmax.toml": "t"}
    link(machine, {name: machine.home / target for name, target in own.items()})

    machine.run("install", "--save", *PROJECT)

    for path in (notes, *(machine.home / target for target in own.values())):
        assert b"tokenmax" in path.read_bytes()


def test_a_tracked_link_cannot_borrow_one_of_the_users(machine):
    link(machine, {"AGENTS.md": "mine"})
    commit(machine)
    link(machine, {"mine": machine.write("notes.md", NOTES)})

    assert_refused(machine, "AGENTS.md", "install", *PROJECT)


def test_a_submodules_links_count(machine):
    (source := machine.folder / "source").mkdir()
    (source / "rules").symlink_to("../.git/modules/.claude/hooks")
    commit(machine, source)
    commit(machine)
    git(machine, "-c", "protocol.file.allow=always", "submodule", "add", source, ".claude")

    assert_refused(machine, ".claude/rules", "install", *PROJECT)


def test_a_worktrees_links_count(machine):
    link(machine, {"AGENTS.md": "../project/.git/config"})
    commit(machine)
    git(machine, "worktree", "add", tree := machine.folder / "tree")

    assert_refused(machine, "AGENTS.md", "install", *PROJECT, cwd=tree)


def test_without_git_only_a_link_that_leads_out_is_refused(machine):
    link(machine, {"AGENTS.md": "../home/notes.md", "GEMINI.md": "notes.md"})
    commit(machine)
    machine.remove_program("git")

    assert_refused(machine, "AGENTS.md", "install", "codex", *PROJECT)
    machine.run("install", "gemini", *PROJECT)


def test_asking_git_runs_no_program_of_the_repository(machine):
    link(machine, {"AGENTS.md": "../home/notes.md"})
    commit(machine)
    machine.add_script("monitor", f"touch {machine.home}/ran")
    git(machine, "config", "core.fsmonitor", machine.bin / "monitor")

    assert_refused(machine, "AGENTS.md", "install", *PROJECT)


@pytest.mark.parametrize("name", [".bashrc", ".zprofile", ".ssh/config", ".gitconfig"])
def test_outside_git_a_link_is_the_users_unless_it_leads_to_another_programs_file(machine, name):
    machine.write(name, "# Mine.\n")
    link(machine, {"AGENTS.md": f"../home/{name}", "GEMINI.md": "../home/agent-notes"})

    assert_refused(machine, "AGENTS.md", "install", "codex", *PROJECT)
    machine.run("install", "gemini", *PROJECT)
