"""Reads the threads of each agent's transcripts, through the search and scan that `bench` uses."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol, cast

import msgspec

from tokenmax import registry
from tokenmax.history.events import Facts, Thread
from tokenmax.history.lines import Source
from tokenmax.history.locate import Search, Transcript
from tokenmax.history.scan import Job, scan_for
from tokenmax.recipes.roots import config_root
from tokenmax.system.host import Host


class Events(Protocol):
    """An adapter's events.py."""

    FACTS: Facts

    def read(self, source: Source, session: str) -> list[Thread]: ...


class Threads(msgspec.Struct, array_like=True):
    """One transcript file."""

    threads: list[Thread]
    is_whole: bool


def events_of(agent: str) -> Events | None:
    return cast(Events | None, registry.find(agent, "events"))


def transcripts(host: Host, agent: str) -> list[Transcript]:
    search = Search()
    search.add(agent, config_root(agent, host))
    return search.transcripts


def read_threads(
    host: Host, files: Mapping[str, Sequence[Transcript]], on_progress: Callable[[int, int], None]
) -> Iterator[tuple[str, list[Thread]]]:
    job = Job("audit", Threads, _read_file, lambda file: file.is_whole)
    for agent, read in scan_for(job, files, host.cache_dir, on_progress, meanwhile=lambda: None):
        yield agent, [thread for file in read for thread in file.threads]


def _read_file(transcript: Transcript) -> Threads:
    source = Source(transcript.path)
    events = cast(Events, registry.need(transcript.agent, "events", "The audit"))
    return Threads(events.read(source, transcript.session), not source.reading.failure)
