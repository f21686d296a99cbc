"""Finds the agents' transcripts. Every install imports this, so it imports nothing slow."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Below each agent's config folder.
FOLDERS = {"claude": ("projects",), "codex": ("sessions", "archived_sessions"), "gemini": ("tmp",)}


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
        for folder in FOLDERS[agent]:
            if agent == "gemini":
                self._add_chats(root, os.path.join(root, folder))
                continue
            for parent, names in self._walk(os.path.join(root, folder)):
                for name in sorted(names):
                    if _is_transcript(agent, name, names):
                        self._add_file(agent, parent, name, name.partition(".")[0], "")

    def _add_chats(self, root: Path, top: str) -> None:
        projects = _gemini_projects(root)
        for slug in sorted(entry.name for entry in self._list(top)):
            project, chats = projects.get(slug, slug), os.path.join(top, slug, "chats")
            with suppress(OSError, ValueError):
                project = Path(top, slug, ".project_root").read_text("utf-8-sig").strip() or project
            for parent, names in self._walk(chats):
                # A subagent's chat lies in a folder named after the session that started it.
                session = parent[len(chats) + 1 :].partition(os.sep)[0]
                for name in sorted(names):
                    if name.endswith((".jsonl", ".json")):
                        self._add_file("gemini", parent, name, session, project)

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

    def _walk(self, top: str) -> Iterator[tuple[str, set[str]]]:
        """Each folder with the names of its files. Links are followed, each target once."""
        waiting, linked = [top], {os.path.realpath(top)}
        while waiting:
            folder, names = waiting.pop(), set()
            for entry in sorted(self._list(folder), key=lambda entry: entry.name, reverse=True):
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

    def _list(self, folder: str) -> "list[os.DirEntry[str]]":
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


def _is_transcript(agent: str, name: str, neighbours: set[str]) -> bool:
    if agent == "claude":
        return name.endswith((".jsonl", ".jsonl.record"))
    is_only_form = name.removesuffix(".zst") not in neighbours
    return name.endswith(".jsonl") or (name.endswith(".jsonl.zst") and is_only_form)


def _gemini_projects(root: Path) -> dict[str, str]:
    """The project behind each folder name, old or new, that Gemini's own register explains."""
    import json

    try:
        slugs = json.loads((root / "projects.json").read_bytes())["projects"].items()
        return {name: project for project, slug in slugs for name in (slug, hashed(project))}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
