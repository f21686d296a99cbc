"""Keeps each transcript's reading between runs. Deleting the cache, or damage to it, costs time."""

import sys
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from tokenmax import __version__
from tokenmax.measure.usage.locate import Transcript, as_unicode
from tokenmax.measure.usage.records import Reading
from tokenmax.measure.usage.storage import write_whole

DECODER = msgspec.msgpack.Decoder(Reading)


def pack(reading: Reading) -> bytes:
    return msgspec.msgpack.encode(reading)


def unpack(packed: bytes | msgspec.Raw) -> Reading:
    reading, share = DECODER.decode(packed), sys.intern
    # One copy of each name halves the memory of a long history.
    for request in reading.requests:
        request.session = share(request.session)
        request.project = share(request.project)
        request.model = share(request.model)
    return reading


class Cache:
    """One agent's cache file. It keeps only what this run asked for or added."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._old: dict[str, msgspec.Raw] = {}
        self._new: dict[str, msgspec.Raw] = {}
        with suppress(OSError, ValueError):
            data = memoryview(path.read_bytes())
            if data[:4] == _seal(data[4:]):
                self._old = msgspec.msgpack.decode(data[4:], type=dict[str, msgspec.Raw])

    def get(self, file: Transcript) -> Reading | None:
        key = _key(file)
        if key not in self._old:
            return None
        self._new[key] = self._old[key]
        return unpack(self._old[key])

    def put(self, file: Transcript, packed: bytes) -> None:
        self._new[_key(file)] = msgspec.Raw(packed)

    def save(self) -> None:
        if self._new.keys() != self._old.keys():
            body = msgspec.msgpack.encode(self._new)
            with suppress(OSError):
                write_whole(self._path, [_seal(body), body], durable=False)


def _key(file: Transcript) -> str:
    return f"{as_unicode(file.path)} {file.stamp}"


def _seal(body: bytes | memoryview) -> bytes:
    """Fails for damaged bytes, and for those of another release, whose readers may differ."""
    return zlib.crc32(body, zlib.crc32(__version__.encode())).to_bytes(4)
