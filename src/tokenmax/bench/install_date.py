"""Finds when, and where, each agent had tokenmax."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tokenmax.engine.state.periods import periods
from tokenmax.errors import UserError
from tokenmax.history import cache
from tokenmax.history.locate import stamp, store_of
from tokenmax.history.times import parse_iso
from tokenmax.recipes import AGENTS
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.roots import config_root
from tokenmax.system.host import Host

LONGEST_MARKER = 1000
# Agent, scope, root, start, end, and `install` or `tune`.
Periods = list[tuple[str, str, bytes, str, str | None, str]]


class InstalledSpan(NamedTuple):
    """From an install or a tune until nothing of it is left."""

    start: float
    end: float = math.inf
    project: Path | None = None  # None: everywhere.


class Mark(NamedTuple):
    time: float
    verb: str  # install or tune


class InstallDate(NamedTuple):
    time: float | None  # Of the first install, or without one of the first tune.
    source: str  # marker, record, hook or none
    warnings: list[str]
    spans: Mapping[str, Sequence[InstalledSpan]] = {}  # By agent, oldest first.
    marks: Mapping[str, Sequence[Mark]] = {}  # Likewise.


def find(host: Host) -> InstallDate:
    warnings: list[str] = []
    marked = _marked(host, warnings)
    try:
        recorded = _recorded(host, _periods(host), marked)
    except (UserError, OSError, ValueError) as error:
        cause = error.message if isinstance(error, UserError) else f"{error}."
        warnings.append(f"{cause} So this report knows of no uninstall, and of no later install.")
        recorded = _recorded(host, [], marked)
    spans = {agent: _joined(span for span, _ in own) for agent, own in recorded.items()}
    marks = {
        agent: sorted({Mark(span.start, verb) for span, verb in own})
        for agent, own in recorded.items()
    }
    if marked is not None:
        return InstallDate(marked, "marker", warnings, spans, marks)
    if marks:
        everyones = sorted(mark for own in marks.values() for mark in own)
        first = next((mark for mark in everyones if mark.verb == "install"), everyones[0])
        return InstallDate(first.time, "record", warnings, spans, marks)
    for agent in AGENTS:
        hook_time = getattr(store_of(agent), "rtk_hook_time", None)
        if hook_time and (time := hook_time(config_root(agent, host))) is not None:
            spans, marks = {agent: [InstalledSpan(time)]}, {agent: [Mark(time, "install")]}
            return InstallDate(time, "hook", warnings, spans, marks)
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


def _recorded(
    host: Host, found: Periods, marked: float | None
) -> dict[str, list[tuple[InstalledSpan, str]]]:
    """Each with its verb. The marker dates the first install, as it may be older than all."""
    spans: dict[str, list[tuple[InstalledSpan, str]]] = {}
    first = next((period[3] for period in found if period[5] == "install"), None)
    if first is None and marked is not None:
        spans = {agent: [(InstalledSpan(marked), "install")] for agent in AGENTS}
    for agent, scope, encoded, start, end, verb in found:
        root = Path(os.fsdecode(encoded))
        if agent not in AGENTS:
            continue
        # An install in another config folder did nothing for the transcripts in this one.
        if scope == "user" and os.path.realpath(root) != os.path.realpath(config_root(agent, host)):
            continue
        span = InstalledSpan(
            marked if marked is not None and start == first else parse_iso(start),
            math.inf if end is None else parse_iso(end),
            None if scope == "user" else root,
        )
        spans.setdefault(agent, []).append((span, verb))
    return spans


def _joined(spans: Iterable[InstalledSpan]) -> list[InstalledSpan]:
    """Oldest first. Those of one place that touch become one."""
    places: dict[Path | None, list[InstalledSpan]] = {}
    for span in sorted(spans, key=lambda span: span.start):
        if (own := places.setdefault(span.project, [])) and span.start <= own[-1].end:
            own[-1] = own[-1]._replace(end=max(own[-1].end, span.end))
        else:
            own.append(span)
    return sorted((span for own in places.values() for span in own), key=lambda span: span.start)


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
    found = [
        (*site[:2], os.fsencode(site.root), start, end, "tune" if lever else "install")
        for site, start, end, lever, _ in periods(host)
        if not lever or _saves(site.agent, lever)
    ]
    cache.store(path, (stamps, found))
    return found


def _saves(agent: str, name: str) -> bool:
    """A status line changes no request, so nothing is compared with the time before it."""
    lever = levers_of(agent).get(name) if agent in AGENTS else None
    return bool(lever and lever.saves)
