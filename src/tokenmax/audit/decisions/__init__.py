"""What only the user can decide: the audit prices it and names the step, and `tune` never takes it.

An adapter's `decisions` part has a subclass of `Steps` by the same name.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from tokenmax import registry
from tokenmax.audit.savings import Saving
from tokenmax.recipes.settings import Found, Settings

Kind = Literal["model", "effort", "instructions", "mcp_server", "plugin", "hook_output"]


class Decision(NamedTuple):
    kind: Kind
    name: str
    cost: float  # Of the thing as it ran.
    saving: Saving
    finding: str
    step: str
    instead: str = ""  # The model or the effort to use.


class Steps:
    """How one agent is told, in the folder of these settings. An empty step: there is none."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def successor(self, model: str) -> str | None:
        """The newest of the model's line, which may be itself."""
        return None

    def recount(self, model: str) -> float:
        """How many tokens, at most, the successor counts for one of this model's."""
        return 1

    def chosen_model(self) -> Found | None:
        return None

    def use_model(self, model: str) -> str:
        return ""

    def default_effort(self, model: str) -> str:
        return ""

    def chosen_effort(self, model: str) -> Found | None:
        return None

    def use_effort(self, level: str) -> str:
        """Where no setting chose the higher one."""
        return ""

    def instruction_files(self) -> Iterable[Path]:
        """Those that a conversation begins with, if they exist."""
        return ()

    def drop_server(self, name: str) -> str:
        return ""

    def plugin_of(self, name: str) -> str:
        """The plugin that brought a skill, a subagent or a server of that name."""
        return ""

    def drop_plugin(self, name: str) -> str:
        return ""

    def drop_hook(self, event: str) -> str:
        return ""

    @property
    def own_file(self) -> Path:
        return self.settings.view.settings_path(self.settings.agent, "user")


def steps_of(settings: Settings) -> Steps:
    kind: type[Steps] = getattr(registry.find(settings.agent, "decisions"), "Steps", Steps)
    return kind(settings)


def setting(found: Found, value: str) -> str:
    """The step that gives a key or a variable this value."""
    if found.path:
        return f'Set {found.name} to "{value}" in {found.path}.'
    return f"Set the variable {found.name} to {value}."
