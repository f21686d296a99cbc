"""What is kept of a transcript: counters and names, never a prompt or a file's content.

The baseline stores these structs, so a new field goes last and has a default.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated

import msgspec

from tokenmax.history.events import Thread
from tokenmax.history.pricing.rates import Tokens

UNKNOWN = "unknown"
AGAIN = " again at "
YEAR_2000, YEAR_2200 = 946_684_800, 7_258_118_400

Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
Time = Annotated[float, msgspec.Meta(ge=YEAR_2000, le=YEAR_2200)]


class Request(msgspec.Struct, array_like=True, gc=False):
    """One model request. The five counters do not overlap; `output` includes reasoning."""

    key: str  # The same in every copy of the request.
    time: Time
    session: str  # The parent's, for a subagent.
    project: str
    model: str
    input: Count
    cache_read: Count
    cache_write_5m: Count
    cache_write_1h: Count
    output: Count
    tier: str = ""  # The service tier, such as priority; empty for the standard one.
    placeholder: bool = False  # `output` was recorded before the reply was written.
    region: str = ""  # Where the user had it served, such as us.
    searches: Count = 0  # That the provider ran for it.

    @property
    def tokens(self) -> Tokens:
        return Tokens(
            self.input, self.cache_read, self.cache_write_5m, self.cache_write_1h, self.output
        )

    @tokens.setter
    def tokens(self, new: Tokens) -> None:
        self.input, self.cache_read, self.cache_write_5m, self.cache_write_1h, self.output = new

    @property
    def context(self) -> int:
        return self.input + self.cache_read + self.cache_write_5m + self.cache_write_1h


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


class Total(msgspec.Struct):
    """What the agent itself says that a conversation has cost, with its subagents."""

    origin: str  # The same for all that carry on one total.
    dollars: float
    sessions: list[str]  # Whose requests it covers.


class Reading(msgspec.Struct, omit_defaults=True):
    """One source."""

    requests: list[Request] = []
    lineage: Lineage | None = msgspec.field(default=None, name="thread")
    threads: list[Thread] = []  # Only from an adapter's `events`.
    totals: list[Total] = []
    broken_lines: int = 0
    failure: str = ""  # Why the source, or the rest of it, could not be read.

    def rename(self, keys: Mapping[tuple[str, float], str]) -> None:
        """Tells the threads of requests that got another key. Takes it by the old key and time."""
        for step in (step for thread in self.threads for step in thread.steps):
            step.key = keys.get((step.key, step.time), step.key)


def key_again(key: str, time: float, context: int) -> str:
    """For a request with an id that an earlier one had."""
    return f"{key}{AGAIN}{time} {context}"


def unix_time(moment: datetime | None) -> float | None:
    """None for a time that no request can have. A time without a zone is UTC."""
    if moment is None:
        return None
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return seconds if YEAR_2000 <= seconds <= YEAR_2200 else None
