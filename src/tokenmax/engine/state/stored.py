"""What our files in ~/.tokenmax share: a format version, and paths that survive a moved home."""

import hashlib
import json
from collections.abc import Callable, Mapping, Set
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from tokenmax.edits.base import encode
from tokenmax.errors import UserError

FORMAT = 2

K = TypeVar("K")
T = TypeVar("T")


def digest(data: bytes | str) -> str:
    return hashlib.sha256(encode(data) if isinstance(data, str) else data).hexdigest()


def file_digest(data: bytes | str | None) -> str | None:
    return None if data is None else digest(data)


@lru_cache(maxsize=4096)
def portable(path: Path, home: Path) -> str:
    return f"~/{path.relative_to(home).as_posix()}" if path.is_relative_to(home) else str(path)


@lru_cache(maxsize=4096)
def expand(name: str, home: Path) -> Path:
    if "\0" in name:
        raise ValueError("not a path")
    return home / name.removeprefix("~/")


def differing(
    before: Mapping[K, T], after: Mapping[K, T], also: Set[K]
) -> tuple[Mapping[K, T], Mapping[K, T]]:
    """Both sides, less what they agree on."""
    return (
        {key: value for key, value in before.items() if key in also or after.get(key) != value},
        {key: value for key, value in after.items() if key in also or before.get(key) != value},
    )


def dump(document: Mapping[str, object]) -> bytes:
    """A line for each key and each item of a list: `indent` would be ten times slower."""
    members = []
    for key, value in {"format": FORMAT, **document}.items():
        if value and isinstance(value, list):
            text = "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        else:
            text = json.dumps(value)
        members.append(f"  {json.dumps(key)}: {text}")
    return ("{\n" + ",\n".join(members) + "\n}\n").encode()


def load(path: Path, data: bytes, build: Callable[[dict[str, Any]], T], way_out: str) -> T:
    """Parse one of our files."""
    try:
        document = typed(json.loads(data), dict)
        if (found := typed(document.get("format", 0), int)) > FORMAT:
            raise UserError(
                f"{path} was written by a newer tokenmax (format {found}, not {FORMAT}).",
                "Upgrade tokenmax, then retry. Nothing was changed.",
                code="preflight_failed",
            )
        return build(document)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"no key {error}" if isinstance(error, KeyError) else error
        raise UserError(f"{path} is damaged ({cause}).", way_out, code="preflight_failed") from None


def typed(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"found {type(value).__name__} in place of {kind.__name__}")
    return value
