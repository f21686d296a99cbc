"""Turns one agent's requests into the figures of the report."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from tokenmax.measure.prices import PriceList, Tokens
from tokenmax.measure.stats import Interval, percentile
from tokenmax.measure.usage import step
from tokenmax.measure.usage.records import Request
from tokenmax.measure.usage.times import DAY, iso_day

DIMENSIONS: dict[str, Callable[[Request], str]] = {
    "day": lambda request: iso_day(request.time),
    "model": attrgetter("model"),
    "project": attrgetter("project"),
}
ROLLING_DAYS = 7


class Turns:
    """Requests, oldest first, with the cost of each: None where its model has no price."""

    def __init__(self, requests: list[Request], costs: list[float | None]) -> None:
        self.requests, self.costs = requests, costs

    @classmethod
    def priced(cls, requests: list[Request], prices: PriceList) -> "Turns":
        cost = prices.cost
        return cls(requests, [cost(each.model, each.tokens, each.time) for each in requests])

    def __len__(self) -> int:
        return len(self.requests)

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(*(sum(map(attrgetter(name), self.requests)) for name in Tokens._fields))

    @cached_property
    def inputs_by_session(self) -> list[list[int]]:
        inputs = defaultdict(list)
        for request in self.requests:
            inputs[request.session].append(request.context)
        return list(inputs.values())

    @cached_property
    def sessions(self) -> int:
        return len({request.session for request in self.requests})

    @cached_property
    def median_input(self) -> int | None:
        return _median([size for session in self.inputs_by_session for size in session])

    @cached_property
    def median_output(self) -> int | None:
        return _median([request.output for request in self.requests])

    @property
    def cache_read_ratio(self) -> float:
        return self.tokens.cache_read / max(self.tokens.context, 1)

    @cached_property
    def unpriced(self) -> int:
        return self.costs.count(None)

    @cached_property
    def cost(self) -> float | None:
        """Of the turns that have a price; None if there are turns and none has."""
        return None if 0 < len(self) == self.unpriced else math.fsum(filter(None, self.costs))

    def split(self, time: float) -> tuple["Turns", "Turns"]:
        at = bisect_left(self.requests, time, key=attrgetter("time"))
        requests, costs = self.requests, self.costs
        return Turns(requests[:at], costs[:at]), Turns(requests[at:], costs[at:])

    def grouped(self, *dimensions: str) -> list[tuple[tuple[str, ...], "Turns"]]:
        """Days in order; models and projects with the most tokens first."""
        groups: dict[tuple[str, ...], Turns] = defaultdict(lambda: Turns([], []))
        keys = zip(*(map(DIMENSIONS[name], self.requests) for name in dimensions), strict=True)
        for key, request, cost in zip(keys, self.requests, self.costs, strict=True):
            groups[key].requests.append(request)
            groups[key].costs.append(cost)
        if dimensions[0] == "day":
            return sorted(groups.items())
        return sorted(groups.items(), key=lambda group: (-group[1].tokens.total, group[0]))

    def rolling_medians(self) -> dict[int, int]:
        """For each day with a turn, counted from 1970: the median input of its last seven days."""
        inputs = defaultdict(list)
        for request in self.requests:
            inputs[int(request.time // DAY)].append(request.context)
        return {
            day: _median([n for back in range(ROLLING_DAYS) for n in inputs.get(day - back, ())])
            or 0
            for day in inputs
        }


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
    first, last = turns.requests[0].time, turns.requests[-1].time
    return AgentUsage(
        turns,
        Period(_days(installed - first), before) if before else None,
        Period(_days(last - installed), after) if after else None,
        _step_change(before, after) if before and after else None,
    )


def _step_change(before: Turns, after: Turns) -> StepChange:
    interval = step.change_interval(before.inputs_by_session, after.inputs_by_session)
    shifts = {}
    for dimension in ("model", "project"):
        name = DIMENSIONS[dimension]
        if shift := step.mix_shift(map(name, before.requests), map(name, after.requests)):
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


def _median(values: Sequence[int]) -> int | None:
    return whole(percentile(sorted(values), 0.5)) if values else None


def _days(seconds: float) -> int:
    return max(math.ceil(seconds / DAY), 1)
