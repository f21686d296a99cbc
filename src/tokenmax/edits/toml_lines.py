"""Adds a key to valid TOML and takes it out, in the spelling that the file has for its table."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from tokenmax.edits.base import Facts, Unsafe, newline_of
from tokenmax.edits.facts import added, fact, without
from tokenmax.edits.toml_text import (
    Key,
    KeyValue,
    TableHeader,
    line_end,
    line_start,
    spell,
    spell_key,
    statements,
)

# Editors look for the schema on the first line.
HEAD = re.compile(r"\ufeff?(?:#:schema.*\n)?")
COMMA = re.compile(r"((?:\s++|#[^\n]*+)*+),[ \t]*")
COMMA_ENDS_LINE = re.compile(r"[ \t]*,(?=[ \t]*[#\r\n])")
UNENDED = "unended"  # names the last line, which had no line break until we wrote below it


def find(text: str, key: Key) -> KeyValue | None:
    """None also for a table that has no single place."""
    return next((entry for entry in _way_to(text, key) if entry.key == key), None)


def insert(
    text: str, key: Key, source: str, facts: Facts, *, at_top: bool = True
) -> tuple[str, Facts]:
    """A key outside any table goes to the top of the file, or else below the last such key."""
    parent = key[:-1]
    ours = {(*parent, name) for name in added(facts, parent)}
    if way := _way_to(text, key):
        return _insert_inline(text, way[-1], key, source, ours), facts
    if not (neighbour := _neighbour(text, parent)) and parent:
        return _insert_table(text, key, source, facts)
    table = neighbour.table if isinstance(neighbour, KeyValue) else parent
    siblings = [it for it in _entries(text) if it.table == table and (it.key in ours or not at_top)]
    if later := [it for it in siblings if it.key in ours and it.key > key]:
        position = line_start(text, later[0].start)
    elif last := neighbour or next(reversed(siblings), None):
        position = line_end(text, last.end)
    else:
        position = len(HEAD.findall(text[:1000])[0])
    return _insert_lines(text, position, [f"{spell_key(key[len(table) :])} = {source}"], facts)


def delete(text: str, key: Key, facts: Facts) -> tuple[str, Facts]:
    """Take out a key, and the header that we made for it once nothing is left below that."""
    *holders, entry = _way_to(text, key)
    if holders:
        return _delete_inline(text, holders[-1].members or [], entry), facts
    text = _delete_line(text, entry)
    created = fact("created", key[:-1])
    if facts.get(created) and isinstance(header := _neighbour(text, key[:-1]), TableHeader):
        start, facts = line_start(text, header.start), without(facts, created)
        text = _delete_line(text, header)
        text = text[: _blank_line_above(text, start)] + text[start:]
    return _unended_again(text, entry.start, facts)


def append_item(text: str, key: Key, item: Mapping[str, Any], facts: Facts) -> tuple[str, Facts]:
    """Add a `[[key]]` table."""
    return _insert_lines(text, len(text), ["", *_item_lines(key, item)], facts)


def replace_item(text: str, key: Key, index: int, item: Mapping[str, Any]) -> str:
    text, start = _without_item(text, key, index)
    return _insert_lines(text, start, _item_lines(key, item), {})[0]


def delete_item(text: str, key: Key, index: int, facts: Facts) -> tuple[str, Facts]:
    text, start = _without_item(text, key, index)
    return _unended_again(text[: _blank_line_above(text, start)] + text[start:], start, facts)


def _item_lines(key: Key, item: Mapping[str, Any]) -> list[str]:
    pairs = (f"{spell_key((name,))} = {spell(value)}" for name, value in item.items())
    return [f"[[{spell_key(key)}]]", *pairs]


def _without_item(text: str, key: Key, index: int) -> tuple[str, int]:
    """The text without the lines of that `[[key]]` table and its subtables, and where it began."""
    own, count = [], 0
    for statement in statements(text):
        count += isinstance(statement, TableHeader) and statement.key == key
        if count == index + 1 and statement.key[: len(key)] == key:
            own.append(statement)
    if not own:
        name = spell_key(key)
        raise Unsafe(f"{name} is not written as [[{name}]]", "Delete our entry there, then retry.")
    start = line_start(text, own[0].start)
    for statement in reversed(own):
        text = _delete_line(text, statement)
    return text, start


def _unended_again(text: str, deleted_at: int, facts: Facts) -> tuple[str, Facts]:
    if UNENDED in facts:
        shorter = text.removesuffix("\n").removesuffix("\r")
        if len(shorter) < deleted_at and _last_line(shorter) == facts[UNENDED]:
            return shorter, without(facts, UNENDED)
    return text, facts


def _entries(text: str) -> list[KeyValue]:
    return [it for it in statements(text) if isinstance(it, KeyValue)]


def _way_to(text: str, key: Key) -> list[KeyValue]:
    """The inline tables that hold the key or would, outermost first, and then its own entry."""
    way: list[KeyValue] = []
    level: Sequence[KeyValue] = _entries(text)
    while step := next((it for it in level if key[: len(it.key)] == it.key), None):
        way.append(step)
        level = step.members or []
    return way


def _neighbour(text: str, table: Key) -> KeyValue | TableHeader | None:
    """The last line that writes this table. None: it needs a header, as no line defines it."""
    found: KeyValue | TableHeader | None = None
    most = 0
    for statement in statements(text):
        if isinstance(statement, TableHeader):
            if statement.key == table:
                found, most = statement, len(table)
            continue
        pairs = zip(statement.key[:-1], table, strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        # Dotted keys define their tables too, and then no header may.
        if (statement.table == table or shared > len(statement.table)) and shared >= max(most, 1):
            found, most = statement, shared
    return found


def _insert_table(text: str, key: Key, source: str, facts: Facts) -> tuple[str, Facts]:
    # A header, not a dotted key, which would make a [header] that is added later invalid.
    headers = (it for it in statements(text) if isinstance(it, TableHeader))
    later = next((it for it in headers if it.key > key[:-1] and _is_ours(it, text, facts)), None)
    position = _blank_line_above(text, line_start(text, later.start)) if later else len(text)
    lines = ["", f"[{spell_key(key[:-1])}]", f"{spell_key(key[-1:])} = {source}"]
    return _insert_lines(text, position, lines, {**facts, fact("created", key[:-1]): True})


def _is_ours(header: TableHeader, text: str, facts: Facts) -> bool:
    """Whether we made it, and the user has written nothing above it that belongs to it."""
    start = line_start(text, header.start)
    return fact("created", header.key) in facts and _blank_line_above(text, start) < start


def _blank_line_above(text: str, start: int) -> int:
    """Where it starts; `start` if there is none."""
    above = line_start(text, max(start - 1, 0))
    return above if text[above:start] in ("\n", "\r\n") else start


def _insert_lines(text: str, position: int, lines: list[str], facts: Facts) -> tuple[str, Facts]:
    if line_start(text, position) != position:
        lines, facts = ["", *lines], {**facts, UNENDED: _last_line(text)}
    newline = newline_of(text)
    return text[:position] + newline.join(lines) + newline + text[position:], facts


def _last_line(text: str) -> str:
    """Names it by its key, if it has one, since we may change its value."""
    start, last = line_start(text, len(text)), statements(text)[-1:]
    return spell_key(last[0].key) if last and last[0].end > start else text[start:]


def _delete_line(text: str, statement: KeyValue | TableHeader) -> str:
    """A comment at its end is the user's, and stays."""
    end = line_end(text, statement.end)
    comment = text[statement.end : end].lstrip()
    return text[: line_start(text, statement.start)] + comment + text[end:]


