"""Many requests as columns, which sum, slice and load several times faster than rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from operator import add
from typing import TYPE_CHECKING, Any

import msgspec

from tokenmax.measure.prices import PriceList

if TYPE_CHECKING:
    from tokenmax.measure.usage.merge import Block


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

    @classmethod
    def of(cls, block: "Block", prices: PriceList) -> "Columns":
        positions: dict[str, int] = defaultdict(count().__next__)

        def column(part: int) -> list[int]:
            by_origin = [positions[origin[part]] for origin in block.origins]
            return [by_origin[at] for at in block.origin]

        session, project, model = map(column, range(3))
        names = list(positions)
        fresh, read, write_5m, write_1h, output = block.counters
        context = list(map(add, map(add, fresh, read), map(add, write_5m, write_1h)))
        # Plain tuples: building a Tokens for each request would double the time of pricing.
        tokens: Iterable[Any] = zip(*block.counters, strict=True)
        cost = list(map(prices.cost, map(names.__getitem__, model), tokens, block.time))
        return cls(
            names, session, project, model, block.time,
            fresh, read, write_5m, write_1h, output, context, cost,
        )  # fmt: skip

    @classmethod
    def empty(cls) -> "Columns":
        return cls(**{name: [] for name in cls.__struct_fields__})

    def tally(self, dimension: str) -> Counter[str]:
        """The number of requests of each model, or project."""
        requests = Counter(getattr(self, dimension))
        return Counter({self.names[position]: n for position, n in requests.items()})

    def __len__(self) -> int:
        return len(self.time)

    def picked(self, pick: Callable[[Sequence[Any]], Sequence[Any]]) -> "Columns":
        """The requests that `pick` keeps of each column."""
        return Columns(self.names, *map(pick, msgspec.structs.astuple(self)[1:]))
