"""What the trap of `session.py` runs when a command has failed."""

import os
import re
import shlex
import sys
from itertools import pairwise
from pathlib import Path

from tokenmax.config import never_trimmed
from tokenmax.hook.policy import excerpt_of
from tokenmax.hook.trimmer import MAX_BYTES
from tokenmax.system import saved

# After `exec > build.log` the output goes to a file of the user's, which must stay whole.
_TASK_OUTPUT = re.compile(r"/claude[^/]*/[^/]+/[0-9a-f-]{36}/tasks/\w+\.output$")


def own_cut(text: str) -> str:
    """What Claude Code shows of a failure: the two ends of its start."""
    return f"{text[:5000]}\n{text[:30_000][-5000:]}" if len(text) > 10_000 else text


def trim_in_place(descriptor: int, folder: str, shell_line: str) -> None:
    """Trim the file behind `descriptor`, if it is where Claude Code collects the output."""
    path = _path_of(descriptor)
    if not _TASK_OUTPUT.search(path) or os.path.getsize(path) > MAX_BYTES:
        return
    with open(path, "r+b") as file:
        output = file.read()
        command, never = _command_in(shell_line), never_trimmed(Path.cwd(), Path.home())
        excerpt = excerpt_of(command, output.decode(errors="replace"), own_cut, never)
        if not excerpt:
            return
        short = excerpt.text(saved.save(folder, output)).encode(errors="replace") + b"\n"
        # A program that the command left running may have written more in the meantime.
        if os.fstat(descriptor).st_size == len(output) > len(short):
            file.seek(0)
            file.write(short)
            file.truncate()


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _command_in(shell_line: str) -> str:
    """The model's command: Claude Code's line ends in `eval COMMAND && pwd ...`."""
    evaluated = [word for before, word in pairwise(shlex.split(shell_line)) if before == "eval"]
    return evaluated[-1] if evaluated else ""
