"""A source's counters as bytes: columns by their field's name, compressed.

So a new field of `Request` or `RecordedRequest` needs a default, and none may be renamed.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec.structs import astuple

from tokenmax.history.columns import Columns
from tokenmax.history.events import Purpose, RecordedRequest, Thread
from tokenmax.history.limits import Sighting
from tokenmax.history.merge import Digest
from tokenmax.history.reading import Lineage, OwnTotal, Reading
from tokenmax.history.records import Request
from tokenmax.history.store.database import Damaged

Table = dict[str, list[Any]]  # A column that holds only its default is left out.


class PackedRequests(msgspec.Struct, omit_defaults=True):
    names: list[str]
    columns: Table
    lineage: Lineage | None = None
    totals: list[OwnTotal] = []
    limits: list[Sighting] = []


class PackedThread(msgspec.Struct, omit_defaults=True):
    """Sizes alone: the names of tools, skills and files stay in the transcript."""

    columns: Table  # A key that is a number is a row of the requests, which has the time too.
    is_subagent: bool = False
    asides: dict[str, Purpose] = {}
    delegations: int = 0
    release: str = ""
    is_headless: bool = False
    is_embedded: bool = False
    summary_share: float = 0
    efforts: dict[int, str] = {}
    polls: dict[int, float] = {}


def pack(digest: Digest) -> tuple[bytes, bytes]:
    """Its requests, and apart from them its threads, which only the audit unpacks."""
    requests, rest = digest.requests, digest.rest
    table = {name: getattr(requests, name) for name in (*Request.__struct_fields__, "context")}
    columns = _sparse(table, Request)
    packed = PackedRequests(requests.names, columns, rest.lineage, rest.totals, rest.limits)
    rows = {pair: row for row, pair in enumerate(zip(requests.key, requests.time, strict=True))}
    threads = [_packed_thread(thread, rows) for thread in rest.threads]
    return _compressed(packed), _compressed(threads) if threads else b""


def unpack(requests: bytes, threads: bytes) -> Digest:
    with _checked():
        packed = msgspec.msgpack.decode(zlib.decompress(requests), type=PackedRequests)
        columns = Columns(packed.names, [], **_filled(packed.columns, Request))
        reading = Reading(lineage=packed.lineage, totals=packed.totals, limits=packed.limits)
        if threads:
            found = msgspec.msgpack.decode(zlib.decompress(threads), type=list[PackedThread])
            reading.threads = [_thread(each, columns) for each in found]
        return Digest(columns, reading)


def _packed_thread(thread: Thread, rows: dict[tuple[str, float], int]) -> PackedThread:
    columns = map(list, zip(*map(astuple, thread.requests), strict=True))
    table: Table = dict(zip(RecordedRequest.__struct_fields__, columns, strict=False))
    for at, recorded in enumerate(thread.requests):
        if (row := rows.get((recorded.key, recorded.time))) is not None:
            table["key"][at], table["time"][at] = row, 0
    own = {name: getattr(thread, name) for name in PackedThread.__struct_fields__[1:]}
    return PackedThread(_sparse(table, RecordedRequest), **own)


def _thread(packed: PackedThread, requests: Columns) -> Thread:
    table = _filled(packed.columns, RecordedRequest)
    for at, row in enumerate(table["key"]):
        if isinstance(row, int):
            table["key"][at], table["time"][at] = requests.key[row], requests.time[row]
    table["long_results"] = list(map(tuple, table["long_results"]))
    recorded = map(RecordedRequest, *(table[name] for name in RecordedRequest.__struct_fields__))
    own = {name: getattr(packed, name) for name in PackedThread.__struct_fields__[1:]}
    return Thread(requests=list(recorded), **own)


def _defaults(kind: type[msgspec.Struct]) -> dict[str, Any]:
    names: Sequence[str] = kind.__struct_fields__
    return dict(zip(reversed(names), reversed(kind.__struct_defaults__), strict=False))


def _sparse(table: Table, kind: type[msgspec.Struct]) -> Table:
    defaults = _defaults(kind)
    return {
        name: column
        for name, column in table.items()
        if name == "key" or name not in defaults or column.count(defaults[name]) < len(column)
    }


def _filled(table: Table, kind: type[msgspec.Struct]) -> Table:
    rows = len(table.get("key", ()))
    return {name: [default] * rows for name, default in _defaults(kind).items()} | table


def _compressed(content: object) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(content), 3)


@contextmanager
def _checked() -> Iterator[None]:
    try:
        yield
    except (zlib.error, msgspec.DecodeError, TypeError, LookupError) as error:
        raise Damaged(error) from None
