"""Where Gemini CLI keeps its chats."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from tokenmax.history.locate import Search, hashed
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.settings import settings_of
from tokenmax.system.host import Host

KEEPS_ALL = False
RESUME = ("gemini", "--resume")
DAYS_PER = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


def folders(host: Host) -> list[Path]:
    """Under the macOS sandbox it may write only to the second."""
    root = config_root("gemini", host)
    return [root / "tmp", root.parent / ".cache/.gemini/tmp"]


def kept_days(host: Host) -> float | None:
    settings = settings_of("gemini", host._replace(cwd=host.home))
    if settings.get("general", "sessionRetention", "enabled") is False:
        return 36_500
    age = re.fullmatch(
        r"(\d{1,6})([hdwm])", str(settings.get("general", "sessionRetention", "maxAge"))
    )
    return int(age[1]) * DAYS_PER[age[2]] if age else None


def find(search: Search, top: str) -> None:
    projects = _projects(Path(top).parent)
    for slug in sorted(os.listdir(top)):
        project, chats = projects.get(slug, slug), os.path.join(top, slug, "chats")
        with suppress(OSError, ValueError):
            project = Path(top, slug, ".project_root").read_text("utf-8-sig").strip() or project
        for parent, names in search.walk(chats):
            # A subagent's chat lies in a folder named after the session that started it.
            session = parent[len(chats) + 1 :].partition(os.sep)[0]
            for name in names:
                if name.endswith((".jsonl", ".json")):
                    search.add(parent + os.sep + name, session, project)


def _projects(root: Path) -> dict[str, str]:
    """The project behind each folder name, old or new, that Gemini's own register explains."""
    try:
        slugs = json.loads((root / "projects.json").read_bytes())["projects"].items()
        return {name: project for project, slug in slugs for name in (slug, hashed(project))}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
