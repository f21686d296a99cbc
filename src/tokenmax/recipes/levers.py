"""The levers of a recipe: named choices that map to an agent's own settings.

A lever's value is True, a number, a word, a list of names, or {"keep": [FEATURE, ...]}.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import tomli

from tokenmax.errors import UserError
from tokenmax.recipes import AGENTS, recipe_text

VALUE, NAME = "<%value%>", "<%name%>"
MAX_NAMES = 1000
PLAIN_NAME = re.compile(r"\w[\w.:-]{0,127}")


class Setting(NamedTuple):
    """One key of the agent's settings file. `id` is its part's, so it never changes."""

    id: str
    key: tuple[str, ...]
    value: Any = VALUE
    is_item: bool = False  # of the list at `key`; a recipe says `item` in place of `value`
    identity: Sequence[str] = ()  # the members by which such an item is known
    each: bool = False  # one entry below `key` for each name in the lever's value
    plus: int = 0  # the setting is the lever's number, divided by `per`, plus this
    per: int = 1
    upper: bool = False
    variable: str = ""  # outranks it
    adds_up: bool = False  # another file's value does not displace it
    since: str = ""  # an older version of the agent refuses to start with it

    def content(self, value: Any) -> Any:
        """What the file gets for this value of the lever."""
        if type(value) is int:
            value = value // self.per + self.plus
        spelled = json.dumps(value.upper() if self.upper else value)
        return json.loads(json.dumps(self.value).replace(json.dumps(VALUE), spelled))

    def lever_value(self, found: Any) -> Any:
        """The reverse of `content`. What no value of the lever would give comes back as it is."""
        pattern = self.value
        while isinstance(pattern, dict) and isinstance(found, dict):
            name = next(name for name in pattern if VALUE in str(pattern[name]))
            pattern, found = pattern[name], found.get(name)
        if pattern != VALUE:
            return found == pattern or found
        if type(found) is int:
            return (found - self.plus) * self.per
        return found.lower() if self.upper and isinstance(found, str) else found

    def named(self, name: str) -> "Setting":
        return self._replace(id=f"{self.id}.{name}", key=(*self.key, name), each=False)


class Feature(NamedTuple):
    """Something that `lean` drops unless it is in use."""

    title: str
    bytes: int  # off the first request
    sets: Sequence[Setting]
    tools: Sequence[str] = ()  # a history that calls one of these uses it
    skills: Sequence[str] = ()
    keys: Sequence[str] = ()  # settings that configure it
    files: Sequence[str] = ()  # patterns below a config folder that do


class Lever(NamedTuple):
    name: str
    does: str
    gives_up: str
    sets: Sequence[Setting] = ()
    features: Mapping[str, Feature] = {}
    rules: Sequence[str] = ()  # settings in which a feature's tool is named when it is in use
    takes: str = ""  # what its value is called
    default: Any = True
    least: int = 0
    most: int = 0
    usual: int | str = 0  # the agent's own value: above it, the lever costs money
    choices: Sequence[str] = ()
    pattern: str = ""  # what is valid besides the choices
    warning: str = ""
    shown_by: str = "value"  # how a request shows it: its `size`, a tool's `output`, or a `value`

    @property
    def takes_names(self) -> bool:
        return any(setting.each for setting in self.sets)

    @property
    def usage(self) -> str:
        return f"{self.name}={self.takes}" if self.takes and not self.takes_names else self.name

    def described(self) -> dict[str, Any]:
        keys = [".".join(setting.key) for setting in self.settings() or self.sets]
        return {
            "usage": self.usage,
            "default": self.default,
            "does": self.does,
            "gives_up": self.gives_up,
            "keys": list(dict.fromkeys(keys)),
            "features": list(self.features),
        }

    def settings(self, value: Any = True) -> list[Setting]:
        """Those that this value sets."""
        if self.takes_names:
            return [] if value is True else [self.sets[0].named(name) for name in value]
        dropped = self.dropped(value).values()
        return [*self.sets, *(setting for feature in dropped for setting in feature.sets)]

    def dropped(self, value: Any) -> dict[str, Feature]:
        return {name: found for name, found in self.features.items() if name not in kept(value)}

    def without(self, value: Any, part_ids: Collection[str]) -> Any:
        """The value that leaves out these of its settings, if it has many."""
        if self.takes_names and value is not True:
            return [name for name in value if self.sets[0].named(name).id not in part_ids]
        dropped = self.dropped(value).items()
        back = [name for name, it in dropped if any(one.id in part_ids for one in it.sets)]
        return {"keep": sorted([*kept(value), *back])} if back else value

    def is_dearer(self, value: Any) -> bool:
        """Than the agent's own value. Choices are listed cheapest first."""
        if isinstance(self.usual, str):
            return self.choices.index(value) > self.choices.index(self.usual)
        return bool(self.usual) and value > self.usual

    def given_up(self, value: Any) -> str:
        """`gives_up`, less the features that this value keeps."""
        if not kept(value):
            return self.gives_up
        titles = ", ".join(dict.fromkeys(found.title for found in self.dropped(value).values()))
        return titles[:1].upper() + titles[1:] or "Nothing"

    def setting(self, part_id: str) -> Setting | None:
        if self.takes_names and part_id.startswith(start := f"{self.sets[0].id}."):
            return self.sets[0].named(part_id.removeprefix(start))
        holders: list[Lever | Feature] = [self, *self.features.values()]
        return next(
            (it for holder in holders for it in holder.sets if it.id == part_id and not it.each),
            None,
        )

    def spelled(self, value: Any) -> str:
        """As `--set` takes it."""
        if self.features and kept(value):
            return f"{self.name}=keep:{','.join(kept(value))}"
        text = ",".join(map(str, value)) if isinstance(value, list) else value
        return self.name if value is True or self.features else f"{self.name}={text}"

    def parsed(self, text: str | None) -> Any:
        """The value of `--set NAME=TEXT`, as people type it. Raises UserError."""
        if text is None or text.lower() in ("true", "on", "yes"):
            return self.checked(self.default if text is None else True)
        names = re.findall(r"[^\s,]+", text)
        if self.features and text.lower().startswith("keep:"):
            return self.checked({"keep": re.findall(r"[^\s,]+", text[5:].lower())})
        if self.most and (number := re.fullmatch(r"([0-9][0-9,_ ]{0,12})([kK]?)", text)):
            return self.checked(int(re.sub(r"\D", "", number[1])) * (1000 if number[2] else 1))
        return self.checked(names if self.takes_names else text)

    def checked(self, value: Any) -> Any:
        """The value in its one spelling, if it is valid. Raises UserError."""
        if self.most:
            valid = f"a number from {self.least:,} to {self.most:,}"
            if type(value) is int and self.least <= value <= self.most:
                return value
        elif self.choices:
            valid = ", ".join(self.choices) + (", or a model's full name" if self.pattern else "")
            if isinstance(value, str) and value.lower() in self.choices:
                return value.lower()
            if isinstance(value, str) and self.pattern and re.fullmatch(self.pattern, value):
                return value
        elif value is True:
            return True
        elif self.takes_names:
            valid = "no value, or names with commas between them"
            if value and _are_names(value):
                return sorted(set(value))
        elif self.features:
            valid = f"no value, or keep: and some of {','.join(self.features)}"
            # One list may serve several agents.
            known = {name for agent in AGENTS for name in _features_of(agent, self.name)}
            is_table = isinstance(value, dict) and list(value) == ["keep"]
            if is_table and _are_names(value["keep"]) and known.issuperset(value["keep"]):
                return {"keep": sorted(self.features.keys() & value["keep"])}
        else:
            valid = "no value"
        hint = "`tokenmax tune --list` describes each lever, and --unset takes one back."
        if self.features and isinstance(value, dict) and _are_names(value.get("keep")):
            value = self.spelled(value).partition("=")[2] or value
        raise UserError(f"{self.name} takes {valid}, not {value!r:.80}.", hint, code="bad_lever")


