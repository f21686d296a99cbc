"""The one way from general code to an agent's folder in adapters/: by name, a part at a time.

Each part's protocol stands beside the code that uses it; docs/architecture.md lists them.
"""

import os
from importlib import import_module
from types import ModuleType

from tokenmax.errors import UserError


def adapters() -> list[str]:
    names = os.listdir(os.path.join(os.path.dirname(__file__), "adapters"))
    return sorted(name for name in names if name.isidentifier() and not name.startswith("_"))


def find(agent: str, part: str) -> ModuleType | None:
    """None where the agent lacks that part."""
    name = f"tokenmax.adapters.{agent}.{part}"
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        return None


def need(agent: str, part: str, purpose: str) -> ModuleType:
    if module := find(agent, part):
        return module
    hint = "Choose another agent."
    raise UserError(f"{purpose} is not supported for {agent}.", hint, code="not_supported")
