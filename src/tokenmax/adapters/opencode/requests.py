"""Reads the requests in OpenCode's database, from the tables of both releases."""

import heapq
import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

import msgspec

from tokenmax.adapters.opencode.database import LAYOUTS, Database, Session, reading, text
from tokenmax.history.lines import OutOfTime, decoder
from tokenmax.history.locate import Source
from tokenmax.history.reading import Reading
from tokenmax.history.records import UNKNOWN, YEAR_2000, YEAR_2200, Count, Request

T = TypeVar("T")

_COLUMNS = "CAST(time_created AS REAL), id, CAST(data AS BLOB)"
OLD_ROWS = f"SELECT {_COLUMNS}, '' FROM message WHERE session_id = ?1 ORDER BY time_created, id"
NEW_ROWS = f"SELECT {_COLUMNS}, type FROM session_message WHERE session_id = ?1 {{}} ORDER BY seq"
# The upgrade copies each message under its id. The original has a compaction's tokens too.
NOT_COPIED = "AND id NOT IN (SELECT id FROM message WHERE session_id = ?1)"


class Cached(msgspec.Struct, gc=False):
    read: Count | None = None
    write: Count | None = None


class Usage(msgspec.Struct, gc=False):
    input: Count | None  # Without the cache's tokens.
    output: int | None  # Without `reasoning`, so below zero where a provider counts that apart.
    reasoning: Count | None = None
    cache: Cached | None = None

    def counters(self) -> tuple[int, int, int, int, int]:
        """It does not say for how long the cache was written."""
        cache, output = self.cache or Cached(), (self.output or 0) + (self.reasoning or 0)
        return self.input or 0, cache.read or 0, cache.write or 0, 0, min(max(output, 0), 10**12)


class Model(msgspec.Struct, gc=False, rename={"provider": "providerID"}):
    id: str = ""
    provider: str = ""


class Message(msgspec.Struct, gc=False, rename={"name": "modelID", "provider": "providerID"}):
    """Release 1 has the model's `name` and `provider`, release 2 its `model`."""

    name: str = ""
    provider: str = ""
    model: Model | None = None
    tokens: Usage | None = None


class Row(NamedTuple):
    time: float
    id: str
    data: bytes
    type: str  # Empty in release 1's table.


decode_message = decoder(Message)


class Messages:
    """One database. `reading` is whole once every conversation's rows have been through it."""

    def __init__(self, database: Database, deadline: float) -> None:
        self.database, self.deadline, self.reading = database, deadline, Reading()
        self._sessions = database.conversations()
        self._keys: set[str] = set()
        self._model = UNKNOWN
        has_old, has_new = (table in database.tables for _, table in LAYOUTS)
        self._queries = [OLD_ROWS] * has_old + [NEW_ROWS.format(NOT_COPIED * has_old)] * has_new

    def conversations(self) -> Iterator[tuple[Session, Iterator[Row]]]:
        """The oldest first, so that a request stays with its origin. A subagent's has its
        parent's id and folder."""
        for session in sorted(self._sessions.values(), key=lambda each: each.created):
            top, seen = session, set()
            while top.parent in self._sessions and top.id not in seen:
                seen.add(top.id)
                top = self._sessions[top.parent]
            rows = heapq.merge(*(self._rows(query, session.id) for query in self._queries))
            yield session._replace(id=top.id, folder=top.folder or UNKNOWN), rows

    def request(self, session: Session, row: Row) -> Request | None:
        """A fork copies a request under a new id, so its time and counters are its key."""
        if (message := decoded(decode_message, row.data)) is None:
            self.reading.broken_lines += 1
            return None
        model = message.model or Model(message.name, message.provider)
        if model.id:  # A compaction may name none.
            self._model = f"{model.provider or UNKNOWN}/{model.id}"
        if not message.tokens or not any(counters := message.tokens.counters()):
            return None
        if not YEAR_2000 <= row.time <= YEAR_2200:
            self.reading.broken_lines += 1
            return None
        key = " ".join(map(str, (row.time, *counters)))
        request = Request(key, row.time, session.id, session.folder, self._model, *counters)
        if key not in self._keys:
            self._keys.add(key)
            self.reading.requests.append(request)
        return request

    def _rows(self, query: str, session: str) -> Iterator[Row]:
        for milliseconds, name, data, kind in self.database.rows(query, (session,)):
            if time.monotonic() > self.deadline:
                raise OutOfTime
            yield Row((milliseconds or 0) / 1000, text(name), data or b"", text(kind))


def decoded(decode: Callable[[bytes], T], data: bytes) -> T | None:
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        return decode(data)
    # JavaScript writes half a surrogate pair where it cuts a text; msgspec rejects that.
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        mended = json.dumps(json.loads(data.decode(errors="replace")), ensure_ascii=False)
        return decode(mended.encode(errors="replace"))
    return None


def read(source: Source, deadline: float) -> Reading:
    def requests(database: Database) -> Reading:
        messages = Messages(database, deadline)
        for session, rows in messages.conversations():
            for row in rows:
                messages.request(session, row)
        return messages.reading

    return reading(source.path, requests)
