"""What all agents have in common: recipes, the text that we write, and probes."""

import os

from tokenmax.resources import resource

# Has a recipe like an agent, for the files that all agents share.
SHARED = "shared"
# An agent is whatever has a recipe.
AGENTS = tuple(
    name.removesuffix(".toml")
    for name in sorted(os.listdir(resource("installers")))
    if name.endswith(".toml") and name not in (f"{SHARED}.toml", "tools.toml")
)


def recipe_text(agent: str) -> tuple[str, str]:
    """A recipe's parts, and its levers, which most runs need not parse."""
    parts, *levers = resource(f"installers/{agent}.toml").read_text("utf-8").partition("\n[lever.")
    return parts, "".join(levers)


def agents_of(target: str) -> tuple[str, ...]:
    return AGENTS if target == "all" else (target,)
