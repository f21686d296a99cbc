"""The command lines of our hooks: how they are written, known again, and checked.

People sync their settings, so a line names no path of this machine unless nothing else would work.
"""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from tokenmax.system.host import Host

# Below the home. uv, pipx and our script all put tokenmax there, and an agent's PATH may lack it.
USUAL_FOLDER = ".local/bin"
SEARCH = f'PATH="$HOME/{USUAL_FOLDER}:$PATH" '
# A tokenmax that is gone must neither show an error on every call nor block one.
QUIET = " 2>/dev/null || true"
# Windows PowerShell has no `||`. This suits bash too, should Git for Windows come later.
QUIET_IN_POWERSHELL = "; exit 0"

_WORD = r"""(?:[\w@%+:,./\\~-]|'[^']*'|"[^"`]*")+"""
_LINE = re.compile(
    rf"(?P<search>{re.escape(SEARCH)})?(?:\. )?(?P<program>{_WORD})(?P<module> -P -m tokenmax)?"
    rf" (?P<words>hook [\w ]+?)(?P<end>{re.escape(QUIET)}|{re.escape(QUIET_IN_POWERSHELL)})?"
)


class Form(NamedTuple):
    """What stands around the words `hook NAME`."""

    start: str = f"{SEARCH}tokenmax"
    end: str = QUIET

    def line(self, plain: str) -> str:
        """`plain` is a recipe's `tokenmax hook NAME`."""
        return f"{self.start}{plain.removeprefix('tokenmax')}{self.end}"


PORTABLE = Form()


def form_for(host: Host) -> Form:
    found = _search(host)
    # An environment that is active in this terminal will not be in the agent's.
    is_usual = found and found.parent != Path(sys.executable).parent and _is_runnable(found)
    if not host.is_windows or _has_git_bash(host):
        return PORTABLE if is_usual else Form(_own_command())
    if found and is_usual:
        in_home = found.parent == host.home / USUAL_FOLDER
        return Form(f"~/{USUAL_FOLDER}/tokenmax" if in_home else "tokenmax", QUIET_IN_POWERSHELL)
    command = _own_command()
    return Form(f". {command}" if command.startswith("'") else command, QUIET_IN_POWERSHELL)


def plain_form(line: str) -> str | None:
    """`tokenmax hook NAME`, for a line that any release has written on any machine."""
    found = parse_line(line)
    return f"tokenmax {found['words']}" if found and found["end"] else None


def cannot_start(line: str, host: Host) -> str | None:
    """The program that a line of ours names and this machine lacks."""
    if not (found := parse_line(line)):
        return None
    name = re.sub(r"""'([^']*)'|"([^"]*)\"""", r"\1\2", found["program"])
    name = re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/)", lambda _: host.home.as_posix(), name)
    if "$" in name:
        return None
    if "/" in name or "\\" in name:
        path = next(filter(Path.exists, (Path(name), Path(f"{name}.exe"))), None)
    else:
        path = _search(host) if found["search"] else host.which(name)
    return None if path and _is_runnable(path) else name


def parse_line(line: str) -> re.Match[str] | None:
    found = _LINE.fullmatch(line)
    names_us = found and (found["module"] or re.search(r"\btokenmax[^/\\]*$", found["program"]))
    return found if names_us else None


def _search(host: Host) -> Path | None:
    """What the portable line would start."""
    folders = [str(host.home / USUAL_FOLDER), host.env.get("PATH", "")]
    return host._replace(env={**host.env, "PATH": os.pathsep.join(folders)}).which("tokenmax")


def _is_runnable(program: Path) -> bool:
    """Not the Node program of the same name, nor a script whose Python has been removed."""
    try:
        with program.open("rb") as file:
            found = re.match(rb"#! ?(/\S+)(.*)", file.readline(1000))
    except OSError:
        return False
    has_interpreter = not found or (os.path.exists(found[1]) and found[2].strip() != b"node")
    is_nodes = "node_modules" in os.path.realpath(program)
    return os.access(program, os.X_OK) and has_interpreter and not is_nodes


def _has_git_bash(host: Host) -> bool:
    """Without it, an agent on Windows runs its hooks in PowerShell."""
    git = host.which("git")
    folders = git.parents[1:3] if git else ()
    is_named = any(name.endswith("_GIT_BASH_PATH") for name in host.env)
    return is_named or any((folder / "bin/bash.exe").is_file() for folder in folders)


def _own_command() -> str:
    """This program by its full path, as a shell reads it."""
    python = Path(sys.executable)
    for script in (python.with_name("tokenmax"), python.with_name("tokenmax.exe")):
        if script.is_file():
            return shlex.quote(script.as_posix())
    # -P keeps a project's own modules from standing in for ours.
    return f"{shlex.quote(python.as_posix())} -P -m tokenmax"
