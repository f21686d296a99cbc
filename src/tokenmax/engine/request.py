"""What the user asked for."""

from collections.abc import Sequence
from typing import Literal, NamedTuple


class Request(NamedTuple):
    """None means: as recorded."""

    verb: Literal["install", "repair", "uninstall"]
    target: str
    agents: Sequence[str]
    scope: str
    force: bool = False
    mode: str | None = None
    hooks: bool | None = None
    tools: tuple[str, ...] | Literal["auto"] | None = None
    include_missing_agents: bool = False
