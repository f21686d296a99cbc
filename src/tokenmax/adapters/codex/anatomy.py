"""What Codex's request is made of."""

from typing import Any

from tokenmax.doctor.settings import lookup
from tokenmax.headless.script import Json
from tokenmax.recipes.settings import settings_of
from tokenmax.recipes.visibility import View

SHAPING = ("web_search",)
SKILLS = r"<skills_instructions>.*?</skills_instructions>"
INSTRUCTIONS = r"# AGENTS\.md instructions.*?</INSTRUCTIONS>"


def model(view: View) -> str:
    return settings_of("codex", view).model()


def system_and_tools(body: Json) -> tuple[Any, Any]:
    prompts = [
        item["content"]
        for item in body["input"]
        if item.get("role") == "developer" and "content" in item
    ]
    tools = [holder["tools"] for holder in (body, *body["input"]) if "tools" in holder]
    return [body.get("instructions", ""), *prompts], tools


def lever_values(body: Json) -> dict[str, Any]:
    tier = body.get("service_tier")
    # Without a tier nothing shows: an interactive session may still ask for priority.
    named = {"standard-tier": tier == "default"} if tier else {}
    return {"effort": lookup(body, "reasoning.effort"), **named}
