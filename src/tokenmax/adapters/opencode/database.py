"""Opens OpenCode's database so that nothing is written, nobody waits and no credential is read."""

import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tokenmax.errors import UserError
from tokenmax.history.locate import Search, stamp
from tokenmax.system.host import Host

T = TypeVar("T")

# The conversations and the messages of release 1, and of release 2.
LAYOUTS = (("session", "message"), ("session_v2", "session_message"))
READABLE = {"sqlite_master", "part", *(table for layout in LAYOUTS for table in layout)}
ATTEMPTS, WAIT_SECONDS = 3, 0.1
UNKNOWN_LAYOUT = "Its tables are not those of OpenCode 1 or 2", "Upgrade tokenmax."


class Session(NamedTuple):
    id: str
    parent: str  # Of a subagent.
    folder: str
    release: str  # That began it.
    created: float
    updated: float


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        connection.set_authorizer(_authorize)
        connection.text_factory = bytes
        self.rows = connection.execute
        self.tables = {text(name) for (name,) in self.rows("SELECT name FROM sqlite_master")}
        is_known = any(self.tables.issuperset(layout) for layout in LAYOUTS)
        is_newer = any(re.fullmatch(r"session_v([3-9]|\d\d)", name) for name in self.tables)
        if is_newer or (self.tables and not is_known):
            raise UserError(f"{UNKNOWN_LAYOUT[0]}.", UNKNOWN_LAYOUT[1])

    def sessions(self, table: str) -> Iterator[Session]:
        if table in self.tables:
            times = "CAST(time_created AS REAL), CAST(time_updated AS REAL)"
            query = f"SELECT id, parent_id, directory, version, {times} FROM {table}"
            for *names, created, updated in self.rows(query):
                yield Session._make([*map(text, names), created or 0, updated or 0])

    def conversations(self) -> dict[str, Session]:
        """By id. Release 2 has a copy of each that release 1 began, which it keeps up to date."""
        return {each.id: each for table, _ in LAYOUTS for each in self.sessions(table)}


def text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else ""


def reading(path: str, read: Callable[[Database], T]) -> T:
    """Raises OSError or UserError. Starts again if the agent began or ended meanwhile."""
    path = os.path.realpath(path)
    for _ in range(ATTEMPTS):
        before, is_live = stamp(path, os.stat(path)), _has_log(path)
        # Opened plainly, even a reader creates the log and its index, and writes to the index.
        mode = "readonly_shm=1" if is_live else "immutable=1"
        address = f"{Path(path).as_uri()}?mode=ro&{mode}"
        problem = UserError("It kept changing while it was read.", "Try again.")
        try:
            with closing(sqlite3.connect(address, WAIT_SECONDS, uri=True)) as connection:
                result = read(Database(connection))
            if is_live or before == stamp(path, os.stat(path)):
                return result
        except (sqlite3.Error, UnicodeDecodeError) as error:
            problem = _explained(path, error)
            if not is_live and before == stamp(path, os.stat(path)):
                break
            time.sleep(WAIT_SECONDS)
    raise problem


def release(host: Host) -> str | None:
    """That of the newest conversation."""
    sources = sorted(Search("opencode", host).sources, key=lambda source: source.modified)
    with suppress(OSError, UserError):
        return reading(sources[-1].path, newest_release) if sources else None
    return None


def projects(host: Host) -> list[str]:
    """The folders of its conversations, the latest first."""
    found: list[Session] = []
    for source in Search("opencode", host).sources:
        with suppress(OSError, UserError):
            found += reading(source.path, Database.conversations).values()
    return list(dict.fromkeys(it.folder for it in sorted(found, key=lambda it: -it.updated)))


def newest_release(database: Database) -> str | None:
    old, new = (list(database.sessions(table)) for table, _ in LAYOUTS)
    newest = max((*old, *new), key=lambda each: each.created, default=None)
    if not newest or not re.fullmatch(r"[1-9]\d*\.\d+[\w.+-]{0,40}", newest.release):
        return None
    # A conversation that release 2 only resumed still names release 1.
    last_old, last_new = (max((it.updated for it in each), default=0) for each in (old, new))
    return None if newest.release.startswith("1.") and last_new > last_old else newest.release


def _authorize(action: int, table: str | None, *_: str | None) -> int:
    is_allowed = action == sqlite3.SQLITE_SELECT or (
        action == sqlite3.SQLITE_READ and table in READABLE
    )
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _has_log(path: str) -> bool:
    with suppress(FileNotFoundError):
        return os.stat(f"{path}-wal").st_size > 0
    return False


def _explained(path: str, error: Exception) -> UserError:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    if code in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_AUTH):
        return UserError(f"{UNKNOWN_LAYOUT[0]}: {error}.", UNKNOWN_LAYOUT[1])
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return UserError(f"It is damaged: {error}.", "Restore it from a backup.")
    if code != sqlite3.SQLITE_CANTOPEN:
        return UserError(f"It cannot be read now: {error}.", "Try again.")
    if _has_log(path) and not os.path.exists(f"{path}-shm"):
        return UserError("Its -wal file has no -shm beside it.", "Start OpenCode once.")
    return UserError("It cannot be opened.", "Check its permissions.")
