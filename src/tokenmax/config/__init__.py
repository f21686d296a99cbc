"""The config file that people commit: ~/.tokenmax/config.toml, or a project's tokenmax.toml.

This module only finds it. What reads it is imported when there is one, so hooks stay fast.
"""

import os
import stat
from pathlib import Path

from tokenmax.system import git

PROJECT_FILE = "tokenmax.toml"
INSTALL_KEYS = ("agents", "tools", "mode", "hooks", "rename-command", "overrides", "levers")
HEAD = {
    "user": "# What `tokenmax install` sets up on each of your machines.\n",
    "project": "# What `tokenmax install --scope project` sets up in each clone.\n",
}


def user_file(home: Path) -> Path:
    return home / ".tokenmax" / "config.toml"


def file_of(scope: str, project: Path, home: Path) -> Path:
    return user_file(home) if scope == "user" else project / PROJECT_FILE


def find_project(cwd: Path, home: Path) -> Path | None:
    """The nearest folder that has a project's file, within this repository and below the home."""
    for folder in (cwd, *cwd.parents):
        if os.path.lexists(folder / PROJECT_FILE) and not _is_a_command(folder / PROJECT_FILE):
            return folder if folder == cwd or _speaks_for_subfolders(folder, home) else None
        if git.is_top(folder):
            break
    return None


def never_trimmed(cwd: Path, home: Path) -> list[str]:
    """The commands whose output stays whole, from both files. A faulty file counts as none."""
    project = find_project(cwd, home)
    commands: list[str] = []
    for path in (user_file(home), *([project / PROJECT_FILE] if project else [])):
        if os.path.exists(path):
            from tokenmax.config.reading import never_trimmed_in

            commands += never_trimmed_in(path)
    return commands


def _is_a_command(path: Path) -> bool:
    """Our command for Gemini CLI has the same name."""
    try:
        if path.parent.name != "commands" or not path.is_file():
            return False
        with path.open("rb") as file:
            return b"\nprompt" in b"\n" + file.read(1000)
    except OSError:
        return False


def _speaks_for_subfolders(folder: Path, home: Path) -> bool:
    """Not the home, nor a folder like /tmp, in which anyone can leave a file."""
    try:
        is_public = folder.stat().st_mode & stat.S_ISVTX
    except OSError:
        return False
    return not is_public and os.path.realpath(folder) != os.path.realpath(home)
