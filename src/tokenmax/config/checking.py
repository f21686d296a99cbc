"""Turns a config file into choices, or into an error that names the key and the way out."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tokenmax.config import reading
from tokenmax.config.choices import MODES, Choices, Config
from tokenmax.errors import UserError
from tokenmax.recipes import AGENTS
from tokenmax.recipes.tools import known_tools

if TYPE_CHECKING:
    from tokenmax.recipes.levers import Lever

PER_AGENT = ("mode", "hooks")
INSTALL_KEYS = ("agents", "tools", *PER_AGENT, "rename-command", "overrides", "levers")
KEYS = ("format", *INSTALL_KEYS, "trim", "prices")
ONLY_IN = {
    "prices": ("user", "Prices go in your own file, ~/.tokenmax/config.toml."),
    "rename-command": ("project", "It belongs in a project's tokenmax.toml."),
}
ALIASES = {"ripgrep": "rg"}
KINDS = {bool: "true or false", str: "text in quotes", list: "a [list]", dict: "a table"}


class Value(NamedTuple):
    """One value of the file, which knows its place."""

    path: Path
    key: tuple[str, ...]
    value: Any

    def error(self, cause: str, hint: str = "Change that value, then retry.") -> UserError:
        place = f" {_shortened('.'.join(self.key))}:" if self.key else ""
        return UserError(f"{self.path}:{place} {cause}.", hint)

    def of_kind(self, kind: type) -> Any:
        if not isinstance(self.value, kind):
            raise self.error(f"expected {KINDS[kind]}")
        return self.value

    def table(self, known: Collection[str]) -> dict[str, "Value"]:
        for name in self.of_kind(dict):
            if name not in known:
                raise self.error(f"unknown key `{_shortened(name)}`", _nearest(name, known))
        return {name: Value(self.path, (*self.key, name), it) for name, it in self.value.items()}

    def one_of(self, known: Collection[str]) -> str:
        if not isinstance(self.value, str):
            raise self.error(f"expected one of {', '.join(known)}, in quotes")
        name = self.value.strip().lower()
        if (name := ALIASES.get(name, name)) not in known:
            raise self.error(f"unknown name `{_shortened(self.value)}`", _nearest(name, known))
        return str(name)

    def some_of(self, known: Collection[str]) -> tuple[str, ...]:
        if not isinstance(self.value, list):
            raise self.error("expected a [list]", f"It can hold {', '.join(known)}, in quotes.")
        names = {self._replace(value=item).one_of(known) for item in self.value}
        return tuple(name for name in known if name in names)


def check(path: Path, data: bytes, scope: str) -> Config | None:
    """None for a file that holds only prices or commands, and so has no say in an install."""
    top = Value(path, (), reading.parse(path, data)).table(KEYS)
    for name, (where, hint) in ONLY_IN.items():
        if name in top and scope != where:
            raise top[name].error(f"not allowed in a {scope}'s file", hint)
    if "format" in top and repr(top["format"].value) != str(reading.FORMAT):
        raise top["format"].error(f"expected the number {reading.FORMAT}")
    if "prices" in top:
        top["prices"].of_kind(dict)
    for never in _table(top, "trim", ["never"]).values():
        if not all(isinstance(it, str) and it.strip() for it in never.of_kind(list)):
            raise never.error("expected the first words of commands, in quotes")
    if top.keys().isdisjoint(INSTALL_KEYS):
        return None
    names = top["agents"].some_of(AGENTS) if "agents" in top else AGENTS
    common = _choices(top, Choices())
    agents = dict.fromkeys(AGENTS, common)
    for agent, own in _table(top, "overrides", AGENTS).items():
        agents[agent] = _choices(own.table(PER_AGENT), common)
    tools = top["tools"].some_of(known_tools()) if "tools" in top else None
    tables = _table(top, "levers", AGENTS).items()
    levers = {agent: found for agent, table in tables if (found := _levers(agent, table))}
    rename = "rename-command" in top and top["rename-command"].of_kind(bool)
    return Config(path, {name: agents[name] for name in names}, tools, levers, rename, common)


def _table(values: Mapping[str, Value], name: str, known: Collection[str]) -> dict[str, Value]:
    return values[name].table(known) if name in values else {}


def _choices(values: Mapping[str, Value], choices: Choices) -> Choices:
    if mode := values.get("mode"):
        choices = choices._replace(mode=mode.one_of(MODES))
    if (hooks := values.get("hooks")) and isinstance(hooks.value, dict):
        rtk = hooks.table(["rtk"]).get("rtk")
        choices = choices._replace(hooks=True, rtk=rtk.of_kind(bool) if rtk else None)
    elif hooks and isinstance(hooks.value, bool):
        choices = choices._replace(hooks=hooks.value, rtk=None)
    elif hooks:
        raise hooks.error("expected true, false, or a table such as { rtk = false }")
    return choices


def _levers(agent: str, levers: Value) -> dict[str, Any]:
    from tokenmax.recipes.levers import levers_of

    known, values = levers_of(agent), {}
    for name, found in levers.table(known).items():
        if known[name].features and isinstance(found.value, dict):
            found.table(["keep"])
        try:
            if found.value is not False:
                values[name] = known[name].checked(found.value)
        except UserError:
            hint = "`tokenmax tune --list` describes each lever."
            raise found.error(_expected(known[name]), hint) from None
    return values


def _expected(lever: "Lever") -> str:
    return {
        "switch": "expected true",
        "number": f"expected a number from {lever.least:_} to {lever.most:_}, without quotes",
        "choice": f"expected one of {', '.join(lever.choices)}, in quotes",
        "names": "expected true, or a [list] of names",
        "features": "expected true, or { keep = [...] } with some of " + ", ".join(lever.features),
    }[lever.kind]


def _nearest(name: str, known: Collection[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name[:100].lower(), list(known), n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Valid here: {', '.join(known) or 'none'}."


def _shortened(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:60]}..."
