"""Saves the counters from before the install, because Claude and Gemini delete old transcripts.

Every install imports this, so nothing slow is imported until there is a transcript to read.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path

from tokenmax.history.locate import Search
from tokenmax.recipes import AGENTS
from tokenmax.system.host import Host

FILE_NAME = "baseline.json"
SECONDS = 5.0


def path(host: Host) -> Path:
    return host.state_dir / FILE_NAME


def save_if_missing(host: Host, on_progress: Callable[[int, int], None]) -> list[str]:
    """Returns warnings. `on_progress(bytes read, bytes in all)` is called only if there is work."""
    if os.path.lexists(path(host)):
        return []
    deadline = time.monotonic() + SECONDS
    sources = [source for agent in AGENTS for source in Search(agent, host).sources]
    if not sources:
        return []

    from tokenmax.history import snapshot

    try:
        taken = snapshot.take(sources, deadline, on_progress)
        snapshot.save(path(host), taken)
    except (OSError, MemoryError) as error:
        cause = getattr(error, "strerror", None) or "Out of memory"
        return [
            f"{path(host)}: {cause}. The usage from before this install was not saved for "
            "`tokenmax bench`; the next install tries again."
        ]
    return [warning for agent, part in taken.agents.items() for warning in part.gaps(agent)]
