"""A repository is a stranger: the links that it tracks lead no write out of it, or into `.git`."""

import os
from collections.abc import Iterator
from pathlib import Path

from tokenmax.engine.state.changes import Problem
from tokenmax.system import disk, git

MOST_LINKS = 100  # systems give up sooner


def escape(path: Path, project: Path) -> Problem | None:
    """Why this file of a project must not be written. A link that the user made is their wish."""
    if disk.resolve(path) == path:
        return None
    # A recorded project may itself have been replaced by a link.
    above = next(it for it in (project, *project.parents) if disk.resolve(it) == it or not it.name)
    for top in filter(None, dict.fromkeys((git.top(disk.resolve(project)), git.top(above)))):
        for link in _links_to(path, set()) if _beyond(top, path) else ():
            where = not _beyond(top, link.parent) and _beyond(top, link)
            if where and (tracked := git.is_tracked(link)) is not False:
                whose = "git tracks it" if tracked else "git cannot say whether you made it"
                return Problem(
                    f"{link} is a link {where}, to {disk.resolve(link)}, and {whose}.",
                    "A repository's own link may not send a write there. Remove the link, or, if "
                    "you made it, take it out of git with `git rm --cached`."
                    if tracked
                    else "Remove the link, or see that `git status` works there, then retry.",
                    link,
                )
    return None


def _beyond(top: Path, path: Path) -> str | None:
    target = disk.resolve(path)
    if not target.is_relative_to(top):
        return "out of the repository"
    # In any letter case, for macOS and Windows; at any depth, for submodules.
    is_gits = ".git" in map(str.lower, target.relative_to(top).parts)
    return "into .git" if is_gits or target.is_relative_to(git.common_dir(top) or "") else None


def _links_to(path: Path, seen: set[Path]) -> Iterator[Path]:
    """Every link that the system follows on the way, each by its real folder."""
    for step in (*reversed(path.parents), path):
        link = disk.resolve(step.parent) / step.name
        if link not in seen and len(seen) < MOST_LINKS and os.path.islink(link):
            seen.add(link)
            yield link
            yield from _links_to(link.parent / os.readlink(link), seen)
