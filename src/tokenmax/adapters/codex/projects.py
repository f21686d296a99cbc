"""Under which name Codex looks a project up, to learn whether it is trusted."""

import os
from pathlib import Path

from tokenmax.recipes.visibility import View


def entry(projects: object, folders: list[Path], view: View) -> object:
    """Of config.toml's `projects`, for the current folder; `folders` lead down to it."""
    if not isinstance(projects, dict):
        return None
    for folder in (folders[-1], folders[0], main_checkout(folders[0], view)):
        for key in (str(folder), *sorted(projects)):
            if key in projects and _spelling(key, view) == _spelling(str(folder), view):
                return projects[key]
    return None


def main_checkout(root: Path, view: View) -> Path:
    """A git worktree has the trust and the hooks of the checkout that it was added to."""
    git_folder = _pointer(root / ".git", view)
    is_worktree = git_folder and git_folder.parent.name == "worktrees"
    if git_folder and is_worktree and _pointer(git_folder / "gitdir", view) == root / ".git":
        common = git_folder.parent.parent
        return common.parent if common.name == ".git" else root
    return root


def _pointer(file: Path, view: View) -> Path | None:
    name = (view.read(file) or b"").decode(errors="replace").removeprefix("gitdir:").strip()
    return Path(os.path.realpath(file.parent / name)) if name.isprintable() and name else None


def _spelling(path: str, view: View) -> bytes:
    """On Windows Codex lower-cases the ASCII letters, and no others."""
    data = path.encode(errors="replace")
    return data.lower() if view.host.is_windows else data
