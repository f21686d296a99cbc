"""What Claude Code's request is made of."""

from typing import Any

from tokenmax.adapters.claude.settings import Settings
from tokenmax.doctor.settings import lookup
from tokenmax.headless.script import Json
from tokenmax.recipes.visibility import View

SHAPING = ("disableBundledSkills", "autoMemoryEnabled", "includeGitInstructions", "effortLevel")
SKILLS = r"The following skills are available[^\n]*\n\n.*?(?=\n\nToday's date|\n</system-reminder>)"
INSTRUCTIONS = r"<system-reminder>\nCodebase and user instructions.*?\n</system-reminder>"


def model(view: View) -> str:
    return Settings("claude", view).named_model() or "default"


def system_and_tools(body: Json) -> tuple[Any, Any]:
    return body.get("system"), body.get("tools")


def lever_values(body: Json) -> dict[str, Any]:
    marks = [block["cache_control"] for block in body["system"] if "cache_control" in block]
    lifetime = marks[-1].get("ttl", "5m") if marks else None
    return {"cache-ttl": lifetime, "effort": lookup(body, "output_config.effort")}
