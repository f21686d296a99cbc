"""What the rtk guard and the rescue hook must know of Gemini CLI."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenmax.hook import ANY_COMMAND, saved
from tokenmax.hook.rescue import Cut

INPUT_KEY = "tool_input"
SYSTEM_ROOTS = ["/etc/gemini-cli", "/Library/Application Support/GeminiCli"]
LOGIN_SHELL = False
AFTER_EVENT = "AfterTool"

DEFAULT_CAP, LEAST_CAP = 40_000, 1000
# Our note is added before the cut, so it takes this much from the end that is kept.
_NOTE_ROOM = 700


def rules(root: Path) -> Iterator[str]:
    for path in (*root.glob("policies/*.toml"), *root.glob("extensions/*/policies/*.toml")):
        yield path.read_text("utf-8", "replace")
    for path in (*root.glob("settings.json"), *root.glob("system-defaults.json")):
        settings = path.read_text("utf-8", "replace")
        yield from re.findall(r"(?:run_shell_command|ShellTool)\([^)]*", settings)
        if "olicyPaths" in settings:  # its rules are kept somewhere else
            yield ANY_COMMAND


def cut_of(event: dict[str, Any]) -> Cut | None:
    """The event has the whole output. The cap will keep its first fifth and its last four."""
    text = event["tool_response"].get("llmContent")
    if not isinstance(text, str) or len(text) <= LEAST_CAP:
        return None
    cap = _cap(event.get("cwd") or os.getcwd())
    if not 0 < cap < len(text):
        return None
    above = Path(event.get("transcript_path") or "").parents
    session = re.sub(r"[^\w-]", "_", event.get("session_id", ""))
    own = (up.parent / f"tool-outputs/session-{session}" for up in above if up.name == "chats")
    folder = next(own, saved.own_folder())
    return Cut(text, cap // 5, len(text) - max(0, cap * 4 // 5 - _NOTE_ROOM), str(folder))


def _cap(cwd: str) -> int:
    from tokenmax.recipes.roots import config_root
    from tokenmax.recipes.visibility import View
    from tokenmax.system.host import Host

    view = View(Host.current(), "user")
    for root in (Path(cwd, ".gemini"), config_root("gemini", view.host)):
        cap = view.json(root / "settings.json", "tools", "truncateToolOutputThreshold")
        if isinstance(cap, int):
            return cap
    return DEFAULT_CAP
