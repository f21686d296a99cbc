"""Under which name Codex looks a project up, to learn whether it is trusted."""

from pathlib import Path

from tokenmax.recipes.visibility import View
from tokenmax.system import git


def entry(projects: object, folders: list[Path], view: View) -> object:
    """Of config.toml's `projects`, for the current folder; `folders` lead down to it."""
    if not isinstance(projects, dict):
        return None
    for folder in (folders[-1], folders[0], git.main_checkout(folders[0])):
        for key in (str(folder), *sorted(projects)):
            if key in projects and _spelling(key, view) == _spelling(str(folder), view):
                return projects[key]
    return None


def _spelling(path: str, view: View) -> bytes:
    """On Windows Codex lower-cases the ASCII letters, and no others."""
    data = path.encode(errors="replace")
    return data.lower() if view.host.is_windows else data
