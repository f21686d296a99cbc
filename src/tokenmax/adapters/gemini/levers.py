"""Which of Gemini CLI's settings outrank ours, and when it reads them."""

from pathlib import Path

from tokenmax.adapters.gemini.install import hidden_reasons
from tokenmax.adapters.gemini.trust import trust
from tokenmax.history import openings
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.visibility import View

SYSTEM_FOLDERS = {
    "darwin": "/Library/Application Support/GeminiCli",
    "win32": "C:/ProgramData/gemini-cli",
}


def settings_above(view: View) -> list[Path]:
    usual = Path(SYSTEM_FOLDERS.get(view.host.platform, "/etc/gemini-cli"), "settings.json")
    system = Path(view.host.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or usual)
    return [system, view.settings_path("gemini", "project")] if trust(view) else [system]


def obstacles(view: View) -> list[str]:
    return hidden_reasons(view)


def known_projects(view: View, with_history: bool) -> list[str]:
    root = config_root("gemini", view.host)
    recorded = view.names(root / "projects.json", "projects")
    recorded += view.names(root / "trustedFolders.json")
    return recorded + openings.projects("gemini", view.host) if with_history else recorded
