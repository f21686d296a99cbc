"""A plan as a unified diff: to read on a terminal, or for `git apply` in a pipe."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from tokenmax.cli import output
from tokenmax.config import find_repository
from tokenmax.edits.base import encode
from tokenmax.engine.state.changes import Change, Plan
from tokenmax.system import disk
from tokenmax.system.host import Host

CONTEXT_LINES = 3
NO_FILE = "/dev/null"
STYLES = {"+": "green", "-": "red", "@": "cyan"}


def unified_diff(plan: Plan) -> str:
    """With whole paths, as the agents know the files."""
    return "".join(line for change in plan.changes for line in _with_whole_path(change))


def show_diff(plan: Plan, host: Host | None = None) -> None:
    if not sys.stdout.isatty():
        click.echo(encode(git_patch(plan, host) if host else unified_diff(plan)), nl=False)
        return
    for change in plan.changes:
        lines = list(_with_whole_path(change))
        # A carriage return is shown only where it tells lines apart.
        all_crlf = all(line.endswith("\r\n") for line in lines[2:] if line[0] not in "@\\")
        for number, line in enumerate(lines):
            text = line.removesuffix("\n").removesuffix("\r" if all_crlf else "")
            output.say(text, "bold" if number < 2 else STYLES.get(line[0]), to_copy=True)


def git_patch(plan: Plan, host: Host) -> str:
    """To apply in the project or the home. What git cannot change from there is a comment."""
    folder = disk.resolve(host.cwd if plan.scope == "project" else host.home)
    top = find_repository(folder) or folder
    comments, patch = list[str](), list[str]()
    for change in plan.changes:
        if change.target.is_relative_to(folder) and ".git" not in change.target.parts:
            patch += _with_git_header(change, change.target.relative_to(top))
        else:
            comments.append(f"# This changes too, where the patch cannot reach from {folder}:\n")
            comments += (f"# {line}" for line in _with_whole_path(change))
    return "".join((*comments, *patch))


def _with_whole_path(change: Change) -> Iterator[str]:
    return _lines(change, str(change.paths[0]), str(change.paths[0]))


def _with_git_header(change: Change, path: Path) -> Iterator[str]:
    """By the file's real path: git does not write through links."""
    old, new = (_quoted(f"{side}/{path.as_posix()}") for side in "ab")
    yield f"diff --git {old} {new}\n"
    if change.before is None or change.after is None:
        yield f"{'new' if change.before is None else 'deleted'} file mode 100644\n"
    if change.before or change.after:
        end = "\t" if " " in old else ""
        yield from _lines(change, old + end, new + end)


def _quoted(name: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f]', lambda found: f"\\{ord(found[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'


def _lines(change: Change, old_name: str, new_name: str) -> Iterator[str]:
    import difflib

    yield f"--- {NO_FILE if change.before is None else old_name}\n"
    yield f"+++ {NO_FILE if change.after is None else new_name}\n"
    old, new = (
        re.findall(r"[^\n]*\n|[^\n]+", (data or b"").decode("utf-8", "surrogateescape"))
        for data in (change.before, change.after)
    )
    # difflib is quadratic, so it gets only the lines around the change.
    skip = max(_equal_lines(old, new) - CONTEXT_LINES, 0)
    old, new = old[skip:], new[skip:]
    if (tail := _equal_lines(old[:CONTEXT_LINES:-1], new[:CONTEXT_LINES:-1]) - CONTEXT_LINES) > 0:
        old, new = old[:-tail], new[:-tail]
    for line in list(difflib.unified_diff(old, new, n=CONTEXT_LINES))[2:]:
        if skip and line.startswith("@@"):
            line = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skip), line)
        yield line.removesuffix("\n") + "\n"
        if not line.endswith("\n"):
            yield "\\ No newline at end of file\n"


def _equal_lines(old: Sequence[str], new: Sequence[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(old), len(new)))
