"""What is kept of a transcript: counters and names, never a prompt or a file's content.

Stored files hold `Request`, so a new field goes last and has a default, and none is renamed.
"""

from datetime import UTC, datetime
from typing import Annotated

import msgspec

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
    is_ping: bool = False  # It only kept the cache warm, and is no turn of the conversation.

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


def key_again(key: str, time: float, context: int) -> str:
    """For a request with an id that an earlier one had."""
    return f"{key}{AGAIN}{time} {context}"


def unix_time(moment: datetime | None) -> float | None:
    """None for a time that no request can have. A time without a zone is UTC."""
    if moment is None:
        return None
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return seconds if YEAR_2000 <= seconds <= YEAR_2200 else None
