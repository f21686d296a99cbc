"""The levers of a recipe: named choices, each of which owns some parts.

A lever owns the keys of the settings file in its `sets`, and each [[part]] that has it in `levers`.
Its value has one form everywhere, that of the config file, and its `kind` says which.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import tomli

from tokenmax import registry
from tokenmax.errors import UserError, closest
from tokenmax.recipes import AGENTS, recipe_text
from tokenmax.recipes.recipe import SETTINGS, Part, part_of, recipe

# In a part's value, for the lever's; and in its key, for each name that the lever applies to.
VALUE, NAME = "<%value%>", "<%name%>"
MAX_NAMES = 1000
PLAIN_NAME = re.compile(r"\w[\w.:-]{0,127}")

# The value is True; a number; a word; a list of names; {"keep": [FEATURE, ...]}. For the last two,
# True leaves the choice to what is found on the machine.
Kind = Literal["switch", "number", "choice", "names", "features"]


class Feature(NamedTuple):
    """Something that `lean` drops unless it is in use."""

    title: str
    bytes: int  # off the first request
    sets: Sequence[Part]
    tools: Sequence[str] = ()  # a history that calls one of these uses it
    skills: Sequence[str] = ()
    keys: Sequence[str] = ()  # settings that configure it; KEY=WORD for one value alone
    files: Sequence[str] = ()  # patterns below a config folder that do


class Lever(NamedTuple):
    name: str
    kind: Kind
    does: str
    gives_up: str
    sets: Sequence[Part] = ()
    features: Mapping[str, Feature] = {}
    rules: Sequence[str] = ()  # settings in which a feature's tool is named when it is in use
    # Below a config folder: more settings that may configure a feature; or what a name stands for.
    files: Sequence[str] = ()
    texts: Sequence[str] = ()  # there too: files whose front matter may name a tool or skill
    takes: str = ""  # what its value is called
    default: Any = True
    usual: Any = None  # what the agent has unasked, where more than that costs money
    least: int = 0
    most: int = 0
    choices: Sequence[str] = ()  # the cheapest first
    pattern: str = ""  # what is valid besides the choices
    plus: int = 0  # the file gets the number, divided by `per`, plus this
    per: int = 1
    written: Literal["", "upper", "text"] = ""  # and gets it in capitals, or as a string
    is_ceiling: bool = False  # the lowest value of any file holds
    is_compaction_point: bool = False  # so the model's window bounds it, and gives the usual one
    comes_with: str = ""  # `tune` chooses it only beside that lever, and it is unset with that
    saves: bool = True  # False: the audit has nothing to say of it
    warning: str = ""
    needs: str = ""  # named where it has nothing to change
    # How a run shows it: a request's `size` or a `value` in it, a tool's `output`, a loaded `mod`.
    shown_by: str = "value"
    state: str = ""  # a file in ~/.tokenmax that it writes at work, and that goes with it

    @property
    def main(self) -> Part | None:
        """The one setting that shows its value, whoever wrote that. Other levers go by records."""
        first = self.sets[0] if self.sets and self.kind != "names" else None
        is_plain = first and first.kind in SETTINGS and not (first.computed or first.before)
        return first if is_plain else None

    @property
    def follows_use(self) -> bool:
        """Whether its keys depend on what is in use, such as the models."""
        return any(part.computed and NAME in part.key for part in self.sets)

    @property
    def usage(self) -> str:
        return f"{self.name}={self.takes}" if self.takes else self.name

    @property
    def valid(self) -> str:
        return {
            "switch": "no value",
            "number": f"a number from {self.least:,} to {self.most:,}",
            "choice": ", ".join(self.choices) + ", or a model's full name" * bool(self.pattern),
            "names": "no value, or names with commas between them",
            "features": f"no value, or keep: and some of {','.join(self.features)}",
        }[self.kind]

    def described(self) -> dict[str, Any]:
        parts = self.parts() or self.sets
        keys = (
            ".".join(part.key).removesuffix(f".{NAME}").replace(NAME, "*")
            for part in parts
            if part.key
        )
        return {
            "usage": self.usage,
            "default": self.default,
            "does": self.does,
            "gives_up": self.gives_up,
            "keys": list(dict.fromkeys(keys)),
            "features": list(self.features),
        }

    def parts(self, value: Any = True) -> list[Part]:
        """Those that this value asks for."""
        if self.kind == "names":
            return [] if value is True else [named(self.sets[0], name) for name in value]
        return [*self.sets, *(part for it in self.dropped(value).values() for part in it.sets)]

    def part(self, part_id: str) -> Part | None:
        for part in (*self.sets, *(part for it in self.features.values() for part in it.sets)):
            if part.id == part_id:
                return part
            pattern = NAME in part.id and re.escape(part.id).replace(re.escape(NAME), "(.+?)")
            if pattern and (names := re.fullmatch(pattern, part_id)):
                return named(part, *names.groups())
        return None

    def content(self, part: Part, value: Any) -> Any:
        """What that part's key gets for this value of the lever."""
        if self.kind == "number":
            value = value // self.per + self.plus
        if self.written:
            value = value.upper() if self.written == "upper" else str(value)
        return json.loads(json.dumps(part.value).replace(json.dumps(VALUE), json.dumps(value)))

    def value_of(self, found: Any) -> Any:
        """The reverse of `content`, for `main`. What no value would give comes back as it is."""
        pattern = self.sets[0].value
        while VALUE in str(pattern) and isinstance(pattern, dict) and isinstance(found, dict):
            name = next(name for name in pattern if VALUE in str(pattern[name]))
            pattern, found = pattern[name], found.get(name)
        if pattern != VALUE:
            return found == pattern or found
        if isinstance(found, str) and self.written:
            found = int(found) if re.fullmatch(r"[0-9]{1,12}", found) else found.lower()
        return (found - self.plus) * self.per if type(found) is int else found

    def dropped(self, value: Any) -> dict[str, Feature]:
        return {name: found for name, found in self.features.items() if name not in kept(value)}

    def without(self, value: Any, part_ids: Collection[str]) -> Any:
        """The value that leaves out these of its parts, if there is one."""
        if self.kind == "names" and value is not True:
            return [name for name in value if named(self.sets[0], name).id not in part_ids]
        dropped = self.dropped(value).items()
        back = [name for name, it in dropped if any(one.id in part_ids for one in it.sets)]
        return {"keep": sorted([*kept(value), *back])} if back else value

    def is_dearer(self, value: Any, other: Any) -> bool:
        if self.choices:
            return other in self.choices and self.choices.index(value) > self.choices.index(other)
        return bool(other) and value > other

    def given_up(self, value: Any, written: Collection[str] | None = None) -> str:
        """`gives_up`; or for a lever of features, those that it drops with the `written` parts."""
        if not self.features:
            return self.gives_up
        dropped = self.dropped(value).values()
        gone = (it for it in dropped if written is None or it.sets[0].id in written)
        titles = "; ".join(dict.fromkeys(it.title for it in gone))
        return titles[:1].upper() + titles[1:] or "Nothing"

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
        match self.kind:
            case "number" if number := re.fullmatch(r"([0-9][0-9,_ ]{0,12})([kK]?)", text):
                return self.checked(int(re.sub(r"\D", "", number[1])) * (1000 if number[2] else 1))
            case "names":
                return self.checked(re.findall(r"[^\s,]+", text))
            case "features" if text.lower().startswith("keep:"):
                return self.checked({"keep": re.findall(r"[^\s,]+", text[5:].lower())})
        return self.checked(text)

    def checked(self, value: Any) -> Any:
        """The value in its one spelling, if it is valid. Raises UserError."""
        match self.kind, value:
            case "switch" | "names" | "features", True:
                return True
            case "number", int() if type(value) is int and self.least <= value <= self.most:
                return value
            case "choice", str() if value.lower() in self.choices:
                return value.lower()
            case "choice", str() if self.pattern and re.fullmatch(self.pattern, value):
                return value
            case "names", [_, *_] if _are_names(value):
                return sorted(set(value))
            case "features", {"keep": names} if len(value) == 1 and _are_names(names):
                # One list may serve several agents.
                alike = (levers_of(agent).get(self.name, self) for agent in AGENTS)
                if set(names) <= {name for lever in alike for name in lever.features}:
                    return {"keep": sorted(self.features.keys() & names)}
                value = f"keep:{','.join(names)}"
        hint = "`tokenmax tune --list` describes each lever, and --unset takes one back."
        raise UserError(
            f"{self.name} takes {self.valid}, not {value!r:.80}.", hint, code="bad_lever"
        )