def kept(value: Any) -> list[str]:
    return list(value["keep"]) if isinstance(value, dict) else []


@cache
def levers_of(agent: str) -> dict[str, Lever]:
    tables = tomli.loads(recipe_text(agent)[1]) or {"lever": {}}
    assert list(tables) == ["lever"], "a recipe's levers stand last"
    return {name: _lever(name, table) for name, table in tables["lever"].items()}


def parse_choices(texts: Sequence[str], agents: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each agent's levers and values, of the arguments of `--set`. Raises UserError."""
    choices: dict[str, dict[str, Any]] = {agent: {} for agent in agents}
    for text in texts:
        name, equals, value = text.partition("=")
        for agent, lever in find(name, agents).items():
            choices[agent][lever.name] = lever.parsed(value.strip() if equals else None)
    return choices


def find(name: str, agents: Sequence[str]) -> dict[str, Lever]:
    """The lever of that name, for each of these agents that has it. Raises UserError if none."""
    name = name.strip().lower().replace("_", "-")
    if found := {agent: levers_of(agent)[name] for agent in agents if name in levers_of(agent)}:
        return found
    from difflib import get_close_matches

    names = list(dict.fromkeys(known for agent in agents for known in levers_of(agent)))
    whose = f" for {agents[0]}" if len(agents) == 1 else ""
    if not names:
        raise UserError(f"Levers are not supported{whose}.", code="not_supported")
    guess = "".join(f"Did you mean {close}? " for close in get_close_matches(name, names, n=1))
    hint = f"{guess}The levers{whose} are {', '.join(names)}."
    raise UserError(f"There is no lever {name!r:.80}{whose}.", hint, code="bad_lever")


def _are_names(value: Any) -> bool:
    is_list = isinstance(value, list) and len(value) <= MAX_NAMES
    return is_list and all(isinstance(name, str) and PLAIN_NAME.fullmatch(name) for name in value)


def _features_of(agent: str, lever: str) -> Mapping[str, Feature]:
    return levers_of(agent)[lever].features if lever in levers_of(agent) else {}


def _lever(name: str, table: dict[str, Any]) -> Lever:
    features = {
        feature: Feature(**_with_settings(name, fields))
        for feature, fields in _expanded(table.get("features", {}))
    }
    return Lever(name, **_with_settings(name, table))._replace(features=features)


def _expanded(features: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The feature called NAME stands for one of each name in its table of bytes."""
    for feature, fields in features.items():
        for name, size in fields["bytes"].items() if feature == NAME else ():
            yield name, json.loads(json.dumps(fields | {"bytes": size}).replace(NAME, name))
        if feature != NAME:
            yield feature, fields


def _with_settings(lever: str, table: dict[str, Any]) -> dict[str, Any]:
    settings = []
    for fields in map(dict, table.get("sets", ())):
        key, item = fields.pop("key"), fields.pop("item", None)
        fields.setdefault("id", " ".join([lever, key, *([item] if isinstance(item, str) else [])]))
        fields |= {"value": item, "is_item": True, "adds_up": True} if item else {}
        settings.append(Setting(key=tuple(key.split(".")), **fields))
    return table | {"sets": settings}
