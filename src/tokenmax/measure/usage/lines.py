"""Streams a transcript as typed lines, counting what cannot be read instead of stopping."""

import codecs
import math
import sys
import time
from collections.abc import Iterable, Iterator
from typing import IO, TypeVar, cast

import msgspec

from tokenmax.measure.usage.records import Reading

T = TypeVar("T")

MAX_LINE_BYTES = 256 * 1024**2
BUFFER_BYTES = 256 * 1024


class OutOfTime(Exception):
    """The deadline passed in the middle of a file."""


class Source:
    """One transcript file. What is skipped is noted in `reading`, which its reader fills."""

    def __init__(self, path: str, deadline: float = math.inf) -> None:
        self.path = path
        self.deadline = deadline
        self.reading = Reading()

    def decoded(
        self, lines: Iterable[bytes], decoder: "msgspec.json.Decoder[T]", marker: bytes
    ) -> Iterator[T]:
        """Each line that fits the decoder. An object that does not is broken if it has `marker`."""
        decode = decoder.decode
        for line in lines:
            try:
                yield decode(line)
            except msgspec.ValidationError:
                self.reading.broken_lines += marker in line or not line.lstrip().startswith(b"{")
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                yield from self._second_try(line, decoder)

    def _second_try(self, line: bytes, decoder: "msgspec.json.Decoder[T]") -> Iterator[T]:
        """JavaScript writes half a surrogate pair where it cuts a text; msgspec rejects that."""
        import json

        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            return
        try:
            text = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
            yield decoder.decode(text.encode(errors="replace"))
        except (ValueError, msgspec.DecodeError, RecursionError):
            self.reading.broken_lines += 1

    def lines(self) -> Iterator[bytes]:
        """A .json file is one line."""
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
                file = open(self.path, "rb", buffering=BUFFER_BYTES)  # noqa: SIM115
            with file:
                yield from self._bounded(file)
        except errors as error:
            self.reading.failure = getattr(error, "strerror", None) or str(error)

    def _bounded(self, file: IO[bytes]) -> Iterator[bytes]:
        whole = self.path.endswith(".json")
        read = file.read if whole else file.readline
        deadline, now = self.deadline, time.monotonic
        too_long = False
        while piece := read(MAX_LINE_BYTES):
            if now() > deadline:
                raise OutOfTime
            if too_long or len(piece) == MAX_LINE_BYTES:
                self.reading.broken_lines += not too_long
                too_long = whole or not piece.endswith(b"\n")
            else:
                yield piece
