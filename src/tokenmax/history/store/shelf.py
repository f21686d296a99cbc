"""One agent's part of the store: what it has of the transcripts, and what it has beyond them."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from tokenmax.errors import UserError
from tokenmax.history import cache
from tokenmax.history.locate import Search, Source
from tokenmax.history.merge import Digest
from tokenmax.history.store import baseline, coverage, revision, sources
from tokenmax.history.store.coverage import Coverage
from tokenmax.history.store.database import Database
from tokenmax.history.store.gaps import Gap
from tokenmax.history.store.place import baseline as baseline_path
from tokenmax.history.store.revision import BASELINE, folder_name, histories
from tokenmax.history.store.sources import StoredSource
from tokenmax.system import disk

Read = tuple[Source, Digest, bool]  # The last says whether it was read with its events.


class Reach(NamedTuple):
    """How far back a report needs the requests of deleted transcripts, and their threads."""

    since: float
    threads_since: float


class Beyond(NamedTuple):
    """What the store adds to an agent's transcripts."""

    digests: Sequence[Digest] = ()
    is_all: bool = True  # No older request was left in the store.
    coverage: Coverage = Coverage()
    stamps: Sequence[str] = ()


def migrate(database: Database, *, may_write: bool) -> dict[str, baseline.AgentBaseline]:
    """Moves a baseline.json into the store. Gives its content where that cannot be done."""
    path = baseline_path(database.host)
    try:
        parts = baseline.load(path)
    except UserError as error:
        database.refused_baseline = [f"{error.message} Its counts are left out. {error.hint}"]
        return {}
    if parts is None:
        return {}

    def change(db: Connection) -> bool:
        for agent, part in parts.items():
            history, last = sources.history_id(db, agent, BASELINE), 0.0
            for digest in part.digests():
                # Named by its content, so a second migration of the same file adds nothing.
                name = sources.number(agent, msgspec.json.encode(digest).decode())
                sources.put(db, history, name, 0, digest, has_events=False)
                last = max([last, *digest.requested().values()])
            _record(db, history, _coverage_of(part, last))
        return True

    if not (may_write and database.write(change)):
        return parts
    with suppress(OSError):  # Another run was first, or the next one tries again.
        disk.delete(path)
    return {}


