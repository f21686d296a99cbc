"""What a config file asks for: known choices with typed values, and nothing to run."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.recipes import AGENTS

MODES = ("stable", "aggressive")


class Choices(NamedTuple):
    """Those that can differ from agent to agent."""

    mode: str = "stable"
    hooks: bool = True
    rtk: bool | None = None  # its hook. None: if rtk is one of the tools

    def wants_rtk(self, tools: tuple[str, ...] | None) -> bool | None:
        """None: the file leaves that to the machine."""
        return self.rtk if self.rtk is not None or tools is None else "rtk" in tools


class Config(NamedTuple):
    path: Path
    agents: Mapping[str, Choices] = {}  # those that `install` sets up
    tools: tuple[str, ...] | None = None  # None: not pinned
    levers: Mapping[str, Mapping[str, Any]] = {}  # by agent and name
    rename_command: bool = False
    common: Choices = Choices()  # what an agent gets that is added later
    optional: tuple[str, ...] = ()  # of `agents`: allowed, but not asked for

    def mode_of(self, agent: str) -> str | None:
        return self.agents[agent].mode if agent in self.agents else None

    def with_optional(self, used: Collection[str]) -> "Config":
        """Less the other optional agents."""
        unused = set(self.optional).difference(used)
        return self._replace(agents={n: it for n, it in self.agents.items() if n not in unused})

    def with_levers(self, agent: str, values: Mapping[str, Any]) -> "Config":
        levers = {**self.levers, agent: values}
        return self._replace(levers={name: levers[name] for name in AGENTS if levers.get(name)})
