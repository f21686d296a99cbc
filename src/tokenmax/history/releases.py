"""Which release of an agent wrote its newest transcript."""

import json
import os
import re
from contextlib import suppress

from tokenmax.history import openings
from tokenmax.recipes.settings import dig
from tokenmax.system.host import Host

TRANSCRIPTS_TRIED, END_BYTES = 5, 256 * 1024


def newest_release(agent: str, host: Host, *key: str) -> str | None:
    """`key` leads to it in a line. The last line counts, as a later release may resume the file."""
    for newest in openings.newest(agent, host)[:TRANSCRIPTS_TRIED]:
        for line in reversed(_both_ends(newest.path).splitlines()):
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
