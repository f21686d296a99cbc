"""A plan as a unified diff: masked, to be read, or whole, for `git apply`."""

import difflib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tokenmax.edits.base import as_text
from tokenmax.engine.check.masks import masked
from tokenmax.engine.plan.changes import Change, Plan
from tokenmax.system import disk, git
from tokenmax.system.host import Host

CONTEXT_LINES = 3
NO_FILE = "/dev/null"
LINE = r"[^\n]*\n|[^\n]+"


def masked_diff(plan: Plan) -> str:
    return "".join(line for change in plan.changes for line in masked_lines(plan, change))


def masked_lines(plan: Plan, change: Change) -> Iterator[str]:
    """With the whole path, as the agent knows the file."""
    name = str(change.paths[0])
    return _lines(change, name, name, list(masked(plan, change)))


def git_patch(plan: Plan, host: Host) -> str:
    """To apply in the project or the home. What git cannot change from there is a comment."""
    folder = disk.resolve(host.cwd if plan.scope == "project" else host.home)
    top = git.top(folder) or folder
    comments, patch = list[str](), list[str]()
    for change in plan.changes:
        if change.target.is_relative_to(folder) and ".git" not in change.target.parts:
            patch += _with_git_header(change, change.target.relative_to(top))
        else:
            comments.append(f"# This changes too, where the patch cannot reach from {folder}:\n")
            comments += (f"# {line}" for line in masked_lines(plan, change))
    return "".join((*comments, *patch))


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


def _lines(
    change: Change, old_name: str, new_name: str, shown: Sequence[str] = ()
) -> Iterator[str]:
    """`shown` are two texts whose lines are printed in place of the file's old and new ones."""
    yield f"--- {NO_FILE if change.before is None else old_name}\n"
    yield f"+++ {NO_FILE if change.after is None else new_name}\n"
    old, new = (re.findall(LINE, as_text(it)) for it in (change.before, change.after))
    # difflib is quadratic, so it gets only the lines around the change.
    skip = max(_equal_lines(old, new) - CONTEXT_LINES, 0)
    old, new = old[skip:], new[skip:]
    if (tail := _equal_lines(old[:CONTEXT_LINES:-1], new[:CONTEXT_LINES:-1]) - CONTEXT_LINES) > 0:
        old, new = old[:-tail], new[:-tail]
    hunks = difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT_LINES)
    if shown:
        old, new = (re.findall(LINE, text)[skip:] for text in shown)
    for hunk in hunks:
        (_, old_top, _, new_top, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        yield f"@@ -{_range(old_top, old_end, skip)} +{_range(new_top, new_end, skip)} @@\n"
        for tag, old_start, old_end, new_start, new_end in hunk:
            lines = [(" " if tag == "equal" else "-") + it for it in old[old_start:old_end]]
            lines += ["+" + it for it in new[new_start:new_end] if tag != "equal"]
            for line in lines:
                yield line.removesuffix("\n") + "\n"
                if not line.endswith("\n"):
                    yield "\\ No newline at end of file\n"


def _range(start: int, end: int, skipped: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"


def _equal_lines(old: Sequence[str], new: Sequence[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(old), len(new)))
