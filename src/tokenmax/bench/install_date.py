"""Finds when, and where, each agent had tokenmax."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tokenmax.engine.state.periods import periods
from tokenmax.errors import UserError
from tokenmax.history import cache
from tokenmax.history.locate import stamp, store_of
from tokenmax.history.times import parse_iso
from tokenmax.recipes import AGENTS
from tokenmax.recipes.roots import config_root
from tokenmax.system.host import Host

LONGEST_MARKER = 1000
Periods = list[tuple[str, str, bytes, str, str | None]]  # Agent, scope, root, start and end.


class InstalledSpan(NamedTuple):
    """From an install to its uninstall."""

    start: float
    end: float = math.inf
    project: Path | None = None  # None: everywhere.


class InstallDate(NamedTuple):
    time: float | None  # Of the first install.
    source: str  # marker, record, hook or none
    warnings: list[str]
    spans: Mapping[str, Sequence[InstalledSpan]] = {}  # By agent, oldest first.


def find(host: Host) -> InstallDate:
    warnings: list[str] = []
    marked = _marked(host, warnings)
    try:
        recorded = _recorded(host, marked)
    except (UserError, OSError, ValueError) as error:
        cause = error.message if isinstance(error, UserError) else f"{error}."
        warnings.append(f"{cause} So this report knows of no uninstall, and of no later install.")
        recorded = None
    if marked is not None:
        everyone = {agent: [InstalledSpan(marked)] for agent in AGENTS}
        return InstallDate(marked, "marker", warnings, everyone if recorded is None else recorded)
    if recorded:
        first = min(spans[0].start for spans in recorded.values())
        return InstallDate(first, "record", warnings, recorded)
    for agent in AGENTS:
        hook_time = getattr(store_of(agent), "rtk_hook_time", None)
        if hook_time and (time := hook_time(config_root(agent, host))) is not None:
            return InstallDate(time, "hook", warnings, {agent: [InstalledSpan(time)]})
    return InstallDate(None, "none", warnings)


def _marked(host: Host, warnings: list[str]) -> float | None:
    marker = host.state_dir / "installed_at"
    try:
        with marker.open(encoding="utf-8-sig") as file:
            return parse_iso(file.read(LONGEST_MARKER))
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        warnings.append(f"{marker}: {error.strerror}. It was not used as the install date.")
    except ValueError:
        warnings.append(
            f"{marker} was not used as the install date: it must hold one ISO time in UTF-8, "
            "such as 2026-10-01T09:00:00Z."
        )
    return None


def _recorded(host: Host, marked: float | None) -> dict[str, list[InstalledSpan]] | None:
    """None if no run is on record. The marker dates the first, as it may be older than all."""
    if not (found := _periods(host)):
        return None
    spans: dict[str, list[InstalledSpan]] = {}
    for agent, scope, encoded, start, end in found:
        root = Path(os.fsdecode(encoded))
        if agent not in AGENTS:
            continue
        # An install in another config folder did nothing for the transcripts in this one.
        if scope == "user" and os.path.realpath(root) != os.path.realpath(config_root(agent, host)):
            continue
        span = InstalledSpan(
            marked if marked is not None and start == found[0][3] else parse_iso(start),
            math.inf if end is None else parse_iso(end),
            None if scope == "user" else root,
        )
        spans.setdefault(agent, []).append(span)
    return {agent: sorted(own, key=lambda span: span.start) for agent, own in spans.items()}


def _periods(host: Host) -> Periods:
    """Cached, for years of records take longer to read than all the rest of a repeat run."""
    try:
        with os.scandir(host.state_dir / "manifests") as records:
            stamps = sorted(stamp(record.path, record.stat()) for record in records)
    except (FileNotFoundError, NotADirectoryError):
        return []
    path = host.cache_dir / "usage-installs.bin"
    if (known := cache.load(path, tuple[list[str], Periods])) and known[0] == stamps:
        return known[1]
    found = [(*site[:2], os.fsencode(site.root), start, end) for site, start, end in periods(host)]
    cache.store(path, (stamps, found))
    return found
