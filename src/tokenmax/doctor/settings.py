"""Takes named settings from a user's file. Whatever is not named is never copied."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokenmax.doctor.mirror import Mirror
from tokenmax.errors import UserError
from tokenmax.headless.job import layered
from tokenmax.headless.script import Json
from tokenmax.recipes.settings import dig

# Settings that run a program, or choose where requests go and with which key.
_UNSAFE = re.compile(
    rb"\b(hooks|notify|mcp_servers|mcpServers|enabledPlugins|model_providers?|\w+Helper"
    rb"|\w+_(BASE_URL|base_url|API_KEY|AUTH_TOKEN)|CLAUDE_CODE_USE_\w+|selectedType|enforcedType)\b"
    rb'|(?<=")(mcp|plugins?|providers?)(?=")'
)


def lookup(settings: Json, name: str) -> Any:
    """The value at a dotted name, or None."""
    return dig(settings, *name.split("."))


def table(settings: Json, name: str) -> Json:
    value = lookup(settings, name)
    return value if isinstance(value, dict) else {}


def names(settings: Json, name: str) -> list[str]:
    """A setting that is a string or a list of them."""
    value = lookup(settings, name)
    return [item for item in (value if isinstance(value, list) else [value]) if type(item) is str]


def picked(settings: Json, wanted: Iterable[str]) -> Json:
    copy: Json = {}
    for name in wanted:
        if (value := lookup(settings, name)) is not None:
            for key in reversed(name.split(".")):
                value = {key: value}
            copy = layered(copy, value)
    return copy


def require_no_policy(mirror: Mirror, files: Iterable[str]) -> None:
    """An administrator's files apply in any home, so what they set cannot be kept out of a run."""
    for path in (found for name in files for found in Path("/").glob(name)):
        if found := _UNSAFE.search(mirror.read(path) or b""):
            raise UserError(
                f"{path} sets {found[0].decode()} for every session, so a check could run "
                "its programs or reach a real model."
            )
