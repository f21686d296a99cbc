"""Sealed files in the cache folder. Losing one, or damage to it, only costs time."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from tokenmax import __version__
from tokenmax.measure.usage.storage import write_whole

T = TypeVar("T")


def load(path: Path, kind: type[T]) -> T | None:
    with suppress(OSError, ValueError, msgspec.DecodeError):
        data = memoryview(path.read_bytes())
        if data[:4] == _seal(data[4:]):
            return msgspec.msgpack.decode(data[4:], type=kind)
    return None


def store(path: Path, content: object) -> None:
    body = msgspec.msgpack.encode(content)
    with suppress(OSError):
        write_whole(path, [_seal(body), body], durable=False)


def _seal(body: bytes | memoryview) -> bytes:
    """Differs for damaged bytes, and in another release, whose readers may count otherwise."""
    return zlib.crc32(body, zlib.crc32(__version__.encode())).to_bytes(4)
