"""For an agent that counts a cache write alike for every lifetime, though an hour costs more."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Protocol, cast

from tokenmax import registry
from tokenmax.history.columns import Columns
from tokenmax.system.host import Host

Use = tuple[str, str]  # A project and a model.
Span = tuple[float, float]
Hours = dict[Use, list[Span]]  # When the cache was written for an hour.


class Unrecorded(Protocol):
    """An adapter's unrecorded.py."""

    def hours(self, host: Host, uses: Collection[Use]) -> Hours: ...

    def doubts(self, host: Host, times: Sequence[float]) -> Iterator[str]:
        """What else its history leaves out. `times` are those of its requests, in order."""


def mark_hours(agent: str, host: Host, requests: Columns) -> Hours:
    """Moves those writes to their own column. Returns what it went by."""
    if not (requests and (own := _of(agent))):
        return {}
    uses = list(zip(requests.named("project"), requests.named("model"), strict=True))
    hours = own.hours(host, set(uses))
    for row, (use, time) in enumerate(zip(uses, requests.time, strict=True)):
        if hours[use] and any(start <= time < end for start, end in hours[use]):
            requests.cache_write_1h[row] += requests.cache_write_5m[row]
            requests.cache_write_5m[row] = 0
    return hours


def still_holds(agent: str, host: Host, hours: Hours) -> bool:
    return not (hours and (own := _of(agent))) or own.hours(host, hours) == hours


def doubts(agent: str, host: Host, requests: Columns) -> Iterable[str]:
    return own.doubts(host, requests.time) if requests and (own := _of(agent)) else ()


def _of(agent: str) -> Unrecorded | None:
    return cast(Unrecorded | None, registry.find(agent, "unrecorded"))
