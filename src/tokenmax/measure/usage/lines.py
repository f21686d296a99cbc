"""Streams a transcript as typed lines, counting what cannot be read instead of stopping."""

import codecs
import math
import re
import sys
import time
from collections.abc import Iterable, Iterator
from typing import IO, Generic, TypeVar, cast

import msgspec

from tokenmax.measure.usage.records import Reading

T = TypeVar("T")

MAX_LINE_BYTES = 256 * 1024**2
BATCH_BYTES = 256 * 1024
LONG_LINE_BYTES = 1500
HEAD_BYTES = 400


class OutOfTime(Exception):
    """The deadline passed in the middle of a file."""


class Format(Generic[T]):
    """How one agent's lines are decoded.

    A line that does not fit `kind` is broken if it holds `marker`, and else some other record.
    `bulk` matches near the start of the records that carry tool output and never usage.
    """

    def __init__(self, kind: type[T], *, marker: bytes, bulk: bytes) -> None:
        self.decode = msgspec.json.Decoder(kind).decode
        self.marker = marker
        self.is_bulk = re.compile(bulk).search


class Source:
    """One transcript file. What is skipped is noted in `reading`, which its reader fills."""

    def __init__(self, path: str, deadline: float = math.inf) -> None:
        self.path = path
        self.deadline = deadline
        self.reading = Reading()

    def records(self, form: Format[T]) -> Iterator[T]:
        for lines in self._batches():
            # Most bytes are in long lines of tool output, which need only be whole.
            wanted = [
                line
                for line in lines
                if len(line) < LONG_LINE_BYTES
                or not (form.is_bulk(line, 0, HEAD_BYTES) and line.endswith((b"}\n", b"}\r\n")))
            ]
            yield from self.decoded(wanted, form)

    def decoded(self, lines: Iterable[bytes], form: Format[T]) -> list[T]:
        records, decode = [], form.decode
        for line in lines:
            try:
                records.append(decode(line))
            except msgspec.ValidationError:
                is_object = line.lstrip().startswith(b"{")
                self.reading.broken_lines += form.marker in line or not is_object
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                records += self._second_try(line, form)
        return records

    def _second_try(self, line: bytes, form: Format[T]) -> Iterator[T]:
        """JavaScript writes half a surrogate pair where it cuts a text; msgspec rejects that."""
        import json

        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            return
        try:
            text = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
            yield form.decode(text.encode(errors="replace"))
        except (ValueError, msgspec.DecodeError, RecursionError):
            self.reading.broken_lines += 1

    def _batches(self) -> Iterator[list[bytes]]:
        errors: tuple[type[Exception], ...] = (OSError, EOFError)
        try:
            if self.path.endswith(".zst"):
                if sys.version_info >= (3, 14):
                    from compression import zstd
                else:
                    from backports import zstd
                errors += (zstd.ZstdError,)
                file = cast(IO[bytes], zstd.open(self.path, "rb"))
            else:
                file = open(self.path, "rb", buffering=BATCH_BYTES)  # noqa: SIM115
            with file:
                yield from self._bounded(file)
        except errors as error:
            self.reading.failure = getattr(error, "strerror", None) or str(error)

    def _bounded(self, file: IO[bytes]) -> Iterator[list[bytes]]:
        """Lines, a few at a time. A .json file is one line."""
        whole = self.path.endswith(".json")
        read = file.read if whole else file.readline
        lines, size, too_long = [], 0, False
        while line := read(MAX_LINE_BYTES):
            if too_long or len(line) == MAX_LINE_BYTES:
                self.reading.broken_lines += not too_long
                too_long = whole or not line.endswith(b"\n")
            else:
                lines.append(line)
            size += len(line)
            if size > BATCH_BYTES:
                self._check_time()
                yield lines
                lines, size = [], 0
        self._check_time()
        yield lines

    def _check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime
