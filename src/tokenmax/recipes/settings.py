"""What is in force: how an agent will behave in one folder, given all its files and variables.

Each adapter's settings.py has a subclass of `Settings` by the same name. It lists the agent's
files, and overrides the answers that it knows. Nothing here writes, and a file is read once.
"""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar, get_args

from tokenmax import registry
from tokenmax.edits.base import MAX_BYTES
from tokenmax.recipes.levers import Lever, levers_of
from tokenmax.recipes.probes import agent_version, is_below
from tokenmax.recipes.recipe import Part, recipe
from tokenmax.recipes.roots import real
from tokenmax.recipes.visibility import View, recorded_release
from tokenmax.system.host import Host

# `project` is shared through the repository, and `local` is one person's file in it.
Scope = Literal["managed", "local", "project", "user", "defaults", "environment"]
IN_REPOSITORY = ("local", "project")
IN_EVERY_FOLDER = ("managed", "user", "defaults", "environment")
T = TypeVar("T")
HOOK_BYTES = 256 * 1024
MAX_RULE_FILES = 100


class Layer(NamedTuple):
    scope: Scope
    path: Path


class Found(NamedTuple):
    """A value, and where it is set. A variable of the environment has no path."""

    value: Any
    name: str
    scope: Scope
    path: Path | None = None
    model: str = ""  # the only one that it is for

    @property
    def source(self) -> str:
        return f"{self.name} in {self.path}" if self.path else f"the variable {self.name}"


class Limit(NamedTuple):
    """The context size at which the agent compacts: infinite for never, None for unknown."""

    tokens: float | None
    chosen: Found | None = None  # the setting that decides, if it is no default
    doubt: str = ""  # why `tokens` is unknown, or only a guess
    larger: float | None = None  # where it compacts if a flag gives the model its larger window


class Cache(NamedTuple):
    seconds: int  # the pause that it survives; 0 if it is switched off
    chosen: Found | None = None
    offered: Sequence[str] = ()  # the values of `cache-ttl` that this model and provider take
    doubt: str = ""  # why `seconds` or `offered` may be wrong
    risk: str = ""  # a sentence on why the hour is only offered, although it would hold


class IdleCompaction(NamedTuple):
    """The agent's own summary, made just before a cache of an hour expires."""

    is_on: bool
    least_tokens: int
    chosen: Found | None = None


