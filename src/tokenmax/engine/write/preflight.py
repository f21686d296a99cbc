"""Finds, before the first write, every reason why a plan could not be carried out safely."""

import os
import stat
import sys
from pathlib import Path

from tokenmax.edits.base import MAX_BYTES, Unsafe
from tokenmax.engine.state.changes import Change, Plan, Problem
from tokenmax.system import disk
from tokenmax.system.host import Host

PLATFORMS = ("linux", "darwin", "win32")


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
