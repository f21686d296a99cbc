"""What Claude Code's recipe cannot say."""

from tokenmax.agents.roots import config_root
from tokenmax.agents.visibility import View


def hidden_reasons(view: View) -> list[str]:
    project = view.host.cwd / ".claude"
    user_settings = config_root("claude", view.host) / "settings.json"
    if not view.json(view.part_path("claude", view.scope, "rtk hook"), "hooks"):
        return []
    # The first file that sets it decides.
    for path in (project / "settings.local.json", project / "settings.json", user_settings):
        if (disabled := view.json(path, "disableAllHooks")) is not None:
            message = f"{path} sets disableAllHooks, so Claude Code runs no hook."
            return [message] if disabled else []
    return []


def objection(part_id: str, view: View) -> str | None:
    return None
