"""Trims a command's output: a success's through the PostToolUse event, a failure's in its file."""

import json
import os
import re
import shlex
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

from tokenmax.config import never_trimmed
from tokenmax.hook.policy import excerpt_of
from tokenmax.hook.trimmer import MAX_BYTES
from tokenmax.system import saved

if sys.platform == "darwin":
    import fcntl

# After `exec > build.log` the output goes to a file of the user's, which must stay whole.
_TASK_OUTPUT = re.compile(r"/claude[^/]*/[^/]+/[0-9a-f-]{36}/tasks/\w+\.output$")


def folder_for(transcript: object) -> str:
    """Where Claude Code keeps this session's long outputs: it reads there without asking."""
    if isinstance(transcript, str) and os.path.isabs(transcript) and transcript.endswith(".jsonl"):
        return os.path.join(transcript.removesuffix(".jsonl"), "tool-results")
    return saved.own_folder()


def success_cut(text: str, limit: int = 30_000) -> str:
    """What Claude Code shows by default."""
    return text[:2000] if len(text) > limit else text


def failure_cut(text: str) -> str:
    """The two ends of its start."""
    return f"{text[:5000]}\n{text[:30_000][-5000:]}" if len(text) > 10_000 else text


def answer(raw_event: bytes) -> str:
    """The JSON that replaces the output, or nothing to leave it as it is."""
    event = json.loads(raw_event)
    command, response = event["tool_input"]["command"], event["tool_response"]
    if response.get("isImage"):
        return ""
    folder = folder_for(event.get("transcript_path"))
    never = never_trimmed(Path(event.get("cwd") or Path.cwd()), Path.home())
    trimmed = {}
    for stream in ("stdout", "stderr"):
        text = response.get(stream, "")
        # Of very long output the event holds only the start; Claude Code has saved the whole.
        path = response.get("persistedOutputPath") if stream == "stdout" else None
        if path:
            if os.path.getsize(path) > MAX_BYTES:
                return ""
            text = Path(path).read_bytes().decode(errors="replace")
        own_cut = partial(success_cut, limit=0) if path else success_cut
        if excerpt := excerpt_of(command, text, own_cut, never):
            whole = path or saved.save(folder, text.encode(errors="replace"))
            trimmed[stream] = excerpt.text(whole)
    if not trimmed:
        return ""
    if "stdout" in trimmed:
        # With these, Claude Code would present our text as the first 2 KB of that file.
        response.pop("persistedOutputPath", None)
        response.pop("persistedOutputSize", None)
    output = {"stdout": "", "stderr": "", "interrupted": False, **response, **trimmed}
    return json.dumps(
        {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}}
    )


def trim_in_place(descriptor: int, folder: str, shell_line: str) -> None:
    """For the trap of session.py: trim the file behind `descriptor`, if it is Claude Code's."""
    path = _path_of(descriptor)
    if not _TASK_OUTPUT.search(path) or os.path.getsize(path) > MAX_BYTES:
        return
    with open(path, "r+b") as file:
        output = file.read()
        command, never = _command_in(shell_line), never_trimmed(Path.cwd(), Path.home())
        excerpt = excerpt_of(command, output.decode(errors="replace"), failure_cut, never)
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
        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _command_in(shell_line: str) -> str:
    """The model's command: Claude Code's line ends in `eval COMMAND && pwd ...`."""
    evaluated = [word for before, word in pairwise(shlex.split(shell_line)) if before == "eval"]
    return evaluated[-1] if evaluated else ""
