"""The geometry of the page's bars: cost by day. Positions are in percent, from the top left."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from tokenmax.bench.figures import Figures
from tokenmax.bench.report import UsageReport
from tokenmax.history.times import DAY, EPOCH, clock_days, iso_day
from tokenmax.report.axis import Axis

# An install or a tune this near to the first or last request is shown beside it.
MARGIN_DAYS = 7
# Percent of the width. Marks that lie closer share a label, which would else overlap.
LABEL_ROOM = 10


class Bar(NamedTuple):
    x: float
    day: str
    cost: float
    requests: int


class Marker(NamedTuple):
    x: float
    title: str
    label: str


class Daily(NamedTuple):
    axis: Axis
    width: float  # Of a day.
    bars: list[Bar]
    markers: list[Marker]
    missing: list[tuple[float, float]]  # From, and width.
    days: list[tuple[float, str]]


def chart(report: UsageReport, agent: str, figures: Figures) -> Daily:

    def number(day: str) -> int:
        return (date.fromisoformat(day) - EPOCH).days

    zone = report.window.zone
    days = {number(day): group for (day,), group in figures.grouped("day")}
    marks = [(clock_days(it.time, zone), it.verb) for it in report.install.marks.get(agent, ())]
    marks += [] if report.split is None else [(clock_days(report.split, zone), "split")]
    near = min(days) - MARGIN_DAYS, max(days) + 1 + MARGIN_DAYS
    marks = sorted(mark for mark in marks if near[0] <= mark[0] <= near[1])
    shown = [*days, *(int(at) for at, _ in marks)]
    first, end = min(shown), max(shown) + 1

    def x(day: float) -> float:
        return round(100 * (min(max(day, first), end) - first) / (end - first), 3)

    gaps = (
        (x(number(gap["from"] or str(EPOCH))), x(number(str(gap["until"])) + 1))
        for gap in report.history.missing_days(agent, report.window)
    )
    return Daily(
        Axis.over([group.cost or 0 for group in days.values()]),
        100 / (end - first),
        [Bar(x(day), iso_day(day * DAY), it.cost or 0, len(it)) for day, it in days.items()],
        _markers([(x(at), verb, iso_day(at * DAY)) for at, verb in marks]),
        [(left, right - left) for left, right in gaps if right > left],
        [(x(day + 0.5), iso_day(day * DAY)) for day in dict.fromkeys([first, end - 1])],
    )


def _markers(marks: Sequence[tuple[float, str, str]]) -> list[Marker]:
    verbs: dict[int, dict[str, None]] = defaultdict(dict)
    leader = 0
    for at, (x, verb, _) in enumerate(marks):
        leader = leader if x - marks[leader][0] < LABEL_ROOM else at
        verbs[leader][verb] = None
    return [
        Marker(x, f"{verb} {day}", ", ".join(verbs[at])) for at, (x, verb, day) in enumerate(marks)
    ]
