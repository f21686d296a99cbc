"""`tokenmax hook trim`: Claude Code's PostToolUse event, which only successful commands raise."""

import json
import os
from pathlib import Path

from tokenmax.adapters.claude.outputs import folder_for
from tokenmax.config import never_trimmed
from tokenmax.hook.policy import excerpt_of
from tokenmax.hook.trimmer import MAX_BYTES
from tokenmax.system import saved


def own_cut(text: str) -> str:
    """What Claude Code shows by default."""
    return _preview(text) if len(text) > 30_000 else text


def _preview(text: str) -> str:
    return text[:2000]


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
            with open(path, "rb") as file:
                text = file.read().decode(errors="replace")
        if excerpt := excerpt_of(command, text, _preview if path else own_cut, never):
            trimmed[stream] = excerpt.text(
                path or saved.save(folder, text.encode(errors="replace"))
            )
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
