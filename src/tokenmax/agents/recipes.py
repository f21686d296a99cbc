"""Reads installers/AGENT.toml."""

import tomllib
from functools import cache
from typing import NamedTuple

from tokenmax.resources import resource


class Root(NamedTuple):
    default: str
    variable: str
    below_variable: str = ""


class Recipe(NamedTuple):
    name: str
    title: str
    root: Root


@cache
def recipe(agent: str) -> Recipe:
    data = tomllib.loads(resource(f"installers/{agent}.toml").read_text("utf-8"))
    return Recipe(agent, data["title"], Root(**data["root"]))
