"""What the rtk guard and the rescue hook must know of Codex."""

import json
import os
import re

from tokenmax.hook import THRESHOLD
from tokenmax.hook.rescue import Cut
from tokenmax.system import saved

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INPUT_KEY = "updatedInput"
# It takes no rewrite without this approval.
WITH_REWRITE = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
PROJECT_VARIABLE = ""
LOGIN_SHELL = True
AFTER_EVENT = "PostToolUse"

_HEADER = r"\AWarning: truncated output.*\n(?:Total output lines.*\n)?\n?"
_CUT = r"…\d+ (?:tokens|chars) truncated…"
# Of an output of over 64 KiB, the rollout too has only the two ends.
_NOT_KEPT = "... command output truncated for persistence ..."
_RECENT_BYTES = 4 * 2**20


def cut_of(event: "dict[str, Any]") -> Cut | None:
    """The event has the output as the cap left it, and the rollout has more."""
    whole = _recorded_output(event.get("transcript_path"), event["tool_use_id"])
    if whole in ("", event["tool_response"]):
        return None
    shown = re.sub(_HEADER, "", event["tool_response"])
    is_cut = bool(re.search(_CUT, shown))
    # Of a slow command the event has the last piece alone. The cap may have cut an earlier one.
    if whole == shown or not (is_cut or len(whole) - len(shown) > THRESHOLD):
        return None
    start, end = _in_common(whole, shown), len(whole) - _in_common(whole[::-1], shown[::-1])
    return Cut(whole, start, max(start, end), saved.own_folder(), is_cut, whole.find(_NOT_KEPT))


def _in_common(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (these are no paths)


def _recorded_output(rollout: str | None, call: str) -> str:
    if not rollout:
        return ""
    with open(rollout, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _RECENT_BYTES))
        recent = file.read()
    name, end = f'"{call}"'.encode(), len(recent)
    while (found := recent.rfind(name, 0, end)) >= 0:
        end = recent.rfind(b"\n", 0, found) + 1
        line = recent[end:].partition(b"\n")[0]
        if b'"aggregated_output"' in line:
            item = json.loads(line)["payload"].get("item", {})
            if item.get("id") == call:
                return str(item["aggregated_output"] or "")
    return ""
