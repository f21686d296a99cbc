"""Which of Claude Code's skills go unused, and which projects and release its records name."""

import time

from tokenmax.adapters.claude.line import place
from tokenmax.adapters.claude.settings import own_state
from tokenmax.history import openings
from tokenmax.recipes.levers import PLAIN_NAME
from tokenmax.recipes.visibility import View

status_line = place.content


def unused_skills(view: View) -> list[str]:
    skills = view.settings_path("claude", view.scope).parent.glob("skills/*/SKILL.md")
    names = filter(PLAIN_NAME.fullmatch, (path.parent.name for path in skills))
    return sorted(set(names).difference(used_skills(view)))


def used_skills(view: View) -> list[str]:
    return view.names(own_state(view.host), "skillUsage")


def known_projects(view: View, with_history: bool) -> list[str]:
    recorded = view.names(own_state(view.host), "projects")
    return recorded + openings.projects("claude", view.host) if with_history else recorded


def recorded_release(view: View) -> str | None:
    return openings.newest_release("claude", view.host, "version")


def other_releases(view: View) -> dict[str, str]:
    """By the date in the transcript, since a copy of an old one is a new file."""
    since = time.strftime("%Y-%m-%d", time.gmtime(time.time() - openings.RECENT_SECONDS))
    last = openings.recent("claude", view.host)[:1]
    is_recent = any(next(openings.first_texts(it, "timestamp")) >= since for it in last)
    release = recorded_release(view) if is_recent else None
    return {"your last conversation": release} if release else {}
