"""Sealed files in the cache folder. Losing one, or damage to it, only costs time."""

import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from tokenmax.system import disk

T = TypeVar("T")

# Below the package: the code that decides what a transcript counts as.
SOURCES = ("adapters/*/*.py", "history/**/*.py", "audit/**/*.py")


def load(path: Path, kind: type[T]) -> T | None:
    with suppress(OSError, ValueError, msgspec.DecodeError):
        data = memoryview(path.read_bytes())
        if data[:4] == _seal(data[4:]):
            return msgspec.msgpack.decode(data[4:], type=kind)
    return None


def store(path: Path, content: object) -> None:
    body = msgspec.msgpack.encode(content)
    with suppress(OSError):
        disk.write_private(path, _seal(body), body, durable=False)


def _seal(body: bytes | memoryview) -> bytes:
    """Differs for damaged bytes, and for other readers, which may count otherwise."""
    return zlib.crc32(body, code_checksum()).to_bytes(4)


@cache
def code_checksum() -> int:
    package = Path(__file__).parents[1]
    files = sorted(path for pattern in SOURCES for path in package.glob(pattern))
    return zlib.crc32(b"".join([msgspec.__version__.encode(), *map(Path.read_bytes, files)]))
