"""Reads a TOML file that a user wrote into typed structs, with errors that they can act on."""

import difflib
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomli
from msgspec import inspect

from tokenmax.errors import UserError, refuse_newer

MAX_BYTES = 1_000_000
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
    data = _parse(path)
    found = data.get("format")
    refuse_newer(path, found, newest_format)
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        raise _explain(path, str(error), data, shape) from None


def _parse(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        raw = file.read(MAX_BYTES + 1)
    if len(raw) > MAX_BYTES:
        raise UserError(
            f"{path} is larger than {MAX_BYTES // 1_000_000} MB.", "Move long texts into files."
        )
    try:
        return tomli.loads(raw.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text.", "Save it as UTF-8, then retry.") from None
    except ValueError as error:
        hint = "Mend that line. Text needs straight quotes; use 'single' ones around a backslash."
        raise UserError(f"{path} is not valid TOML: {error}.", hint) from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply.", "Flatten its lists and tables.") from None


def _explain(path: Path, error: str, data: object, shape: type) -> UserError:
    parts = re.fullmatch(r"(.*?)(?: - at (?:`key` in )?`(\$[^`]*)`)?", error, re.DOTALL)
    cause, trail = parts.groups("") if parts else (error, "")
    place, expected = _follow(trail, data, inspect.type_info(shape))
    wanted = None
    if isinstance(expected, inspect.Metadata):
        wanted, expected = (expected.extra_json_schema or {}).get("description"), expected.type
    hint = "Change that value, then retry."
    if key := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        cause = f"unknown key `{key[1]}`"
        known = [field.encode_name for field in getattr(expected, "fields", ())]
        close = difflib.get_close_matches(key[1].lower(), known, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else f"The keys here are {', '.join(known)}."
    elif key := re.fullmatch(r"Object missing required field `(.*)`", cause):
        cause, hint = f"the key `{key[1]}` is missing", "Add it, then retry."
    elif isinstance(expected, inspect.LiteralType):
        cause = f"expected one of {', '.join(map(str, expected.values))}"
    elif wanted:
        cause = f"expected {wanted}"
    elif cause.startswith("Expected"):
        cause = re.sub(r"`(\w+)(?: \| null)?`", lambda m: _TYPE_WORDS.get(m[1], m[1]), cause)
        cause = cause[0].lower() + cause[1:]
    return UserError(f"{path}: {place + ': ' if place else ''}{cause.rstrip('.')}.", hint)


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
            name = data.get("name") if isinstance(data, dict) else None
            place += f' "{name}"' if isinstance(name, str) else f" no. {int(index) + 1}"
        else:
            shape, data = getattr(inner, "value_type", shape), None
    return place.lstrip("."), shape.types[0] if isinstance(shape, inspect.UnionType) else shape


def _unwrapped(shape: inspect.Type) -> inspect.Type:
    while isinstance(shape, inspect.Metadata | inspect.UnionType):
        shape = shape.type if isinstance(shape, inspect.Metadata) else shape.types[0]
    return shape
