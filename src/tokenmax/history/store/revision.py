"""Which of the store's histories are an agent's here, and whether they have changed."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from tokenmax.engine.state.runs import manifest_path
from tokenmax.history.locate import Search, as_unicode, stamp
from tokenmax.history.store import place
from tokenmax.history.store.database import Database
from tokenmax.history.times import DAY
from tokenmax.system.host import Host

BASELINE = ""  # In place of a folder, which a baseline did not record.


class StoredHistory(NamedTuple):
    id: int
    folder: str
    revision: int
    coverage: str


def folder_name(folders: Sequence[Path], host: Host) -> str:
    first = folders[0] if folders else host.home
    is_inside = first.is_relative_to(host.home)
    return as_unicode((first.relative_to(host.home) if is_inside else first).as_posix())


def histories(db: Connection, agent: str, folder: str, host: Host) -> list[StoredHistory]:
    """Another config folder is another account's, unless it is gone: then it has moved here."""
    query = "SELECT id, folder, revision, coverage FROM histories WHERE agent = ?"
    return [
        it
        for it in map(StoredHistory._make, db.execute(query, (agent,)))
        if it.folder in (folder, BASELINE)
        or not os.path.exists((host.home / str(it.folder)).parent)
    ]


def stamps(database: Database, search: Search) -> list[str]:
    """They change when the store would give another result, or is due another look."""
    host = database.host

    def revisions(db: Connection) -> str:
        own = histories(db, search.agent, folder_name(search.folders, host), host)
        return f"{[it.revision for it in own]} {time.time() // DAY}"

    found = [*filter(None, [database.read(revisions, may_move=False)]), *database.failures]
    for path in [place.baseline(host), *[manifest_path(host)] * bool(search.sources)]:
        with suppress(OSError):
            found.append(stamp(str(path), path.stat()))
    return found