def kept(value: Any) -> list[str]:
    return list(value["keep"]) if isinstance(value, dict) else []


def named(part: Part, *names: str) -> Part:
    """With a name in each place that its key has for one."""
    rest = iter(names)
    key = [next(rest) if word == NAME else word for word in part.key]
    return part._replace(id=part.id.replace(".".join(part.key), ".".join(key)), key=key)


@cache
def levers_of(agent: str) -> dict[str, Lever]:
    tables = tomli.loads(recipe_text(agent)[1]) or {"lever": {}}
    assert list(tables) == ["lever"], "a recipe's levers stand last"
    return {name: _lever(agent, name, table) for name, table in tables["lever"].items()}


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
    names = list(dict.fromkeys(known for agent in agents for known in levers_of(agent)))
    whose = f" for {agents[0]}" if len(agents) == 1 else ""
    if not names:
        raise UserError(f"Levers are not supported{whose}.", code="not_supported")
    guess = f"Did you mean {close}? " if (close := closest(name, names)) else ""
    hint = f"{guess}The levers{whose} are {', '.join(names)}."
    hint = getattr(registry.find(agents[0], "levers"), "INSTEAD", {}).get(name, hint)
    raise UserError(f"There is no lever {name!r:.80}{whose}.", hint, code="bad_lever")


