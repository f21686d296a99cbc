"""The installer's call into the usage store."""

from collections.abc import Callable

from tokenmax.history.store import keeping
from tokenmax.system.host import Host


def save_if_missing(host: Host, on_progress: Callable[[int, int], None]) -> list[str]:
    return keeping.keep(host, "requests", keeping.SECONDS, on_progress)
