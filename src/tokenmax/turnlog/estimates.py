"""Means with their bootstrap draws, in the `{mean, lo, hi}` shape of summary.json."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any, NamedTuple

from tokenmax.report import stats

Json = dict[str, Any]


class Estimate(NamedTuple):
    mean: float | None
    draws: Sequence[float] = ()  # none for fewer than two values

    def as_json(self) -> Json:
        low, high = stats.interval(self.draws) if self.draws else (None, None)
        return {"mean": self.mean, "lo": low, "hi": high}


class Bootstrap(NamedTuple):
    seed: int
    draws: int
    pools: int = stats.POOLS

    def mean(self, values: Sequence[float], *name: str) -> Estimate:
        """Each figure has a generator of its own, so that other input never moves it."""
        if len(values) < 2:
            return Estimate(values[0] if values else None)
        rng = Random(repr((self.seed, *name)))
        draws = stats.resampled_means(values, rng, self.draws, self.pools)
        return Estimate(sum(values) / len(values), draws)


def percent_less(base: Estimate, treated: Estimate) -> Estimate:
    if not base.mean:
        return Estimate(None)
    if base.draws and min(base.draws) <= 0:
        # A baseline that can be nothing has no bounded percentage.
        base = Estimate(base.mean)
    return combined(base, treated, lambda before, after: (before - after) / before * 100)


def combined(base: Estimate, treated: Estimate, how: Callable[[float, float], float]) -> Estimate:
    if base.mean is None or treated.mean is None:
        return Estimate(None)
    return Estimate(how(base.mean, treated.mean), list(map(how, base.draws, treated.draws)))
