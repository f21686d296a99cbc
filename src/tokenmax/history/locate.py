"""Finds the agents' transcripts. Every install imports this, so it imports nothing slow."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from tokenmax import registry


class Store(Protocol):
    """An adapter's transcripts.py."""

    FOLDERS: tuple[str, ...]  # below the agent's config folder
    KEEPS_ALL: bool  # it never deletes an old transcript

    def find(self, search: "Search", root: Path) -> Iterator[tuple[str, str, str, str]]:
        """Each transcript's folder and name, and the session and project that these tell."""


def store_of(agent: str) -> Store | None:
    return cast(Store | None, registry.find(agent, "transcripts"))


def folders(agent: str, root: Path) -> list[Path]:
    names = store.FOLDERS if (store := store_of(agent)) else ()
    return [Path(os.path.normpath(root / name)) for name in names]


class Transcript(NamedTuple):
    agent: str
    path: str
    size: int
    modified: float
    stamp: str  # Changes whenever reading the file again could give another result.
    session: str  # What the path says of these two; the file's own lines may know better.
    project: str


class Search:
    """Collects transcripts, and the paths that could not be looked at, with the cause."""

    def __init__(self) -> None:
        self.transcripts: list[Transcript] = []
        self.unreadable: dict[str, str] = {}

    def add(self, agent: str, root: Path) -> None:
        for found in store.find(self, root) if (store := store_of(agent)) else ():
            self._add_file(agent, *found)

    def _add_file(self, agent: str, folder: str, name: str, session: str, project: str) -> None:
        path = folder + os.sep + name
        try:
            info = os.stat(path)
        except OSError as error:
            self.unreadable[path] = error.strerror or str(error)
            return
        if not stat.S_ISREG(info.st_mode):
            self.unreadable[path] = "Not a regular file"
            return
        session, project = as_unicode(session), as_unicode(project)
        version = f"{stamp(path, info)} {project}"
        self.transcripts.append(
            Transcript(agent, path, info.st_size, info.st_mtime, version, session, project)
        )

    def walk(self, top: str) -> Iterator[tuple[str, set[str]]]:
        """Each folder with the names of its files. Links are followed, each target once."""
        waiting, linked = [top], {os.path.realpath(top)}
        while waiting:
            folder, names = waiting.pop(), set()
            for entry in sorted(self.entries(folder), key=lambda entry: entry.name, reverse=True):
                if not entry.is_symlink():
                    is_folder = entry.is_dir()
                elif is_folder := os.path.isdir(entry):
                    if (target := os.path.realpath(entry)) in linked:
                        continue
                    linked.add(target)
                if is_folder:
                    waiting.append(entry.path)
                else:
                    names.add(entry.name)
            yield folder, names

    def entries(self, folder: str) -> "list[os.DirEntry[str]]":
        try:
            return list(os.scandir(folder))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self.unreadable[folder] = error.strerror or str(error)
            return []


def stamp(path: str, info: os.stat_result) -> str:
    """The change time gives away a rewrite that kept the size and the modification time."""
    return f"{as_unicode(path)} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns} {info.st_ino}"


def as_unicode(name: str) -> str:
    """A file name may hold bytes that JSON and msgpack cannot."""
    return name.encode(errors="backslashreplace").decode()


def hashed(project: str) -> str:
    """The name that older Gemini releases give a project's folder."""
    import hashlib

    return hashlib.sha256(as_unicode(project).encode()).hexdigest()
