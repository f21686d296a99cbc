"""`--by window`: each agent's five-hour windows, and the pace of the one that is open."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from tokenmax.bench.figures import Figures
from tokenmax.bench.report import UsageReport
from tokenmax.history.limits import FIVE_HOURS, HOUR, LimitWindow, five_hour_windows
from tokenmax.history.times import Zone, iso, iso_minute
from tokenmax.report.formats import compact, count, dollars
from tokenmax.report.tables import Table
from tokenmax.system.limit_log import reached_at

# Over less, the first request of a window would set its pace.
LEAST_PACE_SECONDS = 600


class Pace(NamedTuple):
    """Since the window's first request, pauses included."""

    seconds_left: float
    tokens_an_hour: float
    dollars_an_hour: float | None
    dollars_at_end: float | None
    full_at: float | None  # By the provider's percentage, never by our counts.


def groups(report: UsageReport, agent: str) -> list[tuple[LimitWindow, Figures]]:
    """Oldest first. They are cut before the report's own limits apply, which so move none."""
    if not (usage := report.agents.get(agent)):
        return []
    times, shown = report.history.requests[agent].time, usage.figures
    found = (
        (it, Figures(shown.requests.between(it.since, it.until), shown.naming))
        for it in five_hour_windows(times, report.history.limits(agent))
    )
    return [(window, figures) for window, figures in found if figures]


def name(report: UsageReport, window: LimitWindow) -> str:
    """As `audit --window` takes it."""
    return f"{datetime.fromtimestamp(window.start, report.window.zone):%Y-%m-%dT%H:%M}"


def pace(window: LimitWindow, figures: Figures) -> Pace | None:
    """None for a window that is not open now."""
    if not window.start <= (now := time.time()) < window.end:
        return None
    hours, left = max(now - figures.requests.time[0], LEAST_PACE_SECONDS) / HOUR, window.end - now
    cost, seen = figures.cost, window.fullest
    return Pace(
        left,
        figures.tokens.total / hours,
        cost and cost / hours,
        cost and cost + cost / hours * left / HOUR,
        seen and reached_at(seen.percent, window.end, FIVE_HOURS, now),
    )


def heading(report: UsageReport, window: LimitWindow, figures: Figures) -> dict[str, object]:
    """What a row of `breakdown` has beside its figures."""
    found = pace(window, figures)
    return {
        "window": name(report, window),
        "started_at": iso(window.start),
        "ended_at": iso(window.end),
        "recorded": window.is_recorded,
        "used_pct": window.fullest and window.fullest.percent,
        "locked_out_at": window.locked_out_at and iso(window.locked_out_at),
        "current": found
        and {
            "minutes_left": round(found.seconds_left / 60),
            "tokens_per_hour": round(found.tokens_an_hour),
            "cost_usd_per_hour": found.dollars_an_hour and round(found.dollars_an_hour, 6),
            "projected_cost_usd": found.dollars_at_end and round(found.dollars_at_end, 6),
            "full_at": found.full_at and iso(found.full_at),
        },
    }


def table(report: UsageReport, agent: str) -> Table:
    found = groups(report, agent)
    has_limits = any(window.fullest for window, _ in found)
    rows = [
        [
            name(report, window),
            f"{datetime.fromtimestamp(window.end, report.window.zone):%H:%M}",
            dollars(figures.cost),
            count(len(figures)),
            compact(figures.tokens.total),
            *[_used(window)] * has_limits,
        ]
        for window, figures in found
    ]
    first = f"Window ({report.window.zone or 'local time'})"  # The status line's times are local.
    headers = [first, "Until", "Cost", "Requests", "Tokens", *["Limit used"] * has_limits]
    return Table(headers, rows, range(2, len(headers)))


def current(report: UsageReport, agent: str) -> list[str]:
    """Goes below the table."""
    found, lines = groups(report, agent), []
    if not all(window.is_recorded for window, _ in found):
        which = "without a percentage " * any(window.is_recorded for window, _ in found)
        lines.append(f"Windows {which}are inferred from your requests: no reset was recorded.")
    for window, figures in found:
        if now := pace(window, figures):
            lines += _outlook(window, now, report.window.zone)
    return lines


def _outlook(window: LimitWindow, now: Pace, zone: Zone) -> Iterator[str]:
    hours, minutes = divmod(round(now.seconds_left / 60), 60)
    rate = f"{compact(now.tokens_an_hour)} tokens an hour"
    if now.dollars_an_hour:
        rate = f"{dollars(now.dollars_an_hour)} an hour"
        rate += f", {dollars(now.dollars_at_end)} by its end" * (not window.locked_out_at)
    yield f"The current window has {hours}h {minutes:02}m left. Its pace: {rate}."
    if now.full_at:
        yield f"At this pace you reach the limit at {iso_minute(now.full_at, zone)}."


def _used(window: LimitWindow) -> str:
    if window.locked_out_at:
        return "locked out"
    return f"{window.fullest.percent:.0f}%" if window.fullest else ""
