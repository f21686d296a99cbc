"""Turns a config file into choices, or into an error that names the key and the way out."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct, defstruct

from tokenmax.config import INSTALL_KEYS, reading
from tokenmax.config.choices import MODES, Choices, Config
from tokenmax.config.user_toml import convert, refusal
from tokenmax.errors import UserError
from tokenmax.recipes import AGENTS
from tokenmax.recipes.levers import Lever, levers_of
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.tools import known_tools

ONLY_IN = {
    "prices": ("user", "Prices go in your own file, ~/.tokenmax/config.toml."),
    "rename-command": ("project", "It belongs in a project's tokenmax.toml."),
}

if TYPE_CHECKING:
    Agent = str
    Tool = str
    Mode = str
else:
    Agent, Tool, Mode = Literal[AGENTS], Literal[tuple(known_tools())], Literal[MODES]
Command = Annotated[str, Meta(pattern=r"\S", description="the first words of commands, in quotes")]
HOOKS = Meta(description="true, false, or a table such as { rtk = false }")


def _some_of(names: Iterable[str]) -> Meta:
    return Meta(description=f"a [list] of some of {', '.join(names)}")


class Section(Struct, forbid_unknown_fields=True, rename="kebab"):
    pass


class Hooks(Section):
    rtk: bool | None = None


class Trim(Section):
    never: list[Command] = []


class PerAgent(Section):
    mode: Mode | None = None
    hooks: Annotated[Hooks | bool | None, HOOKS] = None

    def over(self, choices: Choices) -> Choices:
        if isinstance(self.hooks, Hooks):
            choices = choices._replace(hooks=True, rtk=self.hooks.rtk)
        elif self.hooks is not None:
            choices = choices._replace(hooks=self.hooks, rtk=None)
        return choices._replace(mode=self.mode or choices.mode)


class File(PerAgent):
    format: Annotated[Literal[1], Meta(description="the number 1")] = 1
    agents: Annotated[tuple[Agent, ...], _some_of(AGENTS)] = AGENTS
    tools: Annotated[tuple[Tool, ...] | None, _some_of(known_tools())] = None
    rename_command: bool = False
    overrides: dict[str, Any] = {}
    levers: dict[str, Any] = {}
    trim: Trim | None = None
    prices: dict[str, Any] = {}


def check(path: Path, data: bytes, scope: str) -> Config | None:
    """None for a file that holds only prices or commands, and so has no say in an install."""
    document = reading.parse(path, data)
    file = convert(path, _tidied(document), File)
    for name, (where, hint) in ONLY_IN.items():
        if name in document and scope != where:
            raise refusal(path, name, f"not allowed in a {scope}'s file", hint)
    if document.keys().isdisjoint(INSTALL_KEYS):
        return None
    agents = dict.fromkeys(AGENTS, common := file.over(Choices()))
    for agent, own in _only(AGENTS, file.overrides, path, "overrides").items():
        agents[agent] = convert(path, _tidied(own), PerAgent, f"overrides.{agent}").over(common)
    tables = _only(AGENTS, file.levers, path, "levers").items()
    named = file.agents if "agents" in document else file.overrides
    return Config(
        path,
        {agent: choices for agent, choices in agents.items() if agent in file.agents},
        None if file.tools is None else tuple(it for it in known_tools() if it in file.tools),
        {agent: found for agent, table in tables if (found := _levers(path, agent, table))},
        file.rename_command,
        common,
        tuple(it for it in file.agents if recipe(it).optional and it not in named),
    )


def _tidied(table: Any) -> Any:
    """With names as we spell them."""

    def tidy(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(tidy, value))
        return value.strip().lower().replace("ripgrep", "rg") if isinstance(value, str) else value

    if not isinstance(table, dict):
        return table
    return table | {key: tidy(table[key]) for key in ("agents", "tools", "mode") if key in table}


def _only(keys: Iterable[str], table: Any, path: Path, place: str) -> dict[str, Any]:
    """For a table whose keys come from the recipes."""
    fields = [(key.replace("-", "_"), Any, None) for key in keys]
    convert(path, table, defstruct("Known", fields, bases=(Section,)), place)
    return dict(table)


def _levers(path: Path, agent: str, table: Any) -> dict[str, Any]:
    known, values = levers_of(agent), {}
    for name, value in _only(known, table, path, f"levers.{agent}").items():
        place = f"levers.{agent}.{name}"
        if known[name].features and isinstance(value, dict):
            _only(["keep"], value, path, place)
        try:
            if value is not False:
                values[name] = known[name].checked(value)
        except UserError:
            hint = "`tokenmax tune --list` describes each lever."
            raise refusal(path, place, _expected(known[name]), hint) from None
    return values


def _expected(lever: Lever) -> str:
    return {
        "switch": "expected true",
        "number": f"expected a number from {lever.least:_} to {lever.most:_}, without quotes",
        "choice": f"expected one of {', '.join(lever.choices)}, in quotes",
        "names": "expected true, or a [list] of names",
        "features": "expected true, or { keep = [...] } with some of " + ", ".join(lever.features),
    }[lever.kind]
