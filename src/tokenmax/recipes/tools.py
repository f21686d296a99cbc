"""Reads installers/tools.toml."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import tomli

from tokenmax.resources import resource


class Tool(NamedTuple):
    purpose: str
    probe: Sequence[str]
    identity: str
    get: str
    line: str
    guide: str
    hook_probe: Sequence[str] = ()
    help_identity: str = ""
    alias: str = ""


@cache
def known_tools() -> dict[str, Tool]:
    data = tomli.loads(resource("installers/tools.toml").read_text("utf-8"))
    return {name: Tool(**fields) for name, fields in data.items()}
