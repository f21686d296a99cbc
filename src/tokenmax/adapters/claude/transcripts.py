"""Where Claude Code keeps its transcripts."""

import json
import os
import re
from pathlib import Path

from tokenmax.edits.base import MAX_BYTES
from tokenmax.history.locate import Search
from tokenmax.recipes.roots import config_root
from tokenmax.recipes.settings import settings_of
from tokenmax.system.host import Host

KEEPS_ALL = False
RESUME = ("claude", "--resume")
RTK = r"(^|[\s/\\\"'])rtk(\.exe|-rewrite\.sh)?([\s\"']|$)"


def folders(host: Host) -> list[Path]:
    return [config_root("claude", host) / "projects"]


def kept_days(host: Host) -> float | None:
    days = settings_of("claude", host._replace(cwd=host.home)).get("cleanupPeriodDays")
    return min(days, 36_500) if type(days) is int and days > 0 else None


def find(search: Search, folder: str) -> None:
    for parent, names in search.walk(folder):
        for name in names:
            if name.endswith((".jsonl", ".jsonl.record")):
                search.add(parent + os.sep + name, name.partition(".")[0])


def rtk_hook_time(root: Path) -> float | None:
    """Dates an install that left no marker."""
    path = root / "settings.json"
    try:
        # Past the limit of a settings file, or a pipe, it would exhaust memory or never end.
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            return None
        events = json.loads(path.read_bytes())["hooks"].values()
        hooks = [hook for groups in events for group in groups for hook in group.get("hooks", [])]
        has_rtk = any(re.search(RTK, hook.get("command", "")) for hook in hooks)
        return path.stat().st_mtime if has_rtk else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None  # Claude runs no hook from such a file.
