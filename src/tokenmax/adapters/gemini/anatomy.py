"""What Gemini CLI's request is made of."""

from typing import Any

from tokenmax.adapters.gemini.headless import DEFAULT_MODEL
from tokenmax.doctor.settings import lookup
from tokenmax.headless.script import Json
from tokenmax.recipes.settings import settings_of
from tokenmax.recipes.visibility import View

SHAPING = ("skills.enabled", "experimental.enableAgents", "general.plan.enabled")
SKILLS = r"# Available Agent Skills.*?</available_skills>"
INSTRUCTIONS = r"<loaded_context>\n.*?</loaded_context>"


def model(view: View) -> str:
    """Never an alias, for which a router would make requests of its own."""
    named = settings_of("gemini", view).model()
    return named if named.startswith("gemini-") else DEFAULT_MODEL


def system_and_tools(body: Json) -> tuple[Any, Any]:
    return body.get("systemInstruction"), body.get("tools")


def lever_values(body: Json) -> dict[str, Any]:
    level = lookup(body, "generationConfig.thinkingConfig.thinkingLevel")
    return {"effort": level and str(level).lower()}