def _insert_inline(text: str, table: KeyValue, key: Key, source: str, ours: set[Key]) -> str:
    members, new = table.members or [], f"{spell_key(key[len(table.key) :])} = {source}"
    later = [it for it in members if it.key in ours and it.key > key]
    beside = later[0] if later else members[-1] if members else None
    if not beside:
        position = table.value_start + 1
        new = new if text[position] == "}" else f" {new}"
    elif _comma_on_own_line(text, beside):
        start = line_start(text, beside.start)
        position = start if later else line_end(text, beside.end)
        new = f"{text[start : beside.start]}{new},{newline_of(text)}"
    else:
        position, new = (beside.start, f"{new}, ") if later else (beside.end, f", {new}")
    return text[:position] + new + text[position:]


def _delete_inline(text: str, members: list[KeyValue], entry: KeyValue) -> str:
    """With one comma. Comments between the members are the user's, and stay."""
    if comma := _comma_on_own_line(text, entry):
        return _delete_line(text, entry._replace(end=comma.end()))
    index = members.index(entry)
    if index and "#" not in text[members[index - 1].end : entry.start]:
        return text[: members[index - 1].end] + text[entry.end :]
    above = text[: entry.start]
    if comma := COMMA.match(text, entry.end):
        return above + comma[1] + text[comma.end() :]
    return above.removesuffix(" ") + text[entry.end :]


def _comma_on_own_line(text: str, member: KeyValue) -> re.Match[str] | None:
    """The comma after a member that has a line to itself, as TOML 1.1 allows."""
    is_first = not text[line_start(text, member.start) : member.start].strip()
    return COMMA_ENDS_LINE.match(text, member.end) if is_first else None
