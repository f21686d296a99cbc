"""Reads the sources of any agent, with no cache."""

import math
from typing import Literal, Protocol, cast

from tokenmax import registry
from tokenmax.errors import UserError
from tokenmax.history import unrecorded
from tokenmax.history.locate import Search, Source, cause
from tokenmax.history.merge import Digest, each_once
from tokenmax.history.reading import Reading
from tokenmax.history.records import Request
from tokenmax.system.host import Host

# An adapter's `events` gives the requests of its `requests`, and in the same pass their threads.
Detail = Literal["requests", "events"]


class Reader(Protocol):
    """An adapter's requests.py, and its events.py."""

    def read(self, source: Source, deadline: float) -> Reading:
        """Raises OutOfTime past the deadline; OSError or UserError for what it cannot read."""


def read_source(source: Source, detail: Detail = "requests", deadline: float = math.inf) -> Reading:
    reader = cast(Reader, registry.need(source.agent, detail, "Reading the history"))
    try:
        return reader.read(source, deadline)
    except (OSError, UserError) as error:
        return Reading(failure=cause(error))


def read_requests(agent: str, host: Host) -> list[Request]:
    """Oldest first."""
    digests = [Digest.of(read_source(source)) for source in Search(agent, host).sources]
    unrecorded.mark_hours(agent, host, requests := each_once(agent, digests))
    return requests.rows()
