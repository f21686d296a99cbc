"""What is known of a subscriber's limits, and the window that `--window` names."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tokenmax.errors import UserError
from tokenmax.history import limits
from tokenmax.history.gather import History
from tokenmax.history.limits import FIVE_HOURS, LimitWindow, Sighting
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.times import DAY
from tokenmax.history.window import Window
from tokenmax.system.host import Host

LOCKED, CURRENT, LAST = WORDS = ("locked", "current", "last")


class Span(NamedTuple):
    """One window of one of an agent's limits."""

    agent: str
    length: int
    window: LimitWindow


class Allowance(NamedTuple):
    latest: list[Sighting]  # Of each limit, the shortest first.
    lock_outs: list[Span]  # Oldest first.


class Limits(NamedTuple):
    allowances: dict[str, Allowance]  # Of the agents that have recorded any.
    span: Span | None  # The one window that the audit is of.
    warnings: list[str]


def known(history: History, window: Window, span: Span | None) -> Limits:
    found, warnings = {}, []
    for agent in history.requests:
        try:
            found[agent] = _allowance(history, agent, window)
        except (UserError, OSError) as error:
            cause = error if isinstance(error, UserError) else UserError.from_os_error(error)
            warnings.append(f"{cause.message} This report goes without the limits. {cause.hint}")
    return Limits({agent: it for agent, it in found.items() if any(it)}, span, warnings)


def _allowance(history: History, agent: str, window: Window) -> Allowance:
    """As recorded in that time."""
    since, until = window.since or 0, window.until or math.inf
    seen = [it for it in history.limits(agent) if it.time < until]
    # An idle conversation can report a window that is long over.
    in_order = sorted(seen, key=lambda it: ((it.resets_at or it.time) // limits.JITTER, it.time))
    latest = {it.length: it for it in in_order if it.time >= since}
    locked = (it for it in _spans(history, agent, seen) if (it.window.locked_out_at or -1) >= since)
    return Allowance([latest[it] for it in sorted(latest)], sorted(locked, key=_time))


def find(
    host: Host,
    agents: Sequence[str],
    prices: PriceList,
    name: str | float,
    on_progress: Callable[[int, int], None],
) -> Span:
    """`name` is one of WORDS, or a time in a five-hour window. Of several, the latest to begin."""
    moment = time.time() if isinstance(name, str) else name
    recent = moment - 30 * DAY  # Years of requests are slow to load, and seldom needed.
    for since in (recent, 0) if name in (LOCKED, LAST) else (recent,):
        history = History(host, agents, prices.aside(), since=since)
        list(history.read(history.missing, "requests", on_progress))
        spans = (it for agent in agents for it in _spans(history, agent, history.limits(agent)))
        if found := [it for it in spans if _fits(it, name, moment) and _time(it) >= since]:
            return max(found, key=_time if name == LOCKED else lambda it: it.window.start)
    cause = f"No five-hour window {'is open now' if name == CURRENT else 'is known for then'}."
    if name == LOCKED:
        cause = "No lock-out is recorded, in the transcripts or by the status line."
    hint = "`tokenmax bench --by window` lists the windows; give a time in one to --window."
    raise UserError(cause, hint, code="no_window")


def _fits(span: Span, name: str | float, moment: float) -> bool:
    """By the minute, as the list of windows names them."""
    _, length, window = span
    if name == LOCKED:
        return bool(window.locked_out_at)
    has_begun = length == FIVE_HOURS and window.start // 60 <= moment // 60
    return has_begun and (name == LAST or moment < window.end)


def _spans(history: History, agent: str, seen: Sequence[Sighting]) -> Iterator[Span]:
    for window in limits.five_hour_windows(history.requests[agent].time, seen):
        yield Span(agent, FIVE_HOURS, window)
    for length in {it.length for it in seen} - {FIVE_HOURS}:
        windows = limits.recorded(seen, length)
        # Without its reset, the most that such a window can have held.
        for it in (it for it in seen if it.length == length and not it.resets_at):
            if not any(0 <= it.time - other.start < 2 * length for other in windows):
                start = it.time - length
                windows.append(LimitWindow(start, it.time, start, it.time, False, it))
        yield from (Span(agent, length, window) for window in windows)


def _time(span: Span) -> float:
    return span.window.locked_out_at or span.window.start
