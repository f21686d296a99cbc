"""The bill by size of context, by conversation and by project."""

from bisect import bisect_left
from collections.abc import Mapping
from functools import partial
from itertools import compress, count
from typing import NamedTuple, TypeVar

from tokenmax.audit.ledger import Ledger
from tokenmax.history.columns import rows_by

LONG_CONTEXT = 200_000
BAND = 50_000
BANDS = 9  # The last has no upper end.
BAND_ENDS = list(range(BAND, BAND * BANDS, BAND))
DEAREST = 10
Key = TypeVar("Key")


class Band(NamedTuple):
    above: int
    requests: int
    cost_usd: float


class SessionCost(NamedTuple):
    """A conversation, with its subagents."""

    session: str
    project: str
    start: float
    end: float
    requests: int
    peak: int
    cost: float
    contexts: list[float]  # Of its main thread, request by request.
    misses: list[int]  # The positions there of those that found little in the cache.


class Spending(NamedTuple):
    bands: list[Band]
    conversations: int
    dearest: list[SessionCost]
    projects: list[tuple[str, float]]

    @property
    def on_long_contexts(self) -> float:
        return sum(band.cost_usd for band in self.bands if band.above >= LONG_CONTEXT)


def spending(ledger: Ledger, repositories: Mapping[str, str]) -> Spending:
    requests = ledger.requests

    def costs(groups: dict[Key, list[int]]) -> list[tuple[Key, float]]:
        """The dearest first."""
        sums = ((key, sum(map(ledger.costs.__getitem__, rows))) for key, rows in groups.items())
        return sorted(sums, key=lambda pair: -pair[1])

    folders = [repositories[name] for name in requests.named("project")]
    by_size = rows_by(map(partial(bisect_left, BAND_ENDS), requests.context))
    by_session, dearest = rows_by(requests.named("session")), []
    for session, cost in costs(by_session)[:DEAREST]:
        rows = by_session[session]
        start = session, folders[rows[0]], requests.time[rows[0]], requests.time[rows[-1]]
        peak = max(requests.context[row] for row in rows)
        dearest.append(SessionCost(*start, len(rows), peak, cost, *_course(ledger, session)))
    spent = dict(costs(by_size))
    bands = [Band(at * BAND, len(by_size[at]), spent.get(at, 0.0)) for at in range(BANDS)]
    return Spending(bands, len(by_session), dearest, costs(rows_by(folders))[:DEAREST])


def _course(ledger: Ledger, session: str) -> tuple[list[float], list[int]]:
    own = (it for it in ledger.conversations if it.session == session and not it.thread.is_subagent)
    longest = max(([it for it in each.requests if it.passes] for each in own), key=len, default=[])
    missed = (it.read < it.previous / 2 and not it.recorded.compaction for it in longest)
    return [it.recorded.context for it in longest], list(compress(count(), missed))
