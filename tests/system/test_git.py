"""What we ask of git, in real repositories."""

import subprocess

import pytest
from support.homes import add_agents, add_tools
from support.machine import WINDOWS, find_real

from tokenmax.system import git


@pytest.fixture
def shop(machine, monkeypatch):
    monkeypatch.setenv("HOME", str(machine.home))
    machine.write(machine.project / "src/a[1].txt", "")
    for words in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        in_git(machine.project, *words)
    return machine.project


def in_git(folder, *words):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run([find_real("git"), *author, *words], cwd=folder, check=True, capture_output=True)


def test_an_empty_git_folder_is_no_repository(shop):
    (shop / "src/.git").mkdir()

    assert git.top(shop / "src") == shop


def test_a_worktree_shares_the_folder_of_its_checkout_and_has_its_own_files(shop):
    tree = shop.with_name("fix")
    in_git(shop, "worktree", "add", tree)
    (tree / "new.txt").touch()
    in_git(tree, "add", "new.txt")

    assert git.top(tree / "src") == tree
    assert git.common_dir(tree) == git.common_dir(shop) == shop / ".git"
    assert git.main_checkout(tree) == git.main_checkout(shop) == shop
    assert git.is_tracked(tree / "new.txt") is True
    assert git.is_tracked(shop / "new.txt") is False


def test_only_the_very_name_counts_as_tracked(shop):
    assert git.is_tracked(shop / "src/a[1].txt") is True
    assert git.is_tracked(shop / "src/a*") is False
    assert git.is_tracked(shop / "src") is False


def test_without_git_the_top_is_known_and_the_tracked_files_are_not(shop, monkeypatch):
    monkeypatch.setenv("PATH", "")

    assert git.top(shop / "src") == shop
    assert git.common_dir(shop) == shop / ".git"
    assert git.is_tracked(shop / "src/a[1].txt") is None


@pytest.mark.skipif(WINDOWS, reason="the stand-in is a shell script")
def test_a_program_that_the_repository_configures_is_not_run(shop, machine):
    machine.add_script("monitor", f"touch {machine.tmp}/ran")
    in_git(shop, "config", "core.fsmonitor", machine.bin / "monitor")

    assert git.is_tracked(shop / "src/a[1].txt") is True
    assert not (machine.tmp / "ran").exists()
    in_git(shop, "ls-files")
    assert (machine.tmp / "ran").exists()


def test_a_personal_file_in_git_is_noticed_in_a_worktree_too(shop, machine):
    add_agents(machine)
    add_tools(machine, "rtk")
    machine.write(shop / ".claude/settings.local.json", "{}")
    in_git(shop, "add", "--force", ".")
    in_git(shop, "commit", "-m", "Too much")
    in_git(shop, "worktree", "add", tree := shop.with_name("fix"))

    result = machine.json("install", "claude", "--scope", "project", cwd=tree)

    assert "is personal, but it is in git" in " ".join(result["warnings"])
    assert "settings.local.json" in (shop / ".git/info/exclude").read_text()
