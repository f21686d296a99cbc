"""What a reader makes of one source. Stored files hold its parts, so a new field has a default."""

from collections.abc import Mapping

import msgspec

from tokenmax.history.events import Thread
from tokenmax.history.limits import Sighting
from tokenmax.history.records import Request


class Lineage(msgspec.Struct):
    """What a Codex rollout can only settle by a look at the thread that it was forked from."""

    id: str = ""
    parent: str = ""
    # The running counts that it reported, which a fork may repeat.
    counts: list[str] = []
    # Requests known from such a count alone, with that count as their key.
    counted: list[Request] = []
    # When it turned to which model.
    models: list[tuple[float, str]] = []
    # Those before its first turn, which went to the parent's model.
    opening_compactions: list[Request] = []


class OwnTotal(msgspec.Struct):
    """What the agent itself says that a conversation has cost, with its subagents."""

    origin: str  # The same for all that carry on one total.
    dollars: float
    sessions: list[str]  # Whose requests it covers.


class Reading(msgspec.Struct, omit_defaults=True):
    """One source."""

    requests: list[Request] = []
    lineage: Lineage | None = msgspec.field(default=None, name="thread")
    threads: list[Thread] = []  # Only from an adapter's `events`.
    totals: list[OwnTotal] = []
    limits: list[Sighting] = []
    broken_lines: int = 0
    failure: str = ""  # Why the source, or the rest of it, could not be read.

    def rename(self, keys: Mapping[tuple[str, float], str]) -> None:
        """Tells the threads of requests that got another key. Takes it by the old key and time."""
        for recorded in (recorded for thread in self.threads for recorded in thread.requests):
            recorded.key = keys.get((recorded.key, recorded.time), recorded.key)
