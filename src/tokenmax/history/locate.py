"""Finds the agents' histories. Every install imports this, so it imports nothing slow."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from tokenmax import registry
from tokenmax.errors import UserError
from tokenmax.system.host import Host


class Store(Protocol):
    """An adapter's transcripts.py.

    It may add `kept_days(host)`, where a setting says when it deletes, and `RESUME`, the words
    before a conversation's id in the command that resumes it.
    """

    KEEPS_ALL: bool  # It never deletes an old conversation.

    def folders(self, host: Host) -> list[Path]: ...

    def find(self, search: "Search", folder: str) -> None:
        """Adds the sources in one of its `folders`. May raise OSError or UserError."""


def store_of(agent: str) -> Store | None:
    return cast(Store | None, registry.find(agent, "transcripts"))


class Source(NamedTuple):
    """What is read, and cached, as one: a transcript, a database or a conversation in one."""

    agent: str
    path: str
    size: int
    modified: float
    stamp: str  # No other source has it, and it changes whenever reading could give another result.
    session: str  # What its place says of these two; its own content may know better.
    project: str


_last: dict[tuple[Path, ...], "Search"] = {}  # By the folders searched.


def last_search(agent: str, host: Host) -> "Search":
    """For a glance at the history. A run asks many times, and looks once."""
    folders = tuple(store.folders(host)) if (store := store_of(agent)) else ()
    return _last.get(folders) or Search(agent, host)


class Search:
    """One agent's sources, and the paths that could not be looked at, with the cause."""

    def __init__(self, agent: str, host: Host) -> None:
        self.agent = agent
        self.sources: list[Source] = []
        self.unreadable: dict[str, str] = {}
        self.folders: list[Path] = []
        if store := store_of(agent):
            self.folders = store.folders(host)
            for folder in map(str, self.folders):
                try:
                    store.find(self, folder)
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except (OSError, UserError) as error:
                    self.unreadable[folder] = cause(error)
        _last[tuple(self.folders)] = self

    def add(self, path: str, session: str = "", project: str = "", *, log: str = "") -> None:
        """Adds a file. `log` is another that holds its latest changes, as SQLite's -wal does."""
        try:
            info = os.stat(path)
            if not stat.S_ISREG(info.st_mode):
                raise OSError("Not a regular file")
        except OSError as error:
            self.unreadable[path] = cause(error)
            return
        session, project = as_unicode(session), as_unicode(project)
        size, modified, version = info.st_size, info.st_mtime, f"{stamp(path, info)} {project}"
        if log:
            with suppress(OSError):
                # A mere reader leaves an empty one, and touches its owner and so its change time.
                if (more := os.stat(log)).st_size:
                    size, modified = size + more.st_size, max(modified, more.st_mtime)
                    version += f" {more.st_size} {more.st_mtime_ns}"
        self.sources.append(Source(self.agent, path, size, modified, version, session, project))

    def walk(self, top: str) -> Iterator[tuple[str, list[str]]]:
        """Each folder with the names of its files. Links are followed, each target once."""
        linked = {os.path.realpath(top)}
        for folder, inner, names in os.walk(top, onerror=self._refused, followlinks=True):
            if os.path.islink(folder) and folder != top:
                if (target := os.path.realpath(folder)) in linked:
                    inner.clear()
                    continue
                linked.add(target)
            inner.sort()
            yield folder, sorted(names)

    def _refused(self, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            self.unreadable[error.filename] = cause(error)


def cause(error: Exception) -> str:
    if isinstance(error, UserError):
        return f"{error.message} {error.hint}".strip()
    return getattr(error, "strerror", None) or str(error)


def stamp(path: str, info: os.stat_result) -> str:
    """The change time gives away a rewrite that kept the size and the modification time."""
    return f"{as_unicode(path)} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns} {info.st_ino}"


def as_unicode(name: str) -> str:
    """A file name may hold bytes that JSON and msgpack cannot."""
    return name if name.isascii() else name.encode(errors="backslashreplace").decode()


def hashed(project: str) -> str:
    """The name that older Gemini releases give a project's folder."""
    return hashlib.sha256(as_unicode(project).encode()).hexdigest()
