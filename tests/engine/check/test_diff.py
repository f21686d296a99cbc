"""`diff` hides no change, and piped it is a patch."""

import subprocess

import pytest
from support.homes import CLAUDE, CODEX, END, SETTINGS, START, furnish
from support.machine import find_real
from support.terminal import seen_on_terminal


def git(machine, cwd, *words, patch=None):
    subprocess.run([find_real("git"), *words], input=patch, cwd=cwd, env=machine.env, check=True)


def apply_diff(machine, cwd, *flags):
    patch = machine.folder / "patch"
    machine.run("diff", *flags, prefix=["sh", "-c", '"$@" >"$0"', patch], cwd=cwd)
    git(machine, cwd, "apply", "--check", patch)
    git(machine, cwd, "apply", patch)
    return patch.read_text()


@pytest.mark.parametrize("dotfiles", ["dot files", 'd"é'])
def test_the_patch_applies_in_the_home_also_behind_links(machine, dotfiles):
    furnish(machine)
    machine.write(CODEX, b"a\r\nno end")
    (machine.home / ".claude").rename(machine.home / dotfiles)
    (machine.home / ".claude").symlink_to(machine.home / dotfiles)

    apply_diff(machine, machine.home)

    assert START.encode() in machine.read(CLAUDE)
    assert machine.json("install", "all")["changed_files"] == []


@pytest.mark.parametrize("repository", [None, ".", ".."])
def test_the_patch_applies_in_the_project_and_shows_what_lies_outside(machine, repository):
    if repository:
        git(machine, machine.project / repository, "init", "-q")
    machine.write(machine.project / "AGENTS.md", "Ours.\n")

    patch = apply_diff(machine, machine.project, "--scope", "project")

    assert START.encode() in machine.read(machine.project / "AGENTS.md")
    assert f"# +++ {machine.home}/.tokenmax/assets/tool-guidance.md" in patch
    left = machine.json("diff", "--scope", "project")["planned_files"]
    assert [path for path in left if "/.tokenmax/" not in path and "/.git/" not in path] == []


def test_a_terminal_shows_a_change_at_the_end_of_a_long_line(machine):
    machine.write(SETTINGS, '{"model": "' + "x" * 300 + '"}')

    assert "PreToolUse" in seen_on_terminal(machine, "diff", "claude")


def test_a_terminal_shows_line_ends_only_where_they_differ(machine):
    machine.write(CODEX, "Mine.\r\n")
    assert "\\r" not in seen_on_terminal(machine, "diff", "codex")

    machine.write(CODEX, f"{START}\nold\r\n{END}\n")
    assert "-<hidden>\\r" in seen_on_terminal(machine, "diff", "codex")
