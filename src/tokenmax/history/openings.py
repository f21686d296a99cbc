"""What a glance at the newest transcripts shows: where each began, and which release wrote it."""

import heapq
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter

from tokenmax.history.locate import Source, last_search
from tokenmax.recipes.settings import dig
from tokenmax.system.host import Host

MOST_TRANSCRIPTS, START_BYTES = 2000, 64 * 1024
RECENT_SECONDS = 30 * 86400
TRANSCRIPTS_TRIED, END_BYTES = 5, 256 * 1024


def newest(agent: str, host: Host) -> list[Source]:
    sources = last_search(agent, host).sources
    return heapq.nlargest(MOST_TRANSCRIPTS, sources, attrgetter("modified"))


def recent(agent: str, host: Host) -> list[Source]:
    return [it for it in newest(agent, host) if it.modified > time.time() - RECENT_SECONDS]


def projects(agent: str, host: Host) -> list[str]:
    found = (it.project or next(first_texts(it, "cwd")) for it in newest(agent, host))
    return list(dict.fromkeys(found))


def first_texts(transcript: Source, *keys: str) -> Iterator[str]:
    """The first text under each key, or an empty one. A first line can be too long to parse."""
    start = b""
    with suppress(OSError), open(transcript.path, "rb", buffering=0) as file:
        start = file.read(START_BYTES)
    for key in keys:
        text = ""
        if found := re.search(rb'"%b": ?("(?:[^"\\]|\\.)*")' % key.encode(), start):
            with suppress(ValueError):
                text = json.loads(found[1])
        yield text


def newest_release(agent: str, host: Host, *key: str) -> str | None:
    """`key` leads to it in a line. The last line counts, as a later release may resume the file."""
    for source in newest(agent, host)[:TRANSCRIPTS_TRIED]:
        for line in reversed(_both_ends(source.path).splitlines()):
            with suppress(ValueError, RecursionError):
                release = dig(json.loads(line), *key) if key[-1].encode() in line else None
                if isinstance(release, str) and re.fullmatch(r"\d+\.\d+[\w.+-]{0,40}", release):
                    return release
    return None


def _both_ends(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        start = file.read(END_BYTES)
        file.seek(max(len(start), file.seek(0, os.SEEK_END) - END_BYTES))
        return start + file.read(END_BYTES)
    return b""
