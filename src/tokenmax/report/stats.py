"""Labels for figures, percentiles and seeded bootstrap intervals.

An interval takes two steps: a `resampled_*` function draws a statistic many times, and `interval`
reads the 95% range off the draws. To compare two samples, combine their draws pair by pair.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from operator import itemgetter
from random import Random
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Key = TypeVar("Key")
Number = TypeVar("Number", float, complex)

SEED = 42
# More units than this are pooled at random, so that a draw costs the same for any input.
POOLS = 256


class Label(StrEnum):
    """The kind of evidence behind a figure. A label is never upgraded."""

    INFERRED = "inferred"
    PROVIDER_REPORTED = "provider_reported"
    OBSERVED = "observed"
    BENCHMARK_COUNTERFACTUAL = "benchmark_counterfactual"
    REHEARSAL = "rehearsal"

    @property
    def meaning(self) -> str:
        return {
            Label.INFERRED: "a local count or estimate",
            Label.PROVIDER_REPORTED: "the provider's own usage counters",
            Label.OBSERVED: "seen in everyday use, with no paired control",
            Label.BENCHMARK_COUNTERFACTUAL: "paired arms on the same tasks",
            Label.REHEARSAL: "a scripted model, so no evidence of any saving",
        }[self]


class Interval(NamedTuple):
    low: float
    high: float

    def spans(self, value: float) -> bool:
        return self.low <= value <= self.high


def grouped(items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def percentile(ordered: Sequence[float], share: float) -> float:
    """The interpolated value `share` (0 to 1) of the way through sorted values."""
    position = share * (len(ordered) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below if below == above else below + (above - below) * (position % 1)


def interval(draws: Iterable[float], *, units: int | None = None) -> Interval:
    """The middle 95% of bootstrap draws.

    That is too narrow when few independent units (sessions, tasks) were resampled. Give their
    number, two or more, to widen it as Student's t does: the expanded percentile interval.
    """
    tail = 0.025
    if units is not None:
        reach = student_975(units - 1) * math.sqrt(units / (units - 1))
        tail = math.erfc(reach / math.sqrt(2)) / 2
    ordered = sorted(draws)
    return Interval(percentile(ordered, tail), percentile(ordered, 1 - tail))


def student_interval(values: Sequence[float]) -> Interval:
    """Student's 95% interval for the mean of two or more values."""
    size = len(values)
    mean = sum(values) / size
    error = math.dist(values, [mean] * size) / math.sqrt(size * (size - 1))
    reach = student_975(size - 1) * error
    return Interval(mean - reach, mean + reach)


def resamples(units: Sequence[T], rng: Random, draws: int) -> Iterator[Sequence[T]]:
    """Each draw picks as many units as there are, with replacement."""
    size = len(units)
    if not 1 < size <= 256:
        return (rng.choices(units, k=size) for _ in range(draws))
    # Random bytes are three times faster than choices(). Those that would bias a pick go.
    wrap, biased = (bytes(range(size)) * 256)[:256], bytes(range(256 - 256 % size, 256))
    picks = b""
    while (missing := size * draws - len(picks)) > 0:
        picks += rng.randbytes(missing).translate(wrap, biased)
    return zip(*[iter(itemgetter(*picks)(units))] * size, strict=True)


def resampled_sums(values: Sequence[Number], rng: Random, draws: int) -> list[Number]:
    """Bootstrap draws of the sum. A complex number carries two sums through the same draws."""
    return [sum(drawn) for drawn in resamples(values, rng, draws)]


def resampled_means(values: Sequence[float], rng: Random, draws: int, pools: int) -> list[float]:
    """Draws of the mean of independent values. Fewer `pools` are faster, and as wide."""
    mean = sum(values) / len(values)
    residuals = [value - mean for value in values]
    rng.shuffle(residuals)
    sums = [sum(residuals[start::pools]) for start in range(min(pools, len(values)))]
    # Pooling keeps the spread only on average; this keeps it exactly.
    scale = math.hypot(*residuals) / (math.hypot(*sums) or 1) / len(values)
    return [mean + scale * drawn for drawn in resampled_sums(sums, rng, draws)]


def student_975(degrees: int) -> float:
    """The 97.5th percentile of Student's t: a table, then its series in 1/degrees."""
    if degrees <= 4:
        return (12.706, 4.303, 3.182, 2.776)[degrees - 1]
    return 1.95996 + 2.37227 / degrees + 2.8225 / degrees**2 + 2.5558 / degrees**3
