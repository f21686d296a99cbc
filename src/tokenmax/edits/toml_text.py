"""Where the keys and tables of valid TOML lie, so that an edit leaves every other byte.

tomlkit would regroup the tables of a whole file.
"""

import json
import re
from functools import lru_cache
from typing import Any, NamedTuple

import tomli

from tokenmax.edits.base import BOM

Key = tuple[str, ...]

BARE = r"[A-Za-z0-9_-]++"
QUOTED = r""""(?:[^"\\]++|\\.)*+"|'[^']*+'"""
LONG = r'"""(?:[^"\\]++|\\.|"(?!""))*+"{3,5}' + r"|'''(?:[^']++|'(?!''))*+'{3,5}"
NAME = rf"[ \t]*({BARE}|{QUOTED})[ \t]*([.=\]])[ \t]*"
SCALAR = rf"(?s){LONG}|{QUOTED}|[^\s,\]}}#]++(?: [0-9][^\s,\]}}#]*+)?"
IN_ARRAY = rf"(?s){LONG}|{QUOTED}|#[^\n]*+|[\[\]]"
GAP = r"(?:[ \t\r\n,]++|#[^\n]*+)*+"


class KeyValue(NamedTuple):
    """`key = value`, on its own line or inside an inline table."""

    key: Key  # from the top of the file
    table: Key  # the [table] or inline table in which it is written
    start: int
    value_start: int
    end: int
    members: "list[KeyValue] | None"  # of a value that is an inline table


class TableHeader(NamedTuple):
    key: Key
    start: int
    end: int


@lru_cache(maxsize=2)
def statements(text: str) -> list[KeyValue | TableHeader]:
    found: list[KeyValue | TableHeader] = []
    table: Key = ()
    position = _skip(text, len(BOM) if text.startswith(BOM) else 0)
    while position < len(text):
        if text[position] == "[":
            brackets = 2 if text.startswith("[[", position) else 1
            table, last = _key(text, position + brackets)
            found.append(TableHeader(table, position, last.start(2) + brackets))
        else:
            found.append(_entry(text, position, table))
        position = _skip(text, found[-1].end)
    return found


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1 or (len(BOM) if text.startswith(BOM) else 0)


def line_end(text: str, offset: int) -> int:
    """Past the line break, if there is one."""
    return text.find("\n", offset) + 1 or len(text)


def spell_key(key: Key) -> str:
    return ".".join(name if re.fullmatch(BARE, name) else spell(name) for name in key)


def spell(value: Any) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{spell_key((name,))} = {spell(it)}" for name, it in value.items())
        return f"{{ {pairs} }}" if value else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spell, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _entry(text: str, start: int, table: Key) -> KeyValue:
    names, last = _key(text, start)
    key, value_start = (*table, *names), last.end()
    members: list[KeyValue] | None = None
    if text[value_start] == "{":
        members, end = [], _skip(text, value_start + 1)
        while text[end] != "}":
            members.append(_entry(text, end, key))
            end = _skip(text, members[-1].end)
        end += 1
    elif text[value_start] == "[":
        end = _array_end(text, value_start)
    else:
        end = _match(SCALAR, text, value_start).end()
    return KeyValue(key, table, start, value_start, end, members)


def _key(text: str, position: int) -> tuple[Key, re.Match[str]]:
    parts = [_match(NAME, text, position)]
    while parts[-1][2] == ".":
        parts.append(_match(NAME, text, parts[-1].end()))
    return tuple(_unquoted(part[1]) for part in parts), parts[-1]


def _unquoted(name: str) -> str:
    if "\\" in name:
        return str(tomli.loads(f"name = {name}")["name"])
    return name[1:-1] if name[0] in "\"'" else name


def _array_end(text: str, start: int) -> int:
    depth = 0
    for token in re.compile(IN_ARRAY).finditer(text, start):
        if not (depth := depth + {"[": 1, "]": -1}.get(token[0], 0)):
            break
    return token.end()


def _skip(text: str, position: int) -> int:
    return _match(GAP, text, position).end()


def _match(pattern: str, text: str, position: int) -> re.Match[str]:
    found = re.compile(pattern).match(text, position)
    assert found, "the text was parsed before"
    return found
