"""Which project a recorded folder belongs to."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenmax.history.projects import repositories


def projects(*folders, home=None):
    return list(repositories(map(str, folders), home).values())


def test_subfolders_worktrees_and_links_are_one_repository(machine):
    shop, branch, link = (machine.project / name for name in ("shop", "shop-fix", "link"))
    (shop / "src").mkdir(parents=True)
    link.symlink_to(shop)
    git = ["git", "-C", shop, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in ("init -q", "commit -qm a --allow-empty", "worktree add -q ../shop-fix"):
        subprocess.run([*git, *words.split()], env=machine.env, check=True)

    (shop / "src/.git").mkdir()  # as a sandbox leaves it

    found = projects(shop / "src", shop / "deleted/since", branch, link / "src")

    assert found == [str(shop)] * 4


def test_a_dotfiles_repository_or_a_folder_of_projects_swallows_none(machine):
    home, src = machine.home, machine.home / "src"
    for folder in (home / ".git", src / "shop/.git", src / "shop/vendor/lib/.git"):
        machine.write(folder / "HEAD", "ref: refs/heads/main\n")
    folders = [home, src, src / "shop", src / "shop/vendor/lib", src / "deleted"]

    assert projects(*folders, home=home) == list(map(str, folders))


@pytest.mark.parametrize(
    "expected",
    [
        {"/gone/shop/src/ui": "/gone/shop", "/gone/shop": "/gone/shop", "/gone/sh": "/gone/sh"},
        {"/Users/ann": "/Users/ann", "/Users/ann/shop": "/Users/ann/shop", "/": "/"},
        {"/gone/shop/.claude/worktrees/fix/src": "/gone/shop", "/gone/a/.worktrees/b": "/gone/a"},
        {"/Users/ann/.codex/worktrees/1/shop": "/Users/ann/.codex/worktrees/1/shop"},
        dict.fromkeys(
            ["/gone/shop", "/gone/worktrees/shop/fix", "/worktrees/1/shop"], "/gone/shop"
        ),
        {name: name for name in ("/gone/a/shop", "/gone/b/shop", "/gone/worktrees/shop/fix")},
        {r"Q:\gone\shop\src": r"Q:\gone\shop", r"Q:\gone\shop": r"Q:\gone\shop"},
        {r"Q:\Users\ann": r"Q:\Users\ann", r"Q:\Users\ann\shop": r"Q:\Users\ann\shop"},
        {"unknown": "unknown", "88c0631f": "88c0631f", "/a" * 9000: "/a" * 9000},
    ],
)
def test_a_folder_that_is_gone_joins_the_outermost_recorded_one(expected):
    assert repositories(expected) == expected


@given(st.lists(st.text("/\\a:.\0\ud800") | st.text()))
def test_any_names_get_a_project(names):
    assert set(repositories(names)) == set(names)


def test_windows_paths_that_differ_in_case_alone_are_one_project():
    folders = [r"c:\src\shop", r"C:\src\Shop", r"C:\SRC\shop\api", "/src/shop", "/src/Shop"]

    assert set(repositories(folders).values()) == {r"C:\src\Shop", "/src/shop", "/src/Shop"}