class Settings:
    """A `model` is named as in a transcript; without one, it is the model that a start gets."""

    def __init__(self, agent: str, view: View, repository_bytes: int = MAX_BYTES) -> None:
        self.agent, self.view, self.host = agent, view, view.host
        self.unread: list[Path] = []  # files that were asked for, and are too large or invalid
        self.scopes: Collection[str] = get_args(Scope)
        self._budget = repository_bytes
        self._documents: dict[Path, Any] = {}

    # What an adapter says.

    def files(self) -> Iterable[Layer]:
        """The settings files that the agent reads here, the deciding one first."""
        if not recipe(self.agent).settings:
            return []
        return [Layer("user", self.view.settings_path(self.agent, "user"))]

    def rule_files(self) -> Iterable[Layer]:
        """The files of rules about commands, where those are not in its settings."""
        return ()

    def model(self) -> str:
        return ""

    def resolved(self, model: str) -> str:
        """The model behind a short name."""
        return model

    def compaction(self, model: str = "") -> Limit:
        return Limit(None, doubt="tokenmax does not know where this agent compacts")

    def cache(self, model: str) -> Cache:
        return Cache(300)

    def idle_compaction(self) -> IdleCompaction | None:
        """None if the agent has no such thing."""
        return None

    def hooks_off(self) -> list[Found]:
        """The switches that stop our hooks, and mods with them."""
        return []

    def stopped(self, lever: str) -> str:
        """Why the agent will not act on a lever, whatever its value, and the way out. Or empty."""
        return ""

    def lacks_files(self, lever: str) -> bool:
        """Whether a file is missing without which the lever's setting does nothing."""
        return False

    def rival(self, lever: str) -> Found | None:
        """What decides a lever, where that need not be its own key. The value is the lever's."""
        return None

    def displacing(self, key: Sequence[str], value: Any) -> Found | None:
        """Another key, beside which that value of this one counts for nothing."""
        return None

    def usual(self, lever: Lever) -> Any:
        """The value of a lever that the agent has unasked, where more than that costs money."""
        if lever.is_compaction_point:
            return self.with_lever(lever.name, None).compaction().tokens
        return lever.usual

    # What follows from it.

    @cached_property
    def layers(self) -> list[Layer]:
        """`files`, each once: in the home folder, the project's file is the user's."""
        files = (layer for layer in self.files() if layer.scope in self.scopes)
        return list({real(layer.path): layer for layer in files}.values())

    def only(self, scopes: Collection[str]) -> Self:
        """As if nothing were set anywhere else."""
        other = type(self)(self.agent, self.view, self._budget)
        other.scopes, other._documents = scopes, dict(self._documents)
        return other

    def values(self, *key: str) -> list[Found]:
        """From each file that sets it, the deciding one first."""
        found = (
            Found(dig(self.document(layer), *key), ".".join(key), *layer) for layer in self.layers
        )
        return [it for it in found if it.value is not None]

    def value(self, *key: str) -> Found | None:
        return next(iter(self.values(*key)), None)

    def get(self, *key: str) -> Any:
        found = self.value(*key)
        return found and found.value

    def variable(self, name: str) -> Found | None:
        value = self.host.env.get(name) if "environment" in self.scopes else None
        return Found(value, name, "environment") if value else None

    def choice(self, lever: Lever) -> Found | None:
        """What decides a lever now, whoever set that. The value is the lever's."""
        if (found := self.rival(lever.name)) or not lever.main:
            return found
        alike = (it for it in lever.sets if it.value == lever.main.value and it.kind != "json_item")
        for key in (part.key for part in alike):
            if found := self.variable(key[1]) if key[0] == "env" else self.value(*key):
                return found._replace(value=lever.value_of(found.value))
        return None

    def overruling(
        self, lever: Lever, value: Any, written: Mapping[tuple[str, ...], Any]
    ) -> Found | None:
        """What keeps that value of a lever from holding, though these keys are written for it."""
        displaced = (self.displacing(key, content) for key, content in written.items())
        if (found := next(filter(None, displaced), None)) or lever.is_ceiling:
            return found
        if (rival := self.rival(lever.name)) and rival.value != value:
            return rival
        deciding = ((self.value(*key), content) for key, content in written.items())
        return next((it for it, content in deciding if it and it.value != content), None)

    def release(self) -> str | None:
        """From the agent's program, else from its newest transcript, else unknown."""
        return agent_version(self.host, self.agent) or recorded_release(self.agent, self.view)

    def too_old(self, parts: Iterable[Part]) -> str:
        """Why its program will not take one of these. Agents update, so no transcript counts."""
        for part in (it for it in parts if it.since):
            if (release := agent_version(self.host, self.agent)) and is_below(release, part.since):
                does = "will not start with" if part.fatal else "ignores"
                fault = f"{does} {'.'.join(part.key)}" if part.key else f"cannot run its {part.id}"
                return f"release {release} {fault}. Update to {part.since} or later."
        return ""

    def with_lever(self, name: str, value: Any) -> Self:
        """As it would be with that value in this scope's file. None takes the lever's keys out."""
        path = real(self.view.settings_path(self.agent, self.view.scope))
        other = copy.copy(self)
        other._documents = dict(self._documents)
        for layer in (it for it in self.layers if real(it.path) == path):
            document = self.document(layer)
            lever = levers_of(self.agent)[name]
            for part in (it for it in lever.sets if it.key):
                content = None if value is None else lever.content(part, value)
                document = _put(document, part.key, content)
            other._documents[layer.path] = document
        return other

    def document(self, layer: Layer) -> Any:
        if layer.path not in self._documents:
            is_read = self._may_read(layer)
            self._documents[layer.path] = (
                self.view.document(self.agent, layer.path) if is_read else None
            )
            if is_read and self._documents[layer.path] is None and self.view.read(layer.path):
                self.unread.append(layer.path)
        return self._documents[layer.path]

    def rule_texts(self) -> list[tuple[Layer, str]]:
        texts: list[tuple[Layer, str]] = []
        for count, layer in enumerate(self.rule_files()):
            if count == MAX_RULE_FILES:
                self.unread.append(layer.path)
                break
            if self._may_read(layer) and (data := self.view.read(layer.path)):
                texts.append((layer, data.decode("utf-8-sig", "replace")))
        return texts

    def _may_read(self, layer: Layer) -> bool:
        """A repository's files share one budget."""
        try:
            size = layer.path.stat().st_size
        except (OSError, ValueError):
            return bool(self.view.planned)
        if size > (self._budget if layer.scope in IN_REPOSITORY else MAX_BYTES):
            self.unread.append(layer.path)
            return False
        self._budget -= size * (layer.scope in IN_REPOSITORY)
        return True


def settings_of(agent: str, where: Host | View, repository_bytes: int = MAX_BYTES) -> Settings:
    """For the current folder of that host. A hook passes HOOK_BYTES, and then heeds `unread`."""
    view = View(where, "user") if isinstance(where, Host) else where
    kind: type[Settings] = getattr(registry.find(agent, "settings"), "Settings", Settings)
    return kind(agent, view, repository_bytes)


def dig(value: Any, *key: str) -> Any:
    for name in key:
        value = value.get(name) if isinstance(value, Mapping) else None
    return value


def items_of(kind: type[T], value: object) -> list[T]:
    """Of a setting that should be a list, the items that are of the right type."""
    return [item for item in value if isinstance(item, kind)] if isinstance(value, list) else []


def _put(document: Any, key: Sequence[str], value: Any) -> Any:
    table = document if isinstance(document, Mapping) else {}
    return {**table, key[0]: _put(table.get(key[0]), key[1:], value)} if key else value
