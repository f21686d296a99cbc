"""What every kind of edit has in common."""

import codecs
from collections.abc import Mapping
from typing import Any, Protocol

MAX_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 200
BOM = "\ufeff"

# What `put` added besides our part (the file, a parent key, a blank line), for `remove` to undo.
Facts = Mapping[str, Any]
CREATED_FILE = "file"


class Unsafe(Exception):
    """The file cannot be edited without a risk to the user's text."""

    def __init__(self, cause: str, hint: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.hint = hint
        self.line = line

    def in_file(self, path: object) -> str:
        return f"{path}{f':{self.line}' if self.line else ''}: {self.cause}."


class Edit(Protocol):
    """One thing that we own in a file. None stands for a file that does not exist.

    The law: removing what was put, with the facts that `put` returned, gives back the same bytes.
    Contents are normalised, so that a change of line ends or indentation is not an edit.
    """

    def read(self, data: bytes | None) -> list[str]:
        """The content of each part of the file that could be ours."""

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        """Add our part, or write it in place of the part whose content is `old`."""

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        """Take out the part with this content."""

    def assumed_facts(self) -> Facts:
        """The likeliest facts for a part that was put without a record."""


class Setting(Edit, Protocol):
    """A value in a place where the user may have one of their own.

    `put` without `old` replaces theirs, and `remove` then gives it back as they wrote it.
    """

    def forget(self, facts: Facts) -> Facts:
        """The facts once the value has become the user's: nothing is left to give back."""


def decode(data: bytes | None) -> str:
    """Text from which `encode` gives back every byte, valid UTF-8 or not."""
    data = data or b""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data:
        raise Unsafe(
            "the file is UTF-16 or binary, not UTF-8 text",
            "Save it as UTF-8, then retry.",
            data.count(b"\n", 0, max(data.find(b"\0"), 0)) + 1,
        )
    return as_text(data)


def as_text(data: bytes | None) -> str:
    """As `decode`, for a file of any kind."""
    return (data or b"").decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def newline_of(text: str) -> str:
    """The line end that most lines have."""
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def starting_facts(data: bytes | None, facts: Facts) -> dict[str, Any]:
    return {CREATED_FILE: True} if data is None else dict(facts)


def too_deep() -> Unsafe:
    return Unsafe(f"nested deeper than {MAX_DEPTH} levels", "Flatten it, then retry.")


def readable(edit: Edit, data: bytes | None) -> list[str]:
    """For what only looks: a file that cannot be edited safely holds no part of ours."""
    try:
        return edit.read(data)
    except Unsafe:
        return []
