"""When Gemini CLI reads a project's levers, and which projects it knows."""

from tokenmax.adapters.gemini.install import hidden_reasons
from tokenmax.history import openings
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.visibility import View

obstacles = hidden_reasons


def known_projects(view: View, with_history: bool) -> list[str]:
    root = config_root("gemini", view.host)
    recorded = view.names(root / "projects.json", "projects")
    recorded += view.names(root / "trustedFolders.json")
    return recorded + openings.projects("gemini", view.host) if with_history else recorded
