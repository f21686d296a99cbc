"""Finds the moment that divides before from after."""

import json
import re
from typing import NamedTuple

from tokenmax.agents.roots import config_root
from tokenmax.host import Host
from tokenmax.measure.usage.times import parse_iso

RTK = re.compile(r"(^|[\s/\\\"'])rtk(\.exe|-rewrite\.sh)?([\s\"']|$)")


class InstallDate(NamedTuple):
    time: float | None
    source: str  # marker, hook or none
    warnings: list[str]


def find(host: Host) -> InstallDate:
    marker, warnings = host.state_dir / "installed_at", []
    try:
        return InstallDate(parse_iso(marker.read_text("utf-8-sig")), "marker", [])
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        warnings.append(f"{marker}: {error.strerror}. It was not used as the install date.")
    except ValueError:
        warnings.append(
            f"{marker} was not used as the install date: it must hold one ISO time in UTF-8, "
            "such as 2026-10-01T09:00:00Z."
        )
    time = _rtk_hook_time(host)
    return InstallDate(time, "none" if time is None else "hook", warnings)


def _rtk_hook_time(host: Host) -> float | None:
    path = config_root("claude", host) / "settings.json"
    try:
        events = json.loads(path.read_bytes())["hooks"].values()
        hooks = [hook for groups in events for group in groups for hook in group.get("hooks", [])]
        has_rtk = any(RTK.search(hook.get("command", "")) for hook in hooks)
        return path.stat().st_mtime if has_rtk else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None  # Claude runs no hook from such a file.
