"""Keeps the counters where no report reads the transcripts: after an install or a tune, and daily.

Every install imports this, so nothing slow is imported until there is a transcript to read.
"""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from tokenmax.engine.state import runs
from tokenmax.errors import UserError
from tokenmax.history.locate import Search
from tokenmax.history.store import place
from tokenmax.recipes import AGENTS
from tokenmax.system import disk
from tokenmax.system.host import Host

if TYPE_CHECKING:
    from tokenmax.history.readers import Detail

SECONDS = 5.0  # That an install or a tune may spend on it.


def is_wanted(host: Host) -> bool:
    """Whether our records show an install or a tune."""
    try:
        manifest = runs.read_manifest(host, disk.read(runs.manifest_path(host)))
    except (UserError, OSError):
        return False
    return bool(manifest.active_sites()) or any(it.levers for it in manifest.installations.values())


def keep(
    host: Host, detail: "Detail", seconds: float, on_progress: Callable[[int, int], None]
) -> list[str]:
    """Returns warnings. `on_progress(bytes read, bytes in all)` is called only if there is work."""
    deadline = time.monotonic() + seconds
    searches = [Search(agent, host) for agent in AGENTS]
    has_counts = any(map(os.path.lexists, (place.database(host), place.baseline(host))))
    if not (has_counts or any(search.sources for search in searches)) or not is_wanted(host):
        return []
    from tokenmax.history.store.catching_up import catch_up

    return catch_up(host, searches, detail, deadline, on_progress)
