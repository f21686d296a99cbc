"""A folder to use as PATH, whose wrappers log each call and pass streams and exit codes through.

It shapes what a command name finds. It is no sandbox: a program's full path still works.
"""

import shlex
import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

LOG_NAME = "tool_invocations.jsonl"
# The shell's codes for a command that it cannot start.
CANNOT_START = (126, 127)
_WRAPPER = Path(__file__).with_name("wrapper_main.py")


class Invocation(msgspec.Struct, frozen=True):
    """One line of tool_invocations.jsonl."""

    tool: str
    args: list[str]
    exit_code: int
    started_at: str
    seconds: float
    blocked: bool
    format: int = 1


def build_path(
    folder: Path,
    log: Path,
    *,
    logged: Mapping[str, Path],
    plain: Mapping[str, Path] | None = None,
    blocked: Collection[str] = (),
) -> None:
    """Fill `folder` with commands; both mappings go from a name to the real program.

    Calls of `logged` and `blocked` names are appended to `log`; a blocked one exits 127.
    `plain` programs run unlogged, at full speed. `blocked` outranks `logged`, then `plain`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    log.touch()
    wrapper = [sys.executable, "-I", "-S", str(_WRAPPER), str(log.absolute())]
    commands = {name: [str(program)] for name, program in (plain or {}).items()}
    commands |= {name: [*wrapper, name, str(program)] for name, program in logged.items()}
    commands |= {name: [*wrapper, name, ""] for name in blocked}
    for name, argv in commands.items():
        write_command(folder, name, argv)


def write_command(folder: Path, name: str, argv: Sequence[str]) -> None:
    """A script, not a link: a virtual environment's python finds its home from its own path."""
    folder.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        (folder / f"{name}.cmd").write_text(f"@{subprocess.list2cmdline(argv)} %*\n", "utf-8")
    # Windows gets this one too, for Git Bash.
    script = f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n'
    (folder / name).write_bytes(script.encode("utf-8", "surrogateescape"))
    (folder / name).chmod(0o755)


def read_log(log: Path) -> list[Invocation]:
    """The calls in the order in which they ended, less any line that a kill cut short."""
    calls = []
    for line in log.read_bytes().splitlines() if log.is_file() else ():
        with suppress(msgspec.DecodeError):
            calls.append(msgspec.json.decode(line, type=Invocation))
    return calls


def why_invalid(calls: Sequence[Invocation], required: Collection[str] = ()) -> list[str]:
    """The reasons for which a run with these calls is kept, but not aggregated."""
    unused = set(required) - {call.tool for call in calls if not call.blocked}
    blocked = {call.tool for call in calls if call.blocked}
    return [
        *(f"required tool {tool} was not used" for tool in sorted(unused)),
        *(f"blocked tool {tool} was called" for tool in sorted(blocked)),
    ]
