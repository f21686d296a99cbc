"""Which of Claude Code's skills go unused, and which projects it knows."""

from tokenmax.adapters.claude.settings import own_state
from tokenmax.history import openings
from tokenmax.recipes.levers import PLAIN_NAME
from tokenmax.recipes.visibility import View


def unused_skills(view: View) -> list[str]:
    skills = view.settings_path("claude", view.scope).parent.glob("skills/*/SKILL.md")
    names = filter(PLAIN_NAME.fullmatch, (path.parent.name for path in skills))
    return sorted(set(names).difference(used_skills(view)))


def used_skills(view: View) -> list[str]:
    return view.names(own_state(view.host), "skillUsage")


def known_projects(view: View, with_history: bool) -> list[str]:
    recorded = view.names(own_state(view.host), "projects")
    return recorded + openings.projects("claude", view.host) if with_history else recorded
