"""The rules of our mod, templates/mod/register.js, as far as a replay needs them."""

import re
from functools import cache

from tokenmax.adapters.claude.settings import generation
from tokenmax.history.events import Pinging

PRUNE_NOTICE = "<command-args>tokenmax: the cache has expired"
COUNTDOWN = "total_tokens_reminder"
SHORT_CHARACTERS, ONE_READ_CHARACTERS = 600, 60_000
STUB_CHARACTERS = 300  # Most of it is a path.
KEPT_TOOLS = re.compile(
    "Agent|Workflow|Skill|ToolSearch|AskUserQuestion|(Get|Mcp)?Task.*|Todo.*|.*PlanMode|.*Goal|"
    "Send.*|.*Messages?|ReadNotifications|ReportFindings"
)
KEPT_FILES = re.compile(r"[/\\](plans[/\\][^/\\]+|skills[/\\].+)\.md$")


@cache
def _takes_pings(model: str) -> bool:
    return bool(re.search(r"claude-[a-z]+-\d", model)) and generation(model) >= (4, 6)


PINGING = Pinging(
    every=lambda lifetime: 3300 if lifetime > 300 else 270,
    takes=_takes_pings,
    least_context=20_000,
    while_running=12,
    longest_command=600,
)


@cache
def is_kept(tool: str) -> bool:
    return bool(KEPT_TOOLS.fullmatch(tool))


def is_kept_file(path: str) -> bool:
    return path.endswith(".md") and bool(KEPT_FILES.search(path[-1000:]))


def bulk(tool: str, characters: int) -> int:
    """What a stub takes off a call's input or result."""
    fits_one_read = characters <= ONE_READ_CHARACTERS or tool == "Read"
    return characters - STUB_CHARACTERS if characters > SHORT_CHARACTERS and fits_one_read else 0
