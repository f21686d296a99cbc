"""Which of Codex's settings outrank ours, and when it reads a project's."""

from pathlib import Path

from tokenmax.adapters.codex.trust import folders_from_root, trust_level
from tokenmax.recipes.visibility import View


def settings_above(view: View) -> list[Path]:
    is_below = view.scope == "user" and trust_level(view) == "trusted"
    folders = reversed(folders_from_root(view)) if is_below else ()
    return [Path("/etc/codex/managed_config.toml"), *(up / ".codex/config.toml" for up in folders)]


def obstacles(view: View) -> list[str]:
    if view.scope == "user" or trust_level(view) == "trusted":
        return []
    return ["Codex ignores this project's levers until you trust it. Start `codex` here to do so."]
