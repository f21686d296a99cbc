"""What the rtk guard and the rescue hook must know of Gemini CLI."""

import os
import re

from tokenmax.hook.rescue import Cut
from tokenmax.system import saved

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INPUT_KEY = "tool_input"
WITH_REWRITE = {"hookEventName": "BeforeTool"}
PROJECT_VARIABLE = ""
LOGIN_SHELL = False
AFTER_EVENT = "AfterTool"
SAVED_IN = "tmp/*/tool-outputs/session-*"

DEFAULT_CAP, LEAST_CAP = 40_000, 1000
# Our note is added before the cut, so it takes this much from the end that is kept.
_NOTE_ROOM = 700


def cut_of(event: "dict[str, Any]") -> Cut | None:
    """The event has the whole output. The cap will keep its first fifth and its last four."""
    text = event["tool_response"].get("llmContent")
    if not isinstance(text, str) or len(text) <= LEAST_CAP:
        return None
    from pathlib import Path

    from tokenmax.recipes.settings import HOOK_BYTES, settings_of
    from tokenmax.recipes.visibility import View
    from tokenmax.system.host import Host

    # A flag can trust the project, so its cap counts too.
    view = View(Host.current()._replace(cwd=Path(event.get("cwd") or os.getcwd())), "project")
    caps = settings_of("gemini", view, HOOK_BYTES).values("tools", "truncateToolOutputThreshold")
    cap = next((it.value for it in caps if isinstance(it.value, int)), DEFAULT_CAP)
    if not 0 < cap < len(text):
        return None
    above = Path(event.get("transcript_path") or "").parents
    session = re.sub(r"[^\w-]", "_", event.get("session_id", ""))
    own = (up.parent / f"tool-outputs/session-{session}" for up in above if up.name == "chats")
    folder = next(own, saved.own_folder())
    return Cut(text, cap // 5, len(text) - max(0, cap * 4 // 5 - _NOTE_ROOM), str(folder))
