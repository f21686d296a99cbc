"""Puts each turn on its timeline: the gap before it, and the pings in that gap."""

from bisect import bisect_right
from collections.abc import Iterable

from tokenmax.report.stats import grouped
from tokenmax.turnlog.log import PING, LoggedRequest

# The edges bracket the two lifetimes of a cache entry, five minutes and an hour.
BUCKETS = ("first", "[0,30s)", "[30s,5m)", "[5m,30m)", "[30m,60m)", "[60m,inf)")
_STARTS_MS = (0, 30_000, 300_000, 1_800_000, 3_600_000)


def place(requests: Iterable[LoggedRequest], warmup: int) -> list[LoggedRequest]:
    """The turns in time order, without the first `warmup` of each timeline."""
    # A ping at the very time of a turn belongs to the gap before it.
    ordered = sorted(requests, key=lambda request: (request.ms, request.arm != PING))
    kept = []
    for timeline in grouped(ordered, _timeline).values():
        turns: list[LoggedRequest] = []
        pings: list[LoggedRequest] = []
        for request in timeline:
            if request.arm == PING:
                pings.append(request)
                continue
            if turns:
                request.gap_ms = request.ms - turns[-1].ms
                request.bucket = BUCKETS[bisect_right(_STARTS_MS, request.gap_ms)]
            if pings:
                request.pings, request.ms_since_ping = len(pings), request.ms - pings[-1].ms
                request.pings_usd = sum(ping.usd or 0 for ping in pings)
                pings = []
            turns.append(request)
        kept += turns[warmup:]
    return sorted(kept, key=lambda turn: turn.ms)


def _timeline(request: LoggedRequest) -> tuple[str, str | None]:
    # The session key changes with every turn when a prefix is fragmented; the stable key does not.
    return request.profile, request.line.system_stable_key or request.line.session_key
