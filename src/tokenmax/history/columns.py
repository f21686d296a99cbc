"""Many requests as columns, which sum, slice and load several times faster than rows."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, count
from operator import add, itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.pricing.rates import Rates, rates_for
from tokenmax.history.window import Window

if TYPE_CHECKING:
    from tokenmax.history.merge import Block

T = TypeVar("T")


class Columns(msgspec.Struct):
    """Oldest first. `session`, `project` and `model` hold positions in `names`."""

    names: list[str]
    session: Sequence[int]
    project: Sequence[int]
    model: Sequence[int]
    time: Sequence[float]
    input: Sequence[int]
    cache_read: Sequence[int]
    cache_write_5m: Sequence[int]
    cache_write_1h: Sequence[int]
    output: Sequence[int]
    context: Sequence[int]
    cost: Sequence[float | None]  # None where the model has no price.
    tier: Sequence[str] = ()
    placeholder: Sequence[bool] = ()

    def __post_init__(self) -> None:
        self.tier = self.tier or [""] * len(self)
        self.placeholder = self.placeholder or [False] * len(self)

    @classmethod
    def of(cls, block: "Block", prices: PriceList) -> "Columns":
        positions: dict[str, int] = defaultdict(count().__next__)

        def column(by_origin: list[T]) -> list[T]:
            return list(map(by_origin.__getitem__, block.origin))

        session, project, model = (
            column([positions[origin[:3][part]] for origin in block.origins]) for part in range(3)
        )
        fresh, read, write_5m, write_1h, output = block.counters
        context = list(map(add, map(add, fresh, read), map(add, write_5m, write_1h)))
        schedules = {at: prices.schedule(*block.origins[at][2:4]) for at in set(block.origin)}
        rates = map(rates_for, map(schedules.__getitem__, block.origin), context, block.time)
        cost = [
            rate.cost(a, b, c, d, e) if rate else None
            for rate, a, b, c, d, e in zip(rates, *block.counters, strict=True)
        ]
        return cls(
            list(positions), session, project, model, block.time,
            fresh, read, write_5m, write_1h, output, context, cost,
            column([origin[3] for origin in block.origins]),
            column([origin[4] for origin in block.origins]),
        )  # fmt: skip

    @classmethod
    def empty(cls) -> "Columns":
        return cls(**{name: [] for name in cls.__struct_fields__})

    @classmethod
    def joined(cls, parts: Sequence["Columns"]) -> "Columns":
        whole: dict[str, list[Any]] = {field: [] for field in cls.__struct_fields__}
        for part in parts:
            shift = len(whole["names"]).__add__
            for field, column in msgspec.structs.asdict(part).items():
                is_position = field in ("session", "project", "model")
                whole[field] += map(shift, column) if is_position else column
        order = sorted(range(len(whole["time"])), key=whole["time"].__getitem__)
        return cls(**whole).picked(lambda column: list(map(column.__getitem__, order)))

    def tally(self, dimension: str) -> Counter[str]:
        """The number of requests of each model, or project."""
        found: Counter[str] = Counter()
        for position, requests in Counter(getattr(self, dimension)).items():
            found[self.names[position]] += requests
        return found

    def services(self) -> Counter[tuple[str, str]]:
        """The number of requests of each model and tier."""
        requests = Counter(zip(self.model, self.tier, strict=True))
        return Counter({(self.names[model], tier): n for (model, tier), n in requests.items()})

    def rates(self, prices: PriceList) -> Iterator[Rates | None]:
        """Those at which each request was priced."""
        schedules = map(prices.schedule, map(self.names.__getitem__, self.model), self.tier)
        return map(rates_for, schedules, self.context, self.time)

    def within(self, window: Window) -> "Columns":
        found = self.between(window.since or 0, math.inf if window.until is None else window.until)
        if window.folder is None:
            return found
        inside = window.covered(found.tally("project"))
        return found.where([self.names[position] in inside for position in found.project])

    def between(self, start: float, end: float) -> "Columns":
        first, last = bisect_left(self.time, start), bisect_left(self.time, end)
        return self if last - first == len(self) else self.picked(itemgetter(slice(first, last)))

    def where(self, wanted: Sequence[bool]) -> "Columns":
        return self.picked(lambda column: list(compress(column, wanted)))

    def __len__(self) -> int:
        return len(self.time)

    def picked(self, pick: Callable[[Sequence[Any]], Sequence[Any]]) -> "Columns":
        """The requests that `pick` keeps of each column."""
        return Columns(self.names, *map(pick, msgspec.structs.astuple(self)[1:]))
