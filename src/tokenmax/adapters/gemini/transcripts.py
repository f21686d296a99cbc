"""Where Gemini CLI keeps its chats."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tokenmax.history.locate import Search, hashed

# Under the macOS sandbox it may write only to the second.
FOLDERS = ("tmp", "../.cache/.gemini/tmp")
KEEPS_ALL = False


def find(search: Search, root: Path) -> Iterator[tuple[str, str, str, str]]:
    for folder in FOLDERS:
        yield from _chats(search, os.path.normpath(root / folder))


def _chats(search: Search, top: str) -> Iterator[tuple[str, str, str, str]]:
    projects = _projects(Path(top).parent)
    for slug in sorted(entry.name for entry in search.entries(top)):
        project, chats = projects.get(slug, slug), os.path.join(top, slug, "chats")
        with suppress(OSError, ValueError):
            project = Path(top, slug, ".project_root").read_text("utf-8-sig").strip() or project
        for parent, names in search.walk(chats):
            # A subagent's chat lies in a folder named after the session that started it.
            session = parent[len(chats) + 1 :].partition(os.sep)[0]
            for name in sorted(names):
                if name.endswith((".jsonl", ".json")):
                    yield parent, name, session, project


def _projects(root: Path) -> dict[str, str]:
    """The project behind each folder name, old or new, that Gemini's own register explains."""
    try:
        slugs = json.loads((root / "projects.json").read_bytes())["projects"].items()
        return {name: project for project, slug in slugs for name in (slug, hashed(project))}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
