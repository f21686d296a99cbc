"""Reads the threads of each agent's sources."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import ModuleType

from tokenmax import registry
from tokenmax.history.events import Thread
from tokenmax.history.gather import History
from tokenmax.history.locate import Search, Source
from tokenmax.history.pricing.prices import PriceList
from tokenmax.system.host import Host


def events_of(agent: str) -> ModuleType | None:
    return registry.find(agent, "events")


def transcripts(host: Host, agent: str) -> list[Source]:
    return Search(agent, host).sources


def read_threads(
    host: Host, files: Mapping[str, Sequence[Source]], on_progress: Callable[[int, int], None]
) -> Iterator[tuple[str, list[Thread]]]:
    history = History(host, list(files), PriceList(host))
    history.missing.clear()
    return history.read(list(files), "events", on_progress)
