"""The store's rows: one for each transcript, which a later reading of that transcript replaces."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from hashlib import blake2b
from sqlite3 import Connection
from typing import NamedTuple

from msgspec.structs import replace

from tokenmax.history import cache
from tokenmax.history.locate import as_unicode
from tokenmax.history.merge import Digest
from tokenmax.history.store.packing import pack, unpack


class StoredSource(NamedTuple):
    history: int
    name: int
    stamp: int
    reader: int
    has_events: bool
    last: float  # 0 without requests.


def number(*texts: object) -> int:
    """Stands for a path or an id, in eight bytes."""
    text = as_unicode("\0".join(map(str, texts)))
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def history_id(db: Connection, agent: str, folder: str) -> int:
    db.execute("INSERT OR IGNORE INTO histories (agent, folder) VALUES (?, ?)", (agent, folder))
    query = "SELECT id FROM histories WHERE agent = ? AND folder = ?"
    return int(db.execute(query, (agent, folder)).fetchone()[0])


def revise(db: Connection, history: int) -> None:
    """At random, so that a store that is begun anew never repeats one."""
    revision = int.from_bytes(os.urandom(7))
    db.execute("UPDATE histories SET revision = ? WHERE id = ?", (revision, history))


def rows(db: Connection, histories: Iterable[int]) -> dict[int, StoredSource]:
    query = f"SELECT {', '.join(StoredSource._fields)} FROM sources WHERE history = ?"
    return {
        found[1]: StoredSource(*found) for it in histories for found in db.execute(query, (it,))
    }


def put(
    db: Connection, history: int, name: int, stamp: int, digest: Digest, *, has_events: bool
) -> None:
    """What the transcript has lost since it was last read moves to a row of its own."""
    query = "SELECT stamp, reader, requests, threads FROM sources WHERE name = ?"
    if known := db.execute(query, (name,)).fetchone():
        before = unpack(*known[2:])
        if not has_events:
            digest = Digest(digest.requests, replace(digest.rest, threads=before.rest.threads))
        is_same_reader = known[1] == cache.code_checksum()
        if known[0] != stamp and (lost := _lost(before, digest, is_same_reader)).requested():
            _insert(db, history, number(name, known[0], stamp), 0, lost, has_events=False)
    _insert(db, history, name, stamp, digest, has_events=has_events)


def load(
    db: Connection,
    known: dict[int, StoredSource],
    since: float,
    threads_since: float,
    beside: Sequence[Digest],
) -> dict[int, Digest]:
    """Those of the `known` rows that reach `since`, and all that they or those `beside` rest on."""
    found: dict[int, Digest] = {}
    asked: set[str] = set()
    names: Collection[int] = [name for name, row in known.items() if row.last >= max(since, 1)]
    while True:
        for name in names:
            threads = "threads" if known[name].last >= threads_since else "x''"
            query = f"SELECT requests, {threads} FROM sources WHERE name = ?"
            found[name] = unpack(*db.execute(query, (name,)).fetchone())
        newest = [found[name] for name in names]
        wanted = {it for digest in (*beside, *newest) for it in _needed(digest)} - asked
        asked, beside = asked | wanted, ()
        query = "SELECT source FROM links WHERE conversation = ?"
        linked = {name for it in wanted for (name,) in db.execute(query, (number(it),))}
        if not (names := sorted(linked & known.keys() - found.keys())):
            return found


def _insert(
    db: Connection, history: int, name: int, stamp: int, digest: Digest, *, has_events: bool
) -> None:
    last = max(digest.requested().values(), default=0)
    row = name, history, stamp, cache.code_checksum(), has_events, last, *pack(digest)
    # A replaced row keeps its number, so that the rescue of a damaged file can count them off.
    columns = "(rowid, name, history, stamp, reader, has_events, last, requests, threads)"
    values = "((SELECT rowid FROM sources WHERE name = ?), ?, ?, ?, ?, ?, ?, ?, ?)"
    db.execute(f"INSERT OR REPLACE INTO sources {columns} VALUES {values}", (name, *row))
    links = [(number(conversation), name) for conversation in set(_held(digest))]
    db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?)", links)


def _lost(before: Digest, now: Digest, is_same_reader: bool) -> Digest:
    """Another reader may drop a request on purpose, from a conversation and time that it read."""
    held, sessions = now.requested(), now.requests.tally("session")
    first, last = min(held.values(), default=0), max(held.values(), default=0)
    pairs = zip(before.requests.key, before.requests.named("session"), strict=True)
    deleted = {key for key, session in pairs if session not in sessions}

    def is_replaced(key: str, time: float) -> bool:
        return key in held or (not (is_same_reader or key in deleted) and first <= time <= last)

    lost = before.without(is_replaced)
    threads = [it for it in before.rest.threads if not any(r.key in held for r in it.requests)]
    return Digest(lost.requests, replace(lost.rest, threads=threads))


def _held(digest: Digest) -> Iterator[str]:
    yield from digest.requests.tally("session")
    yield from (total.origin for total in digest.rest.totals)
    if digest.rest.lineage:
        yield digest.rest.lineage.id


def _needed(digest: Digest) -> Iterator[str]:
    """A fork repeats its origin's requests, and an agent's own total covers whole conversations."""
    for total in digest.rest.totals:
        yield from (total.origin, *total.sessions)
    if digest.rest.lineage and digest.rest.lineage.parent:
        yield digest.rest.lineage.parent
