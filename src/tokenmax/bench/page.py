"""The report as one HTML page, with the geometry of its charts."""

import math
from pathlib import Path
from typing import NamedTuple

from tokenmax.bench import daily, windows, wording
from tokenmax.bench.figures import ROLLING_DAYS, Figures
from tokenmax.bench.report import UsageReport
from tokenmax.history.times import DAY, clock_days, iso_day
from tokenmax.recipes.recipe import recipe
from tokenmax.report.formats import write_html
from tokenmax.report.stats import Label

LATEST_WINDOWS = 8


class Point(NamedTuple):
    """`x` runs from the left and `y` from the top, both in percent of the plot."""

    x: float
    y: float
    day: str
    value: float


class Chart(NamedTuple):
    lines: list[list[Point]]  # A week without requests breaks the line.
    grid: list[Point]
    days: list[Point]
    install: Point | None


def write(path: Path, report: UsageReport) -> None:
    dimensions = dict.fromkeys(filter(None, ["model", "project", "day", report.by]))
    dimensions.pop("window", None)  # They have a place of their own.
    sections = [
        {
            "title": recipe(agent).title,
            "usage": usage,
            "agent": agent,
            "chart": chart(usage.figures, usage.split) if usage.figures.turns else None,
            "daily": daily.chart(report, agent, usage.figures) if usage.figures.cost else None,
            "windows": windows.table(report, agent),
            "outlook": windows.current(report, agent),
        }
        for agent, usage in report.agents.items()
    ]
    context = {
        "report": report,
        "sections": sections,
        "dimensions": dimensions,
        "wording": wording,
        "Label": Label,
        "latest_windows": LATEST_WINDOWS,
        "rolling_days": ROLLING_DAYS,
    }
    write_html(path, "bench.html", context)


def chart(figures: Figures, installed: float | None) -> Chart:
    medians = figures.rolling_medians()
    first, end = min(medians), max(medians) + 1
    # The days are those of the report's zone, so the line goes where its clocks stood.
    line = None if installed is None else clock_days(installed, figures.naming.zone)
    if line is not None and first - ROLLING_DAYS <= line <= end + ROLLING_DAYS:
        first, end = min(first, int(line)), max(end, int(line) + 1)
    else:
        line = None
    step = _grid_step(max(medians.values()))
    steps = max(medians.values()) // step + 1

    def point(day: float, value: float = 0) -> Point:
        x, y = (day - first) / (end - first), 1 - value / (step * steps)
        return Point(round(x * 100, 2), round(y * 100, 2), iso_day(day * DAY), value)

    lines: list[list[Point]] = []
    previous = -math.inf
    for day, median in medians.items():
        if day - previous > ROLLING_DAYS:
            lines.append([])
        lines[-1].append(point(day + 0.5, median))
        previous = day
    return Chart(
        lines,
        [point(first, step * level) for level in range(steps + 1)],
        [point(day + 0.5) for day in dict.fromkeys([first, end - 1])],
        None if line is None else point(line),
    )


def _grid_step(highest: int) -> int:
    """1, 2 or 5 times a power of ten, for five grid lines at most."""
    steps = (digit * 10**power for power in range(14) for digit in (1, 2, 5))
    return int(next(step for step in steps if step * 5 > highest))
