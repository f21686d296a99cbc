"""Streams a transcript as typed records, counting what cannot be read instead of stopping."""

import codecs
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Generic, TypeVar, cast

import msgspec

from tokenmax.history.records import Reading

T = TypeVar("T")

MAX_LINE_BYTES = 256 * 1024**2
# Such a file is read in a moment, so its lines need no check of their length or of the time.
SMALL_FILE_BYTES = 4 * 1024**2
BUFFER_BYTES = 512 * 1024
LONG_LINE_BYTES = 1200
# An agent says what kind of record a line is within this many bytes.
HEAD_BYTES = 400
WHOLE = (b"}\n", b"}\r\n")  # How a line ends that was not cut off.


class OutOfTime(Exception):
    """The deadline passed in the middle of a file."""


class Format(Generic[T]):
    """How one agent's lines are decoded.

    An object that does not fit `kind` is broken if it holds `marker`, else some other record.
    Most bytes are tool output, so `shorten` may cut that from a long line, or return nothing.
    """

    def __init__(self, kind: type[T], marker: bytes, shorten: Callable[[bytes], bytes]) -> None:
        self.decode = msgspec.json.Decoder(kind, strict=False).decode
        self.marker = marker
        self.shorten = shorten


class Source:
    """One transcript file. What is skipped is noted in `reading`, which its reader fills."""

    def __init__(self, path: str, deadline: float = math.inf) -> None:
        self.path = path
        self.deadline = deadline
        self.reading = Reading()

    def records(self, form: Format[T]) -> Iterator[T]:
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
                yield from self.decoded(self._lines(file), form)
        except errors as error:
            self.reading.failure = getattr(error, "strerror", None) or str(error)

    def decoded(self, lines: Iterable[bytes], form: Format[T]) -> Iterator[T]:
        decode, shorten = form.decode, form.shorten
        for line in lines:
            if len(line) > LONG_LINE_BYTES and line.endswith(WHOLE) and not (line := shorten(line)):
                continue
            try:
                yield decode(line)
            except msgspec.ValidationError:
                is_object = line.lstrip().startswith(b"{") and line.rstrip().endswith(b"}")
                self.reading.broken_lines += form.marker in line or not is_object
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                yield from self._second_try(line, form)

    def _second_try(self, line: bytes, form: Format[T]) -> Iterator[T]:
        """JavaScript writes half a surrogate pair where it cuts a text; msgspec rejects that."""
        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            return
        try:
            text = json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False)
            yield form.decode(text.encode(errors="replace"))
        except (ValueError, msgspec.DecodeError, RecursionError):
            self.reading.broken_lines += 1

    def _lines(self, file: IO[bytes]) -> Iterable[bytes]:
        self._check_time()
        size = os.fstat(file.fileno()).st_size
        if self.path.endswith(".json"):
            # One object over many lines. Cut at the limit, it counts as broken.
            return [file.read(min(size, MAX_LINE_BYTES))]
        is_small = size <= SMALL_FILE_BYTES and not self.path.endswith(".zst")
        return file if is_small else self._within_limits(file)

    def _within_limits(self, file: IO[bytes]) -> Iterator[bytes]:
        while line := file.readline(MAX_LINE_BYTES):
            self._check_time()
            if len(line) < MAX_LINE_BYTES:
                yield line
                continue
            self.reading.broken_lines += 1
            while line and not line.endswith(b"\n"):
                line = file.readline(BUFFER_BYTES)
                self._check_time()

    def _check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime
