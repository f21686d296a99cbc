"""A project is a repository, whichever of its folders or worktrees the agent was in."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from tokenmax.system import git

LONGEST_PATH = 4096
# A root or a home, of any machine. Dotfiles may make it a repository, but it holds many projects.
ABOVE_PROJECTS = re.compile(r"(\w:|/mnt/\w)?(/|/root|/tmp|/(home|Users)(/[^/]+)?)")
# Where tools put a repository's worktrees: REPOSITORY/.worktrees/NAME or /.TOOL/worktrees/NAME.
INNER_WORKTREE = re.compile(r"[/\\]\.([^/\\]+[/\\])?worktrees[/\\].*")
GIT_LINK = re.compile(r"gitdir: (.+?)(?:[/\\]\.(?:git|bare))?[/\\]worktrees[/\\][^/\\]+")


def repositories(folders: Iterable[str], home: Path | None = None) -> dict[str, str]:
    """The project of each recorded folder. Give them all at once, for they explain each other.

    Where the disk shows no repository, as for a folder that is gone or was on another machine,
    it is the outermost recorded folder around it. A name that is no absolute path stays as it is.
    """
    paths = {name: _pure(name) for name in folders}
    # One spelling for each folder: editors and shells on Windows differ in the case of a path.
    recorded = {path: str(path) for _, path in sorted(paths.items(), reverse=True)}
    root_at = cache(_repository_at)

    def is_above_projects(path: PurePath) -> bool:
        return path == home or bool(ABOVE_PROJECTS.fullmatch(path.as_posix()))

    def project(name: str, path: PurePath) -> str:
        if len(name) > LONGEST_PATH or not path.is_absolute():
            return name
        around = [up for up in (path, *path.parents) if up == path or not is_above_projects(up)]
        if root := next(filter(None, map(root_at, around)), None):
            return root
        if (outer := _pure(INNER_WORKTREE.sub("", name))) != path and outer in around:
            return project(str(outer), outer)
        # A plain folder that outlasted one inside it, such as ~/src, only held that project.
        is_gone = not os.path.isdir(path)
        alike = (up for up in around[::-1] if up in recorded and os.path.isdir(up) != is_gone)
        return recorded.get(next(alike, path), str(path))

    found = {name: project(name, path) for name, path in paths.items()}
    return _with_worktrees_joined(found)


def _with_worktrees_joined(found: dict[str, str]) -> dict[str, str]:
    """A deleted worktree, such as ~/worktrees/shop/fix, joins the one project that it names."""
    below: dict[str, tuple[str, ...]] = {}
    named: dict[str, list[str]] = defaultdict(list)
    for project in set(found.values()):
        path = _pure(project)
        if "worktrees" in path.parts and not os.path.isdir(project):
            below[project] = path.parts[path.parts.index("worktrees") + 1 :]
        else:
            named[path.name].append(project)
    owners = {
        worktree: next((named[part][0] for part in parts if len(named[part]) == 1), worktree)
        for worktree, parts in below.items()
    }
    return {name: owners.get(project, project) for name, project in found.items()}


def _pure(name: str) -> PurePath:
    return PureWindowsPath(name) if re.match(r"\w:[/\\]|\\\\", name) else PurePosixPath(name)


def _repository_at(folder: PurePath) -> str | None:
    if not (os.path.isabs(folder) and git.is_top(folder)):
        return None
    # Not asked of git: there may be hundreds, and it knows nothing of one that it has pruned.
    if os.path.isfile(marker := os.path.join(folder, ".git")):
        with suppress(OSError, ValueError), open(marker, encoding="utf-8") as file:
            if link := GIT_LINK.fullmatch(file.readline(LONGEST_PATH).strip()):
                return os.path.realpath(os.path.join(folder, link[1]))
    return os.path.realpath(folder)
