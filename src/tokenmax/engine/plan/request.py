"""What the user asked for."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple


class Request(NamedTuple):
    """None means: as recorded."""

    verb: Literal["install", "repair", "uninstall", "tune"]
    target: str
    agents: Sequence[str]
    scope: str
    force: bool = False
    mode: str | None = None
    hooks: bool | None = None
    tools: tuple[str, ...] | Literal["auto"] | None = None
    include_missing_agents: bool = False
    rtk_hook: bool | None = None
    # Values by agent and name. None takes a lever back, and the others stay as they are.
    levers: Mapping[str, Mapping[str, Any]] = {}
    insists: bool = False  # the user named those levers, so a value of their own gives way
    time: str = ""  # now, for the levers' records
    save: bool = False  # write the config file
    target_given: bool = True
    from_file: bool = False  # the choices are the config file's, and hold on any machine
    rename_command: bool | None = None
