"""Compares one agent's requests before tokenmax with those under it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tokenmax.bench import drift, step
from tokenmax.bench.figures import Figures
from tokenmax.bench.install_date import InstalledSpan
from tokenmax.history.times import DAY
from tokenmax.report.stats import Interval


class ComparedDays(NamedTuple):
    days: int
    figures: Figures


class StepChange(NamedTuple):
    input: float  # Of the median, as a share: -0.3 is a fall of 30%.
    cache_read_ratio: float
    interval: Interval | None
    verdict: step.StepVerdict
    mix_shifts: dict[str, step.Shift]  # By dimension.
    weeks_needed: tuple[int, int] = (0, 0)  # Before the split, and after.


class AgentUsage(NamedTuple):
    figures: Figures
    before: ComparedDays | None = None
    after: ComparedDays | None = None
    step_change: StepChange | None = None
    spans: Sequence[InstalledSpan] = ()

    @property
    def split(self) -> float | None:
        return self.spans[0].start if self.spans else None

    @property
    def left_out(self) -> int:
        """The requests on neither side: after an uninstall, or in a project without tokenmax."""
        compared = sum(len(period.figures) for period in (self.before, self.after) if period)
        return len(self.figures) - compared if self.spans else 0


def compare(figures: Figures, spans: Sequence[InstalledSpan]) -> AgentUsage:
    if not spans or not figures:
        return AgentUsage(figures, spans=spans)
    split, (before, after) = spans[0].start, figures.sides(spans)
    before_turns, after_turns = before.without_pings, after.without_pings
    return AgentUsage(
        figures,
        ComparedDays(_days(split - before.requests.time[0]), before) if before else None,
        ComparedDays(_days(after.requests.time[-1] - split), after) if after else None,
        _step_change(before_turns, after_turns, split) if before_turns and after_turns else None,
        spans,
    )


def _step_change(before: Figures, after: Figures, split: float) -> StepChange:
    """A change must stand out from the spread of the weeks, and from that of the sessions."""
    change = step.relative_change(before.median_input or 0, after.median_input or 0)
    earlier, later = (
        drift.Side.of(side.requests.time, side.requests.context, split) for side in (before, after)
    )
    interval = None
    by_week = drift.change_interval(earlier, later, change)
    if by_week and (by_session := step.change_interval(before.sample, after.sample)):
        interval = Interval(min(by_week.low, by_session.low), max(by_week.high, by_session.high))
    shifts = {}
    for dimension in ("model", "project"):
        if shift := step.mix_shift(before.tally(dimension), after.tally(dimension)):
            shifts[dimension] = shift
    return StepChange(
        change,
        after.cache_read_ratio - before.cache_read_ratio,
        interval,
        step.verdict(interval),
        shifts,
        (earlier.weeks_needed, later.weeks_needed),
    )


def _days(seconds: float) -> int:
    return max(math.ceil(seconds / DAY), 1)
