"""Reads transcripts of any agent, with no cache."""

import math
from pathlib import Path

from tokenmax.measure.usage import claude, codex, gemini
from tokenmax.measure.usage.lines import Source
from tokenmax.measure.usage.locate import Search, Transcript
from tokenmax.measure.usage.merge import Digest, each_once
from tokenmax.measure.usage.records import UNKNOWN, Reading, Request

READERS = {"claude": claude.read, "codex": codex.read, "gemini": gemini.read}


def read_file(transcript: Transcript, deadline: float = math.inf) -> Reading:
    """Raises OutOfTime once `time.monotonic()` has passed the deadline, and nothing else."""
    source = Source(transcript.path, deadline)
    return READERS[transcript.agent](source, transcript.session, transcript.project or UNKNOWN)


def read_requests(agent: str, root: Path) -> list[Request]:
    """Each request recorded below an agent's config folder, such as ~/.codex, oldest first."""
    search = Search()
    search.add(agent, root)
    return each_once([Digest.of(read_file(file)) for file in search.transcripts]).requests()
