"""When Codex reads a project's levers, and which projects and releases its records name."""

import re

from tokenmax.adapters.codex.trust import trust_level, user_config
from tokenmax.history import openings
from tokenmax.recipes.visibility import View

# What to do in place of another agent's lever.
INSTEAD = {
    "status-line": "Codex has its own: type /statusline there, and choose context-used, "
    "five-hour-limit, weekly-limit and estimated-thread-cost."
}


def obstacles(view: View) -> list[str]:
    if view.scope == "user" or trust_level(view) == "trusted":
        return []
    return ["Codex ignores this project's levers until you trust it. Start `codex` here to do so."]


def known_projects(view: View, with_history: bool) -> list[str]:
    recorded = view.names(user_config(view), "projects")
    return recorded + openings.projects("codex", view.host) if with_history else recorded


def recorded_release(view: View) -> str | None:
    return openings.newest_release("codex", view.host, "payload", "cli_version")


def other_releases(view: View) -> dict[str, str]:
    """Editors and the desktop app bring a Codex of their own. The one on PATH is asked itself."""
    found: dict[str, str] = {}
    for transcript in openings.recent("codex", view.host):
        program, release = openings.first_texts(transcript, "originator", "cli_version")
        # A build from source calls itself 0.0.0.
        is_release = release != "0.0.0" and re.fullmatch(r"\d+\.\d+[\w.+-]{0,40}", release)
        if is_release and not re.fullmatch(r"codex[-_](tui|exec|cli_rs)|", program):
            found.setdefault(program[:40], release)
    return found
