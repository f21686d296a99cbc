"""Joins the sources of one agent, so that each request counts once."""

from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace

from tokenmax import registry
from tokenmax.history.columns import Columns
from tokenmax.history.pricing.rates import Tokens
from tokenmax.history.reading import Lineage, Reading
from tokenmax.history.records import AGAIN, key_again

# What the fullest copy of a request knows best.
AMOUNTS = (*Tokens._fields, "context", "tier", "placeholder", "region", "searches")


class Digest(msgspec.Struct):
    """A reading whose requests have moved into columns, so that none needs an object."""

    requests: Columns
    rest: Reading

    @classmethod
    def of(cls, reading: Reading) -> "Digest":
        return cls(Columns.of(reading.requests), replace(reading, requests=[]))

    def requested(self) -> dict[str, float]:
        """The time of each request by its key, with those that its lineage has yet to settle."""
        lineage = self.rest.lineage or Lineage()
        unsettled = {it.key: it.time for it in (*lineage.counted, *lineage.opening_compactions)}
        return dict(zip(self.requests.key, self.requests.time, strict=True)) | unsettled

    def without(self, is_dropped: Callable[[str, float], bool]) -> "Digest":
        """That takes a request's key and time."""
        stays = [not it for it in map(is_dropped, self.requests.key, self.requests.time)]
        if lineage := self.rest.lineage:
            counted, compactions = (
                [it for it in requests if not is_dropped(it.key, it.time)]
                for requests in (lineage.counted, lineage.opening_compactions)
            )
            lineage = replace(lineage, counted=counted, opening_compactions=compactions)
        requests = self.requests if all(stays) else self.requests.where(stays)
        return Digest(requests, replace(self.rest, lineage=lineage))


def each_once(agent: str, digests: Sequence[Digest]) -> Columns:
    """Oldest first. Of several copies, the earliest says when and where, the fullest how much."""
    readings = [digest.rest for digest in digests]
    settled = list(forks.settle(readings)) if (forks := registry.find(agent, "forks")) else []
    copies = Columns.joined([*(digest.requests for digest in digests), Columns.of(settled)])
    keys, times, output = copies.key, copies.time, copies.output
    reused = {key.partition(AGAIN)[0] for key in keys if AGAIN in key}
    earliest: dict[str, int] = {}
    renamed: dict[tuple[str, float], str] = {}
    for row in copies.by_time():
        first = earliest.setdefault(keys[row], row)
        if times[row] != times[first] and (keys[row] in reused or _differ(copies, first, row)):
            key = key_again(keys[row], times[row], copies.context[row])
            renamed[keys[row], times[row]] = key
            keys[row] = key
            first = earliest.setdefault(keys[row], row)
        if output[row] > output[first]:
            for column in (getattr(copies, name) for name in AMOUNTS):
                column[first] = column[row]
    for reading in readings if renamed else ():
        reading.rename(renamed)
    return copies.at(list(earliest.values()))


def _differ(copies: Columns, one: int, other: int) -> bool:
    """A relay may give one id to several replies. Only an unfinished one can change its input."""
    is_alike = copies.placeholder[one] == copies.placeholder[other]
    sizes = {copies.context[one], copies.context[other]}
    return is_alike and len(sizes - {0}) > 1