class Shelf:
    def __init__(self, database: Database, search: Search, *, may_write: bool) -> None:
        self._database, self._host, self._may_write = database, database.host, may_write
        self._agent, self._search = search.agent, search
        self._folder = folder_name(search.folders, self._host)
        top = f"{search.folders[0].parent}{os.sep}" if search.folders else ""
        # No path of a home is in a name, so that the home can move.
        self._names = {
            it: sources.number(it.agent, self._folder, it.path.removeprefix(top), it.session)
            for it in search.sources
        }
        self._known = database.read(self._rows, may_move=may_write) or {}

    def is_kept(self, source: Source) -> bool:
        row = self._known.get(self._names[source])
        return row is not None and row.stamp == sources.number(source.stamp)

    def is_current(self, source: Source, *, with_events: bool) -> bool:
        """Kept, and by this release's reader."""
        if not self.is_kept(source):
            return False
        row = self._known[self._names[source]]
        return row.reader == cache.code_checksum() and row.has_events >= with_events

    def keep(self, readings: Iterable[Read]) -> None:
        new = [
            (source, digest, has_events)
            for source, digest, has_events in readings
            if not (digest.rest.failure or self.is_current(source, with_events=has_events))
        ]

        def change(db: Connection) -> None:
            history = sources.history_id(db, self._agent, self._folder)
            for source, digest, has_events in new:
                stamp = sources.number(source.stamp)
                sources.put(db, history, self._names[source], stamp, digest, has_events=has_events)
            sources.revise(db, history)

        if new and self._may_write:
            self._database.write(change)

    def note_look(self, unread: Sequence[Source] = ()) -> None:
        """Call it after `keep`. The `unread` sources count as a gap until a later look."""

        def change(db: Connection) -> None:
            history = sources.history_id(db, self._agent, self._folder)
            _record(db, history, self._coverage(db, unread))

        if self._may_write and self._search.folders:
            self._database.write(change)

    def exchange(
        self,
        read: Sequence[Digest],
        has_events: bool,
        saved: baseline.AgentBaseline | None,
        wanted: Reach,
    ) -> Beyond:
        """Keeps what was `read`, a digest for each source, and gives what else there is.

        `saved` is a baseline that is not in the store.
        """
        database = self._database
        for _ in range(2):  # Again if it proves damaged, which may be seen only at the end.
            renewals = database.renewals
            self.keep((*it, has_events) for it in zip(self._search.sources, read, strict=True))
            self.note_look()
            # Before the loading, so that another writer can only make a cache seem stale.
            stamps = revision.stamps(Database(self._host, database.patience), self._search)
            query = partial(self._beyond, read, wanted)
            found = database.read(query, may_move=self._may_write) or Beyond()
            found = found._replace(stamps=stamps)
            if database.renewals == renewals:
                break
            self._known = {}
        if not saved:
            return found
        old = baseline.uncorrected(list(saved.digests()), [*read, *found.digests])
        known = _both(found.coverage, _coverage_of(saved))
        return found._replace(digests=[*found.digests, *old], coverage=known)

    def _beyond(self, read: Sequence[Digest], wanted: Reach, db: Connection) -> Beyond:
        pairs = zip(self._search.sources, read, strict=True)
        here = {self._names[source] for source, digest in pairs if not digest.rest.failure}
        gone = {name: row for name, row in self._rows(db).items() if row.last and name not in here}
        found = sources.load(db, gone, *wanted, read)
        own = histories(db, self._agent, self._folder, self._host)
        of_baseline = {it.id for it in own if it.folder == BASELINE}
        old = [it for name, it in found.items() if gone[name].history in of_baseline]
        new = [it for name, it in found.items() if gone[name].history not in of_baseline]
        digests = [*new, *baseline.uncorrected(old, [*read, *new])]
        return Beyond(digests, len(found) == len(gone), self._coverage(db))

    def _rows(self, db: Connection) -> dict[int, StoredSource]:
        own = histories(db, self._agent, self._folder, self._host)
        return sources.rows(db, [it.id for it in own])

    def _coverage(self, db: Connection, unread: Sequence[Source] = ()) -> Coverage:
        """As it is with a look at this moment."""
        own = histories(db, self._agent, self._folder, self._host)
        by_folder = {it.folder: Coverage.parse(it.coverage) for it in own}
        if not (known := by_folder.get(self._folder, Coverage())).looked:
            known = by_folder.get(BASELINE, known)
            known.looked = max(known.looked, coverage.first_record(self._host, self._agent))
        now, rows, names = time.time(), self._rows(db), set(self._names.values())
        if not (rows or names):
            return Coverage(now)
        times = [min(source.modified, now) for source in unread]
        left = [*times, *(row.last for name, row in rows.items() if name in names)]
        # A row without a stamp was never a whole transcript.
        gone = (row.last for name, row in rows.items() if row.stamp and name not in names)
        start = coverage.whole_from(self._host, self._agent, now, left, max(gone, default=0))
        gap: Gap | None = (min(times), max(times)) if times else None
        return known.after_a_look(now, start, gap)


def _coverage_of(part: baseline.AgentBaseline, looked: float = 0) -> Coverage:
    gaps = [(0.0, part.complete_after)] if part.complete_after else []
    return Coverage(looked, gaps, part.unreadable_files)


def _both(one: Coverage, other: Coverage) -> Coverage:
    unreadable = max(one.unreadable_files, other.unreadable_files)
    return Coverage(one.looked, coverage.joined([*one.gaps, *other.gaps]), unreadable)


def _record(db: Connection, history: int, now: Coverage) -> None:
    text = msgspec.json.encode(now).decode()
    (before,) = db.execute("SELECT coverage FROM histories WHERE id = ?", (history,)).fetchone()
    db.execute("UPDATE histories SET coverage = ? WHERE id = ?", (text, history))
    if before == "{}" or Coverage.parse(before).gaps != now.gaps:
        sources.revise(db, history)
