"""What the command line asks for."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from tokenmax.recipes import agents_of

Tools = tuple[str, ...] | Literal["auto"] | None


class Invocation(NamedTuple):
    """None means: as the config file or the records have it."""

    verb: Literal["install", "repair", "uninstall", "tune"]
    target: str
    scope: str
    force: bool = False
    mode: str | None = None
    hooks: bool | None = None
    rtk_hook: bool | None = None
    tools: Tools = None
    # Values by agent and name. None takes a lever back, and the others stay as they are.
    levers: Mapping[str, Mapping[str, Any]] = {}
    insists: bool = False  # the user named those levers, so a value of their own gives way
    save: bool = False  # write the config file
    target_given: bool = True
    include_missing_agents: bool = False

    @property
    def agents(self) -> Sequence[str]:
        return agents_of(self.target)


def command_line(verb: str, target: str, scope: str) -> str:
    """For a hint, complete enough to be pasted."""
    return f"`tokenmax {verb} {target}{' --scope project' if scope == 'project' else ''}`"
