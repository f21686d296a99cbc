"""Sealed files in the cache folder. Losing one, or damage to it, only costs time."""

import os
import zlib
from contextlib import suppress
from functools import cache
from glob import glob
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
    package, checksum = Path(__file__).parents[1], zlib.crc32(msgspec.__version__.encode())
    names = (name for it in SOURCES for name in glob(it, root_dir=package, recursive=True))
    for name in sorted(names):
        with open(os.path.join(package, name), "rb", buffering=0) as file:
            checksum = zlib.crc32(file.read(), checksum)
    return checksum
