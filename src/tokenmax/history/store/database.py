"""The store's SQLite file: its tables, its version, and what happens when it cannot be used.

Each write is one transaction, so a kill or a full disk leaves the state before it.
"""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from tokenmax.errors import UserError
from tokenmax.history.store import place
from tokenmax.system import disk
from tokenmax.system.host import Host

T = TypeVar("T")

VERSION = 1
TABLES = (
    # One agent's transcripts in one folder. `revision` changes whenever a report would.
    """CREATE TABLE histories (
        id INTEGER PRIMARY KEY, agent TEXT NOT NULL, folder TEXT NOT NULL,
        revision INTEGER NOT NULL DEFAULT 0, coverage TEXT NOT NULL DEFAULT '{}',
        UNIQUE (agent, folder))""",
    # What one transcript gave. Names, stamps and readers are hashes; `last` is a request's time.
    """CREATE TABLE sources (
        name INTEGER NOT NULL UNIQUE, history INTEGER NOT NULL, stamp INTEGER NOT NULL,
        reader INTEGER NOT NULL, has_events INTEGER NOT NULL, last REAL NOT NULL,
        requests BLOB NOT NULL, threads BLOB NOT NULL)""",
    "CREATE INDEX by_history ON sources (history, name, stamp, reader, has_events, last)",
    # The conversations in each source, by which a fork finds its origin.
    """CREATE TABLE links (
        conversation INTEGER, source INTEGER, PRIMARY KEY (conversation, source)) WITHOUT ROWID""",
)
# SQLITE_ERROR is what a missing table or column gives.
SIGNS_OF_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError)


class Damaged(Exception):
    """The file is no store of ours, or a row does not unpack."""


class Database:
    def __init__(self, host: Host, patience: float = 30) -> None:
        """`patience` is how many seconds to wait for another writer."""
        self.host, self.path, self.patience = host, place.database(host), patience
        self.failures: dict[str, None] = {}
        self.renewals = 0  # How often it has set the file aside.
        self.refused_baseline: list[str] = []

    @property
    def warnings(self) -> list[str]:
        """The background may have set a store aside, so it is named for as long as it is there."""
        return [
            *self.failures,
            *self.refused_baseline,
            *(
                f"A damaged usage store was set aside as {path}, and old counts may be "
                "missing. Restore the store from a backup, or delete that file to go on."
                for path in place.damaged(self.host)
            ),
        ]

    def read(self, query: Callable[[sqlite3.Connection], T], *, may_move: bool) -> T | None:
        """None if there is no store, or none that can be used."""
        if not os.path.lexists(self.path):
            return None
        return self._attempt(query, is_writing=False, may_move=may_move)

    def write(self, change: Callable[[sqlite3.Connection], T]) -> T | None:
        """None if nothing was written, as after any failure."""
        if self.failures:
            return None
        return self._attempt(change, is_writing=True, may_move=True)

    def _attempt(
        self, action: Callable[[sqlite3.Connection], T], *, is_writing: bool, may_move: bool
    ) -> T | None:
        try:
            if is_writing:
                self._create()
            if not self.path.is_file():
                raise OSError("Not a regular file")
            seen = self.path.stat()
            try:
                return self._transaction(action, is_writing)
            except Damaged as error:
                if not may_move:
                    raise UserError(f"The usage store {self.path} is damaged: {error}.") from None
            self._set_aside(seen)
            self.renewals += 1
            return self._attempt(action, is_writing=True, may_move=False) if is_writing else None
        except UserError as error:
            self.failures[f"{error.message} It was left alone. {error.hint}".strip()] = None
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            loss = "New counts were not kept" if is_writing else "Its counts are left out"
            self.failures[f"{self.path}: {cause}. {loss}; the next run tries again."] = None
            self.patience = 0
        return None

    def _transaction(self, action: Callable[[sqlite3.Connection], T], is_writing: bool) -> T | None:
        address = f"{self.path.as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(address, self.patience, uri=True)) as db, db:
                db.execute("PRAGMA page_size = 1024")  # Rows of a few kB waste less of these.
                db.execute("BEGIN IMMEDIATE" if is_writing else "BEGIN")
                return action(db) if self._has_tables(db, is_writing) else None
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in SIGNS_OF_DAMAGE:
                raise Damaged(error) from None
            raise
        except UnicodeDecodeError:  # SQLite's own message quotes the damaged bytes.
            raise Damaged("its tables cannot be read") from None

    def _has_tables(self, db: sqlite3.Connection, is_writing: bool) -> bool:
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
            raise UserError(
                f"The usage store {self.path} is from a newer tokenmax "
                f"(format {version}, not {VERSION}).",
                "Upgrade tokenmax to use its counts.",
            )
        if version == VERSION:
            return True
        if db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise Damaged("it is another program's database")
        for statement in (*TABLES, f"PRAGMA user_version = {VERSION}") if is_writing else ():
            db.execute(statement)
        return is_writing

    def _create(self) -> None:
        """SQLite would make it readable by all. Its journal takes this file's mode."""
        with suppress(FileExistsError):
            disk.create(self.path, b"", mode=disk.PRIVATE_FILE)

    def _set_aside(self, seen: os.stat_result) -> None:
        name = place.DAMAGED.format(f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
        aside = self.path.with_name(name)
        # Another run may have been first, and have begun a new store.
        with suppress(FileNotFoundError):
            if os.path.samestat(seen, self.path.stat()):
                for ending in ("", place.JOURNAL):
                    os.rename(f"{self.path}{ending}", f"{aside}{ending}")
        if aside.exists():
            self._attempt(partial(_rescue, aside), is_writing=True, may_move=False)


def _rescue(damaged: Path, db: sqlite3.Connection) -> None:
    """Copies the rows that are whole, so that one bad byte does not cost years."""
    address = f"{damaged.as_uri()}?immutable=1"
    with suppress(*UNREADABLE), closing(sqlite3.connect(address, uri=True)) as old:
        old.execute("PRAGMA writable_schema = ON")  # So that it opens a file that is cut short.
        for row in old.execute("SELECT id, agent, folder FROM histories"):
            db.execute("INSERT INTO histories (id, agent, folder) VALUES (?, ?, ?)", row)
        # One by one, to get past a bad page. A row takes a hundred bytes at least.
        for number in range(1, damaged.stat().st_size // 100):
            with suppress(*UNREADABLE, zlib.error, TypeError):
                for row in old.execute("SELECT * FROM sources WHERE rowid = ?", (number,)):
                    if zlib.decompress(row[-2]) and (not row[-1] or zlib.decompress(row[-1])):
                        db.execute("INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        db.executemany("INSERT INTO links VALUES (?, ?)", old.execute("SELECT * FROM links"))
