"""Many requests as columns, which sum, slice and load several times faster than rows."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import compress, count
from operator import add, attrgetter, iadd, itemgetter, mul
from typing import Any, TypeVar

import msgspec
from msgspec.structs import astuple, replace

from tokenmax.history.pricing.rates import (
    FREE,
    SEARCH_DOLLARS,
    Rates,
    Schedule,
    in_region,
    rates_for,
)
from tokenmax.history.records import Request
from tokenmax.history.window import Window

Key = TypeVar("Key")
NAMED = ("session", "project", "model")
KINDS = ("input", "cache_read", "cache_write", "output")


class Columns(msgspec.Struct):
    """The fields of `Request`, and more. Those in `NAMED` hold positions in `names`."""

    names: list[str] = []
    rates: list[Rates | None] = []  # None for a model without a price.
    key: list[str] = []
    time: list[float] = []
    session: list[int] = []
    project: list[int] = []
    model: list[int] = []
    input: list[int] = []
    cache_read: list[int] = []
    cache_write_5m: list[int] = []
    cache_write_1h: list[int] = []
    output: list[int] = []
    tier: list[str] = []
    placeholder: list[bool] = []
    region: list[str] = []
    searches: list[int] = []
    is_ping: list[bool] = []
    context: list[int] = []
    # These are empty until the requests are `priced`.
    rate: list[int] = []  # Positions in `rates`.
    cost: list[float | None] = []
    shortfall: list[float] = []  # Its share of the dollars that the agent counts and we cannot.

    @classmethod
    def of(cls, requests: Sequence[Request]) -> "Columns":
        made = cls([], [], *map(list, zip(*map(astuple, requests), strict=True)))
        positions: dict[str, int] = defaultdict(count().__next__)
        for field in NAMED:
            setattr(made, field, list(map(positions.__getitem__, getattr(made, field))))
        made.names = list(positions)
        written = map(add, made.cache_write_5m, made.cache_write_1h)
        made.context = list(map(add, map(add, made.input, made.cache_read), written))
        return made

    @classmethod
    def joined(cls, parts: Sequence["Columns"]) -> "Columns":
        """One after another."""
        whole = cls()
        positions: dict[str, int] = defaultdict(count().__next__)
        for part in parts:
            moved = [positions[name] for name in part.names].__getitem__
            for field in NAMED:
                getattr(whole, field).extend(map(moved, getattr(part, field)))
            whole.rate += map(len(whole.rates).__add__, part.rate)
            whole.rates += part.rates
        for field in set(cls.__struct_fields__) - {"names", "rates", "rate", *NAMED}:
            setattr(whole, field, reduce(iadd, map(attrgetter(field), parts), []))
        whole.names = list(positions)
        return whole

    def named(self, field: str) -> Iterator[str]:
        return map(self.names.__getitem__, getattr(self, field))

    def rows(self) -> list[Request]:
        fields = Request.__struct_fields__
        columns = (self.named(name) if name in NAMED else getattr(self, name) for name in fields)
        return list(map(Request, *columns))

    def priced(self, schedule: Callable[[str, str], Schedule]) -> "Columns":
        """Each at the rates of its own date and size. `schedule` takes a model and a tier."""
        services = list(zip(self.named("model"), self.tier, self.region, strict=True))
        schedules = {each: in_region(schedule(*each[:2]), each[2]) for each in set(services)}
        rates = list(map(rates_for, map(schedules.__getitem__, services), self.context, self.time))
        positions: dict[Rates | None, int] = defaultdict(count().__next__)
        rate = list(map(positions.__getitem__, rates))
        cost = [
            own.cost(a, b, c, d, e) + searches * SEARCH_DOLLARS if own else None
            for own, a, b, c, d, e, searches in zip(
                rates, self.input, self.cache_read, self.cache_write_5m, self.cache_write_1h,
                self.output, self.searches, strict=True,
            )
        ]  # fmt: skip
        return replace(self, rates=list(positions), rate=rate, cost=cost, shortfall=[0] * len(self))

    def cost_by_kind(self) -> dict[str, float]:
        """A search goes with the output that asked for it."""

        def spent(bucket: str) -> float:
            prices: list[float] = [getattr(own or FREE, bucket) for own in self.rates]
            return sum(map(mul, getattr(self, bucket), map(prices.__getitem__, self.rate))) / 1e6

        fees = sum(compress(self.searches, self.cost)) * SEARCH_DOLLARS
        written = spent("cache_write_5m") + spent("cache_write_1h")
        dollars = spent("input"), spent("cache_read"), written, spent("output") + fees
        return dict(zip(KINDS, dollars, strict=True))

    def tally(self, field: str) -> Counter[str]:
        """The number of requests of each model, or project."""
        return Counter({self.names[at]: n for at, n in Counter(getattr(self, field)).items()})

    def services(self) -> Counter[tuple[str, str]]:
        """The number of requests of each model and tier."""
        return Counter(zip(self.named("model"), self.tier, strict=True))

    def by_time(self) -> list[int]:
        """The rows, oldest first."""
        return sorted(range(len(self)), key=self.time.__getitem__)

    def within(self, window: Window) -> "Columns":
        found = self.between(window.since or 0, math.inf if window.until is None else window.until)
        if window.folder is None:
            return found
        inside = window.covered(found.tally("project"))
        return found.where([name in inside for name in found.named("project")])

    def between(self, start: float, end: float) -> "Columns":
        """For requests that are in order."""
        first, last = bisect_left(self.time, start), bisect_left(self.time, end)
        return self if last - first == len(self) else self._picked(itemgetter(slice(first, last)))

    def where(self, wanted: Sequence[bool]) -> "Columns":
        return self.at(list(compress(range(len(self)), wanted)))

    def at(self, rows: Sequence[int]) -> "Columns":
        return self._picked(lambda column: column and [column[row] for row in rows])

    def __len__(self) -> int:
        return len(self.time)

    def _picked(self, pick: Callable[[list[Any]], list[Any]]) -> "Columns":
        return Columns(self.names, self.rates, *map(pick, astuple(self)[2:]))


def rows_by(keys: Iterable[Key]) -> dict[Key, list[int]]:
    groups = defaultdict(list)
    for row, key in enumerate(keys):
        groups[key].append(row)
    return groups
