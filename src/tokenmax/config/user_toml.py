"""Reads a TOML file that a user wrote into typed structs, with errors that they can act on."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from tokenmax.config import reading
from tokenmax.errors import UserError, closest

MAX_BYTES = 1_000_000
CHANGE_IT = "Change that value, then retry."
_TYPE_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a [list]",
    "object": "a table",
}

Shape = TypeVar("Shape", bound=msgspec.Struct)


def load(path: Path, shape: type[Shape], *, newest_format: int) -> Shape:
    """Give each struct `forbid_unknown_fields=True`, and `shape` the field `format: int`.

    A ValueError from a struct's `__post_init__` is reported with its place in the file, and a
    `msgspec.Meta(description=...)` on a field says what is expected of it.
    """
    with path.open("rb") as file:
        raw = file.read(MAX_BYTES + 1)
    if len(raw) > MAX_BYTES:
        raise UserError(f"{path} is larger than 1 MB.", "Move long texts into files.")
    try:
        raw.decode()
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text.", "Save it as UTF-8, then retry.") from None
    return convert(path, reading.parse(path, raw, newest_format), shape)


def convert(path: Path, data: object, shape: type[Shape], place: str = "") -> Shape:
    """`place` is the key under which the file has this data."""
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        parts = re.fullmatch(r"(.*?)(?: - at (?:`key` in )?`(\$[^`]*)`)?", str(error), re.DOTALL)
        cause, trail = parts.groups("") if parts else (str(error), "")
    inner, expected = _follow(trail, data, inspect.type_info(shape))
    raise refusal(path, f"{place}{inner}".lstrip("."), *_explain(cause, expected))


def refusal(path: Path, place: str, cause: str, hint: str = CHANGE_IT) -> UserError:
    return UserError(f"{path}: {place + ': ' if place else ''}{cause.rstrip('.')}.", hint)


def _explain(cause: str, expected: inspect.Type) -> tuple[str, str]:
    wanted = None
    if isinstance(expected, inspect.Metadata):
        wanted = (expected.extra_json_schema or {}).get("description")
    expected = _unwrapped(expected)
    if key := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        return _unknown("key", key[1], [it.encode_name for it in getattr(expected, "fields", ())])
    if key := re.fullmatch(r"Object missing required field `(.*)`", cause):
        return f"the key `{key[1]}` is missing", "Add it, then retry."
    if isinstance(expected, inspect.LiteralType):
        names = list(map(str, expected.values))
        if name := re.fullmatch(r"Invalid enum value ['\"](.*).", cause, re.DOTALL):
            return _unknown("name", name[1], names)
        wanted = wanted or f"one of {', '.join(names)}"
    if wanted:
        return f"expected {wanted}", CHANGE_IT
    if cause.startswith("Expected"):
        cause = re.sub(r"`(\w+)(?: \| null)?`", lambda m: _TYPE_WORDS.get(m[1], m[1]), cause)
        cause = cause[0].lower() + cause[1:]
    return cause, CHANGE_IT


def _unknown(noun: str, name: str, known: list[str]) -> tuple[str, str]:
    close = closest(name[:100].lower(), known)
    hint = f"Did you mean `{close}`?" if close else f"Valid here: {', '.join(known) or 'none'}."
    return f"unknown {noun} `{name[:60]}`", hint


def _follow(trail: str, data: Any, shape: inspect.Type) -> tuple[str, inspect.Type]:
    """Turn msgspec's `$.task[2].check` into `task "NAME".check`, and find the type there."""
    place = ""
    for key, index in re.findall(r"\.([\w-]+)|\[(\d+|\.\.\.)\]", trail):
        inner = _unwrapped(shape)
        if key and isinstance(inner, inspect.StructType):
            shape = next((f.type for f in inner.fields if f.encode_name == key), shape)
            data = data.get(key) if isinstance(data, dict) else None
            place += f".{key}"
        elif index.isdigit() and isinstance(data, list) and int(index) < len(data):
            shape, data = getattr(inner, "item_type", shape), data[int(index)]
            if isinstance(data, dict):
                name = data.get("name")
                place += f' "{name}"' if isinstance(name, str) else f" no. {int(index) + 1}"
        else:
            shape, data = getattr(inner, "value_type", shape), None
    return place, shape.types[0] if isinstance(shape, inspect.UnionType) else shape


def _unwrapped(shape: inspect.Type) -> inspect.Type:
    while isinstance(shape, inspect.Metadata | inspect.UnionType):
        shape = shape.type if isinstance(shape, inspect.Metadata) else shape.types[0]
    return shape
