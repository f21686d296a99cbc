"""What OpenCode's request is made of, in the format of the model's provider."""

import json
from typing import Any

from tokenmax.adapters.opencode.catalogue import built_in
from tokenmax.adapters.opencode.headless import DEFAULT_MODEL, SCRIPTED_PATHS
from tokenmax.adapters.opencode.settings import Settings
from tokenmax.doctor.settings import lookup
from tokenmax.headless.script import Json
from tokenmax.recipes.visibility import View

SHAPING = ()
SKILLS = r"Skills provide specialized instructions.*?</available_skills>"
INSTRUCTIONS = r"Instructions from: .*?(?=Skills provide specialized|Today's date: |\Z)"


def model(view: View) -> str:
    """The first in use that the scripted model can stand in for."""
    settings = Settings("opencode", view)
    known = {f"{provider}/{name}" for provider, name in built_in() if provider in SCRIPTED_PATHS}
    in_use = (*settings.chosen_models(), *settings.recent_models)
    return next((name for name in in_use if name in known), DEFAULT_MODEL)


def system_and_tools(body: Json) -> tuple[Any, Any]:
    prompts = [it for it in body.get("input", ()) if it.get("role") in ("system", "developer")]
    named = (body.get(key) for key in ("system", "systemInstruction", "instructions"))
    return next(filter(None, named), prompts), body.get("tools")


def lever_values(body: Json) -> dict[str, Any]:
    """Each lever is for some models only, so one that does not show may hold for another."""
    values = {}
    if effort := lookup(body, "output_config.effort") or lookup(body, "reasoning.effort"):
        values["effort"] = effort
    if "messages" in body:
        values["cache-ttl"] = "1h" if '"ttl": "1h"' in json.dumps(body) else "5m"
    return values
