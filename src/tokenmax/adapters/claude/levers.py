"""Which of Claude Code's settings outrank ours, and which skills go unused."""

from functools import cache
from pathlib import Path

from tokenmax.history import openings
from tokenmax.recipes.levers import PLAIN_NAME
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host

MANAGED_FOLDERS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}


def settings_above(view: View) -> list[Path]:
    return _files(MANAGED_FOLDERS.get(view.host.platform, "/etc/claude-code"), view.host.cwd)


@cache
def _files(managed_folder: str, cwd: Path) -> list[Path]:
    managed, project = Path(managed_folder), cwd / ".claude"
    return [
        *sorted(managed.glob("managed-settings.d/*.json"), reverse=True),
        managed / "managed-settings.json",
        project / "settings.local.json",
        project / "settings.json",
    ]


def own_state(host: Host) -> Path:
    folder = config_root("claude", host) if host.env.get("CLAUDE_CONFIG_DIR") else host.home
    return folder / ".claude.json"


def unused_skills(view: View) -> list[str]:
    skills = view.settings_path("claude", view.scope).parent.glob("skills/*/SKILL.md")
    names = filter(PLAIN_NAME.fullmatch, (path.parent.name for path in skills))
    return sorted(set(names).difference(used_skills(view)))


def used_skills(view: View) -> list[str]:
    return view.names(own_state(view.host), "skillUsage")


def known_projects(view: View, with_history: bool) -> list[str]:
    recorded = view.names(own_state(view.host), "projects")
    return recorded + openings.projects("claude", view.host) if with_history else recorded