def _are_names(value: Any) -> bool:
    is_list = isinstance(value, list) and len(value) <= MAX_NAMES
    return is_list and all(isinstance(name, str) and PLAIN_NAME.fullmatch(name) for name in value)


def _lever(agent: str, name: str, table: dict[str, Any]) -> Lever:
    def keys(holder: dict[str, Any]) -> list[Part]:
        return [_key(agent, name, **fields) for fields in holder.get("sets", ())]

    features = {
        feature: Feature(**fields)._replace(sets=keys(fields))
        for feature, fields in _expanded(table.get("features", {}))
    }
    own = keys(table)
    others = (part for part in recipe(agent).all_parts if name in part.levers)
    own += [part for part in others if all(part.id != it.id for it in own)]
    return Lever(name, **table)._replace(sets=own, features=features)


def _expanded(features: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The feature called NAME stands for one of each name in its table of bytes."""
    for feature, fields in features.items():
        for name, size in fields["bytes"].items() if feature == NAME else ():
            yield name, json.loads(json.dumps(fields | {"bytes": size}).replace(NAME, name))
        if feature != NAME:
            yield feature, fields


def _key(agent: str, lever: str, key: str, item: Any = None, **fields: Any) -> Part:
    """An entry of `sets` has a dotted `key`, and a `value` or an `item` for the list there."""
    files = recipe(agent).settings
    kind = "toml_key" if files["user"].endswith(".toml") else "json_item" if item else "json_value"
    name = " ".join([lever, key, *([item] if isinstance(item, str) else [])])
    fields = {"id": name, "value": item or VALUE, **files, **fields}
    return part_of(fields | {"kind": kind, "modes": (), "key": key.split("."), "levers": [lever]})
