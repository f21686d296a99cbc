"""What the user asked for."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple


class Pull(NamedTuple):
    """A change of one lever."""

    value: Any  # None: unset it
    insists: bool = False  # the user named it, so it replaces a value of their own
    from_file: bool = False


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
    levers: Mapping[str, Mapping[str, Pull]] = {}  # by agent and name; the others stay as they are
    time: str = ""  # now, for the levers' records
    save: bool = False  # write the config file
    target_given: bool = True
    from_file: bool = False  # the choices are the config file's, and hold on any machine
    rename_command: bool | None = None
