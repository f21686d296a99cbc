"""Many requests as columns, which sum, slice and load several times faster than rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from operator import attrgetter
from typing import Any

import msgspec

from tokenmax.measure.prices import PriceList, Tokens
from tokenmax.measure.usage.records import Request


class Columns(msgspec.Struct):
    """Oldest first. `session`, `project` and `model` hold positions in `names`."""

    names: list[str]
    session: list[int]
    project: list[int]
    model: list[int]
    time: list[float]
    input: list[int]
    cache_read: list[int]
    cache_write_5m: list[int]
    cache_write_1h: list[int]
    output: list[int]
    context: list[int]
    cost: list[float | None]  # None where the model has no price.

    @classmethod
    def of(cls, requests: Sequence[Request], prices: PriceList) -> "Columns":
        def column(name: str) -> list[Any]:
            return list(map(attrgetter(name), requests))

        positions: dict[str, int] = defaultdict(count().__next__)
        session, project, model = (
            list(map(positions.__getitem__, column(name)))
            for name in ("session", "project", "model")
        )
        time, counters = column("time"), {name: column(name) for name in Tokens._fields}
        # Plain tuples: building a Tokens for each request would double the time of this step.
        tokens: Iterable[Any] = zip(*counters.values(), strict=True)
        cost = list(map(prices.cost, column("model"), tokens, time))
        return cls(
            list(positions),
            session,
            project,
            model,
            time,
            **counters,
            context=column("context"),
            cost=cost,
        )

    def tally(self, dimension: str) -> Counter[str]:
        """The number of requests of each model, or project."""
        requests = Counter(getattr(self, dimension))
        return Counter({self.names[position]: n for position, n in requests.items()})

    def __len__(self) -> int:
        return len(self.time)

    def picked(self, pick: Callable[[list[Any]], list[Any]]) -> "Columns":
        """The requests that `pick` keeps of each column."""
        return Columns(self.names, *map(pick, msgspec.structs.astuple(self)[1:]))
