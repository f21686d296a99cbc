"""Compares one agent's requests before tokenmax with those under it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tokenmax.bench import drift, step
from tokenmax.bench.install_date import Stint
from tokenmax.bench.turns import Turns
from tokenmax.history.times import DAY
from tokenmax.report.stats import Interval


class Period(NamedTuple):
    days: int
    turns: Turns


class StepChange(NamedTuple):
    input: float  # Of the median, as a share: -0.3 is a fall of 30%.
    cache_read_ratio: float
    interval: Interval | None
    verdict: step.Verdict
    mix_shifts: dict[str, step.Shift]  # By dimension.
    weeks_needed: tuple[int, int] = (0, 0)  # Before the split, and after.


class AgentUsage(NamedTuple):
    turns: Turns
    before: Period | None = None
    after: Period | None = None
    step_change: StepChange | None = None
    stints: Sequence[Stint] = ()

    @property
    def split(self) -> float | None:
        return self.stints[0].start if self.stints else None

    @property
    def left_out(self) -> int:
        """The turns on neither side: after an uninstall, or in a project without tokenmax."""
        compared = sum(len(period.turns) for period in (self.before, self.after) if period)
        return len(self.turns) - compared if self.stints else 0


def compare(turns: Turns, stints: Sequence[Stint]) -> AgentUsage:
    if not stints or not turns:
        return AgentUsage(turns, stints=stints)
    split, (before, after) = stints[0].start, turns.sides(stints)
    return AgentUsage(
        turns,
        Period(_days(split - before.requests.time[0]), before) if before else None,
        Period(_days(after.requests.time[-1] - split), after) if after else None,
        _step_change(before, after, split) if before and after else None,
        stints,
    )


def _step_change(before: Turns, after: Turns, split: float) -> StepChange:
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
