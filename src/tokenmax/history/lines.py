"""Streams a transcript as typed records, counting what cannot be read instead of stopping."""

import codecs
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Generic, NamedTuple, TypeVar, cast

import msgspec

from tokenmax.history.locate import Source, cause
from tokenmax.history.reading import Reading
from tokenmax.history.records import UNKNOWN

T = TypeVar("T")

MAX_LINE_BYTES = 256 * 1024**2
BUFFER_BYTES = 512 * 1024
# Reading, decoding and counting each run faster on this much at a time than line by line.
CHUNK_BYTES = 128 * 1024
LONG_LINE_BYTES = 1200
# An agent says what kind of record a line is within this many bytes.
HEAD_BYTES = 400
WHOLE = (b"}\n", b"}\r\n")  # How a line ends that was not cut off.


class OutOfTime(Exception):
    """The deadline passed in the middle of a file."""


class Format(NamedTuple, Generic[T]):
    """How one agent's lines are decoded."""

    decode: Callable[[bytes], T]
    marker: bytes  # An object that does not fit is broken if it holds this, else some other record.
    # Most bytes are tool output, so this may cut that from a long line, or return nothing.
    shorten: Callable[[bytes], bytes]
    plain: "Format[T] | None" = None  # One that asks less of a line, for those that do not fit.


def decoder(kind: type[T]) -> Callable[[bytes], T]:
    return msgspec.json.Decoder(kind, strict=False).decode


def lenient(kind: type[T]) -> Callable[[msgspec.Raw], T]:
    """For a part of a line that may have any shape. What does not fit gives the defaults."""
    decode = msgspec.json.Decoder(kind).decode

    def attempt(raw: msgspec.Raw) -> T:
        try:
            return decode(raw)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return kind()

    return attempt


class Lines:
    """One transcript file. An adapter's reader extends it, and fills `reading`."""

    def __init__(self, source: Source, deadline: float) -> None:
        self.path, self.deadline = source.path, deadline
        self.session, self.project = source.session, source.project or UNKNOWN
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
                for lines in self._chunks(file):
                    self._check_time()
                    yield from self.decoded(lines, form)
        except errors as error:
            self.reading.failure = cause(error)

    def decoded(self, lines: Iterable[bytes], form: Format[T]) -> list[T]:
        decode, shorten, records = form.decode, form.shorten, []
        for whole in lines:
            line = whole
            if len(line) > LONG_LINE_BYTES and line.endswith(WHOLE) and not (line := shorten(line)):
                continue
            try:
                records.append(decode(line))
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                records += self._second_try(whole, form, error)
        return records

    def _second_try(self, line: bytes, form: Format[T], error: Exception) -> Iterator[T]:
        if not (bare := line.removeprefix(codecs.BOM_UTF8).strip()):
            return
        is_misfit = isinstance(error, msgspec.ValidationError)
        if not is_misfit:
            # JavaScript writes half a surrogate pair where it cuts a text; msgspec rejects that.
            with suppress(ValueError, msgspec.DecodeError, RecursionError):
                text = json.dumps(json.loads(bare.decode(errors="replace")), ensure_ascii=False)
                yield form.decode(text.encode(errors="replace"))
                return
        if form.plain:
            yield from self.decoded([line], form.plain)
        else:
            is_other = is_misfit and bare.startswith(b"{") and bare.endswith(b"}")
            self.reading.broken_lines += form.marker in line or not is_other

    def _chunks(self, file: IO[bytes]) -> Iterable[list[bytes]]:
        self._check_time()
        size = os.fstat(file.fileno()).st_size
        if self.path.endswith(".json"):
            # One object over many lines. Cut at the limit, it counts as broken.
            return [[file.read(min(size, MAX_LINE_BYTES))]]
        if size < MAX_LINE_BYTES and not self.path.endswith(".zst"):
            return iter(partial(file.readlines, CHUNK_BYTES), [])
        return self._within_limits(file)

    def _within_limits(self, file: IO[bytes]) -> Iterator[list[bytes]]:
        while line := file.readline(MAX_LINE_BYTES):
            if len(line) < MAX_LINE_BYTES:
                yield [line]
                continue
            self.reading.broken_lines += 1
            while line and not line.endswith(b"\n"):
                line = file.readline(BUFFER_BYTES)
                self._check_time()

    def _check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime
