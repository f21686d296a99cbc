"""Writes choices into a config file. Only the values that change are touched."""

import re
from collections import Counter
from functools import reduce
from typing import Any

from tokenmax.config import HEAD, reading
from tokenmax.config.checking import check
from tokenmax.config.choices import Choices, Config
from tokenmax.edits import toml_key, toml_lines
from tokenmax.edits.base import decode, encode, newline_of
from tokenmax.edits.facts import fact
from tokenmax.edits.toml_text import QUOTED, Key, spell

ABSENT: Any = object()


def written(data: bytes | None, wanted: Config, scope: str) -> bytes:
    text = decode(data) if data is not None else f"{HEAD[scope]}format = {reading.FORMAT}\n"
    old = check(wanted.path, encode(text), scope)
    old = old and old.with_optional(wanted.agents)
    wanted = wanted._replace(common=_commonest(wanted, old))
    for agent, own in toml_key.parse(text).get("overrides", {}).items():
        for name in own:
            if old and _would_wake(agent, name, old, wanted):
                text = _without(text, ("overrides", agent, name))
    return encode(_update(text, (), _document(old) if old else {}, _document(wanted)))


def _commonest(config: Config, old: Config | None) -> Choices:
    """The file's own value while an agent still has it, else the one that most have."""

    def pick(*fields: str) -> dict[str, Any]:
        def own(choices: Choices) -> tuple[Any, ...]:
            return tuple(getattr(choices, name) for name in fields)

        counts = Counter(map(own, config.agents.values()))
        before = own(old.common if old else Choices())
        stays = not counts or (old and before in counts)
        return dict(zip(fields, before if stays else counts.most_common(1)[0][0], strict=True))

    return Choices(**pick("mode"), **pick("hooks", "rtk"))


def _would_wake(agent: str, name: str, old: Config, wanted: Config) -> bool:
    """Whether an override that has no effect yet would spoil the new choices."""
    if agent not in wanted.agents:
        return False
    if agent not in old.agents:
        return True
    was, common, now = (
        _values(it)[name] for it in (old.agents[agent], old.common, wanted.agents[agent])
    )
    return bool(was == common != now)


def _document(config: Config) -> dict[str, Any]:
    """One spelling for equal choices, by which what has changed is told from what has not."""
    common = _values(config.common)
    document = {"agents": list(config.agents), "mode": common["mode"]}
    if config.tools is not None:
        document["tools"] = list(config.tools)
    if common["hooks"] is not True:
        document["hooks"] = common["hooks"]
    if config.rename_command:
        document["rename-command"] = True
    overrides = {
        agent: {name: it for name, it in _values(choices).items() if it != common[name]}
        for agent, choices in config.agents.items()
    }
    return document | {"overrides": overrides, "levers": config.levers}


def _values(choices: Choices) -> dict[str, Any]:
    hooks = choices.hooks and (choices.rtk is None or {"rtk": choices.rtk})
    return {"mode": choices.mode, "hooks": hooks}


def _update(text: str, key: Key, before: Any, after: Any) -> str:
    is_section = not key or (key[0] in ("overrides", "levers") and len(key) < 3)
    if is_section or (isinstance(before, dict) and isinstance(after, dict)):
        before, after = ({} if table is ABSENT else table for table in (before, after))
        for name in dict.fromkeys((*after, *before)):
            text = _update(text, (*key, name), before.get(name, ABSENT), after.get(name, ABSENT))
        return text
    if before == after:
        return text
    if after is ABSENT:
        return _without(text, key)
    if entry := toml_lines.find(text, key):
        source = _respelled(text[entry.value_start : entry.end], after)
        return text[: entry.value_start] + source + text[entry.end :]
    return toml_lines.insert(_without(text, key), key, _source(after), {}, at_top=False)[0]


def _without(text: str, key: Key) -> str:
    """Less the key, and any header that is left with nothing below it."""
    if toml_lines.find(text, key):
        return toml_lines.delete(text, key, {fact("created", key[:-1]): len(key) > 1})[0]
    holder = reduce(lambda outer, name: outer.get(name, {}), key[:-1], toml_key.parse(text))
    if (table := holder.get(key[-1])) is None:
        return text
    if not table:  # a header alone goes with its last key
        text, table = toml_lines.insert(text, (*key, "_"), "0", {})[0], {"_": 0}
    return reduce(lambda rest, name: _without(rest, (*key, name)), table, text)


def _source(value: Any) -> str:
    return f"{value:_}" if type(value) is int else spell(value)


def _respelled(source: str, value: Any) -> str:
    """A list with comments in it changes item by item. Its items are names, so hold no `#`."""
    if not (isinstance(value, list) and source.startswith("[") and "#" in source):
        return _source(value)
    missing = list(value)

    def kept(token: re.Match[str]) -> str:
        if token[1] is None:
            return token[0] if token[0] != "," else ""
        if token[1][1:-1] not in missing:
            return ""
        missing.remove(token[1][1:-1])
        return f"{token[1]},"

    source = re.sub(rf"#[^\n]*|,|({QUOTED})", kept, source)
    return source[:-1] + "".join(f"  {spell(it)},{newline_of(source)}" for it in missing) + "]"
