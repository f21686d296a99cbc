"""Token buckets, and the rates at which they are billed."""

from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

import msgspec

SEARCH_DOLLARS = 0.01
# What it multiplies the rates by, to have a request served in one region.
REGIONS = {"us": 1.1}


class Tokens(NamedTuple):
    """Buckets that do not overlap: `input` is fresh input alone, `output` includes reasoning."""

    input: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    output: int = 0

    @classmethod
    def sum(cls, many: Iterable["Tokens"]) -> "Tokens":
        rows = list(many)
        return cls(*(sum(map(itemgetter(bucket), rows)) for bucket in range(len(cls._fields))))

    @property
    def cache_write(self) -> int:
        return self.cache_write_5m + self.cache_write_1h

    @property
    def context(self) -> int:
        """All that the model read."""
        return self.input + self.cache_read + self.cache_write_5m + self.cache_write_1h

    @property
    def total(self) -> int:
        return self.context + self.output


class Rates(msgspec.Struct, frozen=True, cache_hash=True):
    """Dollars per million tokens.

    They hold from the Unix time `since`, for every token of a request whose context is over
    `above` tokens.
    """

    input: float
    cache_read: float
    cache_write_5m: float
    cache_write_1h: float
    output: float
    above: int = 0
    since: int = 0

    def cost(self, fresh: int, read: int, write_5m: int, write_1h: int, output: int) -> float:
        return (
            fresh * self.input
            + read * self.cache_read
            + write_5m * self.cache_write_5m
            + write_1h * self.cache_write_1h
            + output * self.output
        ) / 1e6


FREE = Rates(0, 0, 0, 0, 0)
# A model's rates, latest and largest first: the first that fits applies. Empty when unpriced.
Schedule = tuple[Rates, ...]
# What a service tier multiplies the standard rates by, from each Unix time on, starting at 0.
Factors = dict[int, float]


class Price(msgspec.Struct, frozen=True):
    """All that one source says of one model."""

    source: str
    schedule: Schedule
    tiers: dict[str, Factors] = {}


def rates_for(schedule: Schedule, context: float, at: float) -> Rates | None:
    """For a request of that size, at that Unix time."""
    for rates in schedule:
        if (not rates.since or at >= rates.since) and (not rates.above or context > rates.above):
            return rates
    return None


def in_region(schedule: Schedule, region: str) -> Schedule:
    return scaled(schedule, {0: REGIONS[region]}) if region in REGIONS else schedule


def scaled(schedule: Schedule, factors: Factors) -> Schedule:
    starts = {rates.since for rates in schedule}
    result = []
    for since in sorted(starts | set(factors), reverse=True):
        factor = factors[max(start for start in factors if start <= since)]
        current = max((start for start in starts if start <= since), default=None)
        for rates in schedule:
            if rates.since == current:
                dollars = {bucket: getattr(rates, bucket) * factor for bucket in Tokens._fields}
                result.append(Rates(**dollars, above=rates.above, since=since))
    return tuple(result)
