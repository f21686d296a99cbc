"""The rates of each request. A model that has none gets its family's newest, as an estimate."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable

import msgspec

from tokenmax.history.columns import Columns
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.pricing.rates import FREE, Rates, Schedule, Tokens

# Words in a model's name that say nothing of its price.
STAGES = {"preview", "latest", "exp", "customtools"}


class Rung(msgspec.Struct, gc=False):
    """Dollars for one token, in a context above `floor` and up to `ceiling`."""

    floor: float
    ceiling: float
    fresh: float
    read: float
    short: float
    hour: float
    output: float

    def new(self, fresh_share: float, hour_share: float) -> float:
        """For one that is not read from the cache. The rest is written for five minutes."""
        short = self.short
        return short + fresh_share * (self.fresh - short) + hour_share * (self.hour - short)


class Tariff(msgspec.Struct, eq=False):
    """One model's rates on one service tier, while they did not change."""

    model: str
    tier: str
    time: float
    ladder: tuple[Rates, ...]  # For the largest contexts first; empty without a price.
    rungs: list[Rung] = []  # The same, down to a context of any size.

    def __post_init__(self) -> None:
        ceiling = math.inf
        for rates in (*self.ladder, FREE):
            floor = float(rates.above or -1)
            prices = (getattr(rates, bucket) / 1e6 for bucket in Tokens._fields)
            self.rungs.append(Rung(floor, ceiling, *prices))
            if not (ceiling := float(rates.above)):
                break

    @property
    def base(self) -> Rates:
        """For a small context."""
        return next((rates for rates in self.ladder if not rates.above), FREE)

    def rung(self, context: float) -> Rung:
        for rung in self.rungs:
            if context > rung.floor:
                break
        return rung


class Tariffs:
    def __init__(self, price_list: PriceList) -> None:
        self.prices = price_list
        self.stand_ins: dict[str, str | None] = {}  # For each model without a price of its own.
        self._periods: dict[tuple[str, str], tuple[list[int], list[Tariff]]] = {}

    def of(self, requests: Columns) -> list[Tariff]:
        """Those that were priced alike share one."""
        kinds = list(zip(requests.model, requests.tier, requests.rate, strict=True))
        found = {
            kind: self.at(requests.names[kind[0]], kind[1], time)
            for kind, time in dict(zip(kinds, requests.time, strict=True)).items()
        }
        return list(map(found.__getitem__, kinds))

    def at(self, model: str, tier: str, time: float) -> Tariff:
        starts, tariffs = self._periods.get((model, tier)) or self._look_up(model, tier)
        return tariffs[bisect_right(starts, time) - 1]

    def is_surcharged(self, tariff: Tariff) -> bool:
        standard = self.at(tariff.model, "", tariff.time)
        return tariff.base.input > standard.base.input

    def schedule(self, model: str, tier: str) -> Schedule:
        if not (schedule := self.prices.schedule(model, tier)):
            self.stand_ins[model] = relative = newest_relative(model, self.prices.models())
            latest = self.prices.schedule(relative, tier) if relative else ()
            schedule = tuple(
                msgspec.structs.replace(rates, since=0)
                for rates in latest
                if rates.since == latest[0].since
            )
        return schedule

    def _look_up(self, model: str, tier: str) -> tuple[list[int], list[Tariff]]:
        schedule = self.schedule(model, tier)
        starts = sorted({0, *(rates.since for rates in schedule)})
        tariffs = [
            Tariff(model, tier, start, tuple(rates for rates in schedule if rates.since == start))
            for start in starts
        ]
        self._periods[model, tier] = starts, tariffs
        return starts, tariffs


def newest_relative(model: str, known: Iterable[str]) -> str | None:
    """The known model with the same words in its name and the highest version.

    Words come off the end until one fits. The maker's name alone fits only a recent model.
    """
    family, version = _family(model)
    named = [(_family(name), name) for name in known if "/" not in name]
    for length in range(min(len(family), 5), 0, -1):
        if relatives := [
            (number, -len(name), name)
            for (words, number), name in named
            if words == family[:length] and number
        ]:
            newest, _, name = max(relatives)
            return name if length > 1 or (version and newest[0] >= version[0] - 2) else None
    return None


def version_of(model: str) -> list[int]:
    return _family(model)[1]


def _family(model: str) -> tuple[list[str], list[int]]:
    """The words of a name and its version, without a gateway's prefix, a date or a suffix."""
    name = re.sub(
        r"^.*/|^([a-z]+\.)+|[-@]20\d\d-?\d\d-?\d\d.*|-v\d.*|\[.*", "", model[:200].lower()
    )
    pieces = re.split(r"[-._ ]", name)
    words = [piece for piece in pieces if not piece.isdecimal() and piece not in STAGES]
    return words, [int(piece) for piece in pieces if piece.isdecimal() and len(piece) < 3]
