"""Reads transcripts of any agent, with no cache."""

import math
from pathlib import Path
from typing import Protocol, cast

from tokenmax import registry
from tokenmax.history.lines import Source
from tokenmax.history.locate import Search, Transcript
from tokenmax.history.merge import Digest, each_once
from tokenmax.history.records import UNKNOWN, Reading, Request


class Reader(Protocol):
    """An adapter's requests.py."""

    def read(self, source: Source, session: str, project: str) -> Reading: ...


def read_file(transcript: Transcript, deadline: float = math.inf) -> Reading:
    """Raises OutOfTime once `time.monotonic()` has passed the deadline, and nothing else."""
    source = Source(transcript.path, deadline)
    reader = cast(Reader, registry.need(transcript.agent, "requests", "Counting requests"))
    return reader.read(source, transcript.session, transcript.project or UNKNOWN)


def read_requests(agent: str, root: Path) -> list[Request]:
    """Each request recorded below an agent's config folder, such as ~/.codex, oldest first."""
    search = Search()
    search.add(agent, root)
    digests = [Digest.of(read_file(file)) for file in search.transcripts]
    return each_once(agent, digests).rows()
