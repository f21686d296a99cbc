"""A chart's vertical axis. Positions are in percent, from the top."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Axis(NamedTuple):
    ticks: list[float]

    @classmethod
    def over(cls, values: Sequence[float]) -> "Axis":
        """Round steps that take in the values and zero."""
        low, high = min(0, *values), max(0, *values)
        rough = (high - low or 1) / 4
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough)
        first = math.floor(low / step)
        return cls([step * at for at in range(first, max(math.ceil(high / step), first + 1) + 1)])

    def y(self, value: float) -> float:
        return round(100 * (self.ticks[-1] - value) / (self.ticks[-1] - self.ticks[0]), 2)
