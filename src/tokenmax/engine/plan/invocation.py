"""What the command line asks for."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from tokenmax.recipes import agents_of

Tools = tuple[str, ...] | Literal["auto"] | None


class Verb(NamedTuple):
    """What a command is for. No other code tells the commands apart by their names."""

    name: str
    done: str  # an agent's status afterwards
    sets_up: bool = False  # it writes the guidance, command and hooks,
    adds: bool = False  # also for an agent that has none yet
    mends: bool = False  # it rewrites our text where the user has edited it
    removes: bool = False  # it takes everything back, whatever the config file says
    levers_only: bool = False


INSTALL = Verb("install", "installed", sets_up=True, adds=True)
REPAIR = Verb("repair", "repaired", sets_up=True, mends=True)
UNINSTALL = Verb("uninstall", "removed", removes=True)
TUNE = Verb("tune", "tuned", levers_only=True)


class CliCall(NamedTuple):
    """None means: as the config file or the records have it."""

    verb: Verb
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

    @property
    def name(self) -> str:
        return f"{self.verb.name} {self.target}"


def command_line(verb: str, target: str, scope: str) -> str:
    """For a hint, complete enough to be pasted."""
    return f"`tokenmax {verb} {target}{' --scope project' if scope == 'project' else ''}`"
