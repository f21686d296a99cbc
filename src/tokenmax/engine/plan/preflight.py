"""Finds, before the first write, every reason why a plan could not be carried out safely."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from tokenmax.edits.base import MAX_BYTES, Unsafe
from tokenmax.engine.plan.changes import Change, Plan, Problem
from tokenmax.system import disk, git
from tokenmax.system.host import Host

PLATFORMS = ("linux", "darwin", "win32")
MOST_LINKS = 100  # systems give up sooner
NEVER_OURS = r"/\.(\w*(rc|profile|env|login)|gitconfig|(git|ssh)/.*)$"


def problems(plan: Plan, host: Host) -> list[Problem]:
    if plan.is_empty:
        return []
    found = []
    if host.platform not in PLATFORMS:
        hint = "Use Linux, macOS or Windows, or paste what `tokenmax diff` prints by hand."
        found.append(Problem(f"tokenmax does not support {host.platform}.", hint))
    if refusal := _folder_refusal(disk.resolve(host.state_dir) / "current.json"):
        found.append(Problem.in_file(host.state_dir, refusal))
    for change in plan.changes:
        if refusal := _file_refusal(change) or _folder_refusal(change.target):
            found.append(Problem.in_file(change.paths[0], refusal))
    return found


def _file_refusal(change: Change) -> Unsafe | None:
    if len(change.after or b"") > MAX_BYTES:
        return disk.too_large()
    if change.before is None or not change.target.exists():
        return None
    status = change.target.stat()
    if status.st_nlink > 1:
        return Unsafe(
            "a hard link, which replacing the file safely would cut",
            "Make it a symbolic link instead, then retry.",
        )
    # By its mode as well: root may write anything, but read-only still means "leave this".
    if not status.st_mode & stat.S_IWUSR or not os.access(change.target, os.W_OK):
        return Unsafe(
            "the file is read-only",
            f"Make {change.target} writable, or paste what `tokenmax diff` prints by hand.",
        )
    if sys.platform != "win32" and os.geteuid() not in (0, status.st_uid):
        return Unsafe(
            "it belongs to another user, and replacing it would change its owner",
            "Run tokenmax as the file's owner.",
        )
    return None


def _folder_refusal(target: Path) -> Unsafe | None:
    folder = (disk.missing_folders(target) or [target])[0].parent
    if not folder.is_dir():
        return Unsafe(f"{folder} is not a folder", "Move it aside, then retry.")
    if not os.access(folder, os.W_OK | os.X_OK):
        return Unsafe(f"the folder {folder} is read-only", "Make it writable, then retry.")
    return None


def escape(path: Path, project: Path) -> Problem | None:
    """A repository is a stranger: no link that it tracks leads a write out of it, or into .git."""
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
    return None if git.top(disk.resolve(project)) else _stray(path, disk.resolve(project))


def _stray(path: Path, project: Path) -> Problem | None:
    """Nothing says who made an archive's link, but no user points one at a shell profile."""
    target = disk.resolve(path)
    if not re.search(NEVER_OURS, target.as_posix()) or target.is_relative_to(project):
        return None
    return Problem(
        f"{path} is a link out of the project, to {target}, which another program reads.",
        "Remove the link, or point it at a file of its own.",
        path,
    )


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
