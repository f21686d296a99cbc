"""Turns one agent's requests into the figures of the report."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from tokenmax.measure.prices import Tokens
from tokenmax.measure.stats import Interval, percentile
from tokenmax.measure.usage import step
from tokenmax.measure.usage.columns import Columns
from tokenmax.measure.usage.times import DAY, iso_day

DIMENSIONS = ("day", "model", "project")
ROLLING_DAYS = 7


class Turns:
    """The figures of some requests, each worked out when it is first asked for."""

    def __init__(self, requests: Columns) -> None:
        self.requests = requests

    def __len__(self) -> int:
        return len(self.requests)

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(*(sum(getattr(self.requests, name)) for name in Tokens._fields))

    @cached_property
    def sessions(self) -> int:
        return len(set(self.requests.session))

    @cached_property
    def sample(self) -> step.Sample:
        return step.Sample.of(self.requests.session, self.requests.context)

    @property
    def median_input(self) -> int | None:
        return _median(self.sample.ordered) if self else None

    @cached_property
    def median_output(self) -> int | None:
        return _median(sorted(self.requests.output)) if self else None

    @property
    def cache_read_ratio(self) -> float:
        return self.tokens.cache_read / max(self.tokens.context, 1)

    @cached_property
    def unpriced(self) -> int:
        return self.requests.cost.count(None)

    @cached_property
    def cost(self) -> float | None:
        """Of the turns that have a price; None if there are turns and none has."""
        return (
            None if 0 < len(self) == self.unpriced else math.fsum(filter(None, self.requests.cost))
        )

    def split(self, time: float) -> tuple["Turns", "Turns"]:
        at = bisect_left(self.requests.time, time)
        return self._picked(lambda column: column[:at]), self._picked(lambda column: column[at:])

    def grouped(self, *dimensions: str) -> list[tuple[tuple[str, ...], "Turns"]]:
        """Days in order; models and projects with the most tokens first."""
        rows = defaultdict(list)
        for row, key in enumerate(zip(*map(self._names, dimensions), strict=True)):
            rows[key].append(row)
        groups = [(key, self._rows(rows[key])) for key in sorted(rows)]
        if dimensions[0] != "day":
            groups.sort(key=lambda group: -group[1].tokens.total)
        return groups

    def rolling_medians(self) -> dict[int, int]:
        """For each day with a turn, counted from 1970: the median input of its last seven days."""
        times, medians = self.requests.time, {}
        for day in dict.fromkeys(self._day_numbers()):
            start, end = (bisect_left(times, (day + 1 - back) * DAY) for back in (ROLLING_DAYS, 0))
            medians[day] = _median(sorted(self.requests.context[start:end]))
        return medians

    def _day_numbers(self) -> list[int]:
        return [int(time // DAY) for time in self.requests.time]

    def _names(self, dimension: str) -> Iterable[str]:
        if dimension != "day":
            return map(self.requests.names.__getitem__, getattr(self.requests, dimension))
        days = self._day_numbers()
        return map({day: iso_day(day * DAY) for day in set(days)}.__getitem__, days)

    def _rows(self, rows: list[int]) -> "Turns":
        return self._picked(lambda column: [column[row] for row in rows])

    def _picked(self, pick: Callable[[Sequence[Any]], Sequence[Any]]) -> "Turns":
        return Turns(self.requests.picked(pick))


class Period(NamedTuple):
    days: int
    turns: Turns


class StepChange(NamedTuple):
    input: float  # Of the median, as a share: -0.3 is a fall of 30%.
    cache_read_ratio: float
    interval: Interval | None
    verdict: step.Verdict
    mix_shifts: dict[str, step.Shift]  # By dimension.


class AgentUsage(NamedTuple):
    turns: Turns
    before: Period | None = None
    after: Period | None = None
    step_change: StepChange | None = None


def analyse(turns: Turns, installed: float | None) -> AgentUsage:
    if installed is None or not turns:
        return AgentUsage(turns)
    before, after = turns.split(installed)
    first, last = turns.requests.time[0], turns.requests.time[-1]
    return AgentUsage(
        turns,
        Period(_days(installed - first), before) if before else None,
        Period(_days(last - installed), after) if after else None,
        _step_change(before, after) if before and after else None,
    )


def _step_change(before: Turns, after: Turns) -> StepChange:
    interval = step.change_interval(before.sample, after.sample)
    shifts = {}
    for dimension in ("model", "project"):
        if shift := step.mix_shift(
            before.requests.tally(dimension), after.requests.tally(dimension)
        ):
            shifts[dimension] = shift
    return StepChange(
        step.relative_change(before.median_input or 0, after.median_input or 0),
        after.cache_read_ratio - before.cache_read_ratio,
        interval,
        step.verdict(interval),
        shifts,
    )


def whole(value: float) -> int:
    """Halves round up, as in the JavaScript that scripts first got these figures from."""
    return math.floor(value + 0.5)


def _median(ordered: Sequence[int]) -> int:
    return whole(percentile(ordered, 0.5))


def _days(seconds: float) -> int:
    return max(math.ceil(seconds / DAY), 1)
