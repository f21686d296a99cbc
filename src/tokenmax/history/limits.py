"""A subscription's limits as they were recorded, and the five-hour windows that follow from them.

Nothing here knows how tokens count against a limit. A percentage is always the provider's own.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tokenmax.history.times import WEEK

HOUR = 3600
FIVE_HOURS = 5 * HOUR
NAMES = {FIVE_HOURS: "five-hour", WEEK: "weekly"}
# Reports of one reset differ by less.
JITTER = 600


class Sighting(NamedTuple):
    """What the provider said of one limit at one time. 100 percent is a lock-out."""

    time: float
    length: int  # Of its window, in seconds.
    resets_at: float | None  # An early release's lock-out does not say.
    percent: float


class LimitWindow(NamedTuple):
    start: float
    end: float
    since: float  # Its requests are those from this moment,
    until: float  # and before this one.
    is_recorded: bool  # False: its ends are inferred from the requests.
    fullest: Sighting | None = None  # The first at the highest percentage.

    @property
    def locked_out_at(self) -> float | None:
        return self.fullest.time if self.fullest and self.fullest.percent >= 100 else None


def name_of(length: int) -> str:
    return NAMES.get(length) or f"{length / HOUR:g}-hour"


def rises(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Oldest first, without those that repeat what an earlier one said of their window."""
    highest: dict[tuple[int, float], float] = {}
    kept = []
    for it in sorted(sightings, key=lambda it: it.time):
        window = it.length, (it.resets_at or it.time) // JITTER
        if it.percent > highest.get(window, -1):
            highest[window] = it.percent
            kept.append(it)
    return kept


def recorded(sightings: Iterable[Sighting], length: int) -> list[LimitWindow]:
    """The windows of that length whose reset was seen. One that a provider reset early is short."""
    dated = ((it.resets_at, it) for it in sightings if it.length == length and it.resets_at)
    groups: list[tuple[float, list[Sighting]]] = []
    for reset, sighting in sorted(dated):
        if not groups or reset - groups[-1][0] > JITTER:
            groups.append((reset, []))
        groups[-1][1].append(sighting)
    windows: list[LimitWindow] = []
    for reset, group in reversed(groups):
        fullest = _fullest(group)
        following = windows[-1].start if windows else math.inf
        # The reset of a limit that nothing has used yet moves with the clock.
        if fullest.percent or reset <= following + JITTER:
            start, end = reset - length, min(reset, following)
            windows.append(LimitWindow(start, end, start, end, True, fullest))
    return windows[::-1]


def five_hour_windows(times: Sequence[float], sightings: Sequence[Sighting]) -> list[LimitWindow]:
    """In order. Between the recorded ones, a request opens a window at the top of its hour, UTC.

    That is how ccusage cuts its blocks, down to the request at the very end that still belongs.
    """
    windows, row = list[LimitWindow](), 0
    for known in (*recorded(sightings, FIVE_HOURS), None):
        following = known.start if known else math.inf
        while row < len(times) and times[row] < following:
            earliest = windows[-1].end if windows else 0
            start = max(times[row] // HOUR * HOUR, earliest)
            end = min(start + FIVE_HOURS, following)
            since = max(start, windows[-1].until if windows else 0)
            until = min(math.nextafter(end, math.inf), following)
            windows.append(LimitWindow(start, end, since, until, False))
            row = bisect_left(times, until, row)
        if known:
            windows.append(known)
            row = bisect_left(times, known.until, row)
    starts = [it.start for it in windows]
    for it in (it for it in sightings if it.length == FIVE_HOURS and not it.resets_at):
        at = bisect_right(starts, it.time) - 1
        if at >= 0 and it.time < windows[at].until and not windows[at].locked_out_at:
            windows[at] = windows[at]._replace(fullest=it)
    return windows


def _fullest(sightings: Iterable[Sighting]) -> Sighting:
    return min(sightings, key=lambda it: (-min(it.percent, 100), it.time))
