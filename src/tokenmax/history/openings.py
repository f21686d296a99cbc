"""What the first lines of the newest transcripts say, such as where each conversation began."""

import heapq
import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from tokenmax.history.locate import Search, Source
from tokenmax.system.host import Host

MOST_TRANSCRIPTS, START_BYTES = 2000, 64 * 1024
RECENT_SECONDS = 30 * 86400


def newest(agent: str, host: Host) -> list[Source]:
    return heapq.nlargest(MOST_TRANSCRIPTS, Search(agent, host).sources, lambda it: it.modified)


def recent(agent: str, host: Host) -> list[Source]:
    return [it for it in newest(agent, host) if it.modified > time.time() - RECENT_SECONDS]


def projects(agent: str, host: Host) -> list[str]:
    found = (it.project or next(first_texts(it, "cwd")) for it in newest(agent, host))
    return list(dict.fromkeys(found))


def first_texts(transcript: Source, *keys: str) -> Iterator[str]:
    """The first text under each key, or an empty one. A first line can be too long to parse."""
    start = b""
    with suppress(OSError), open(transcript.path, "rb") as file:
        start = file.read(START_BYTES)
    for key in keys:
        text = ""
        if found := re.search(rb'"%b": ?("(?:[^"\\]|\\.)*")' % key.encode(), start):
            with suppress(ValueError):
                text = json.loads(found[1])
        yield text
