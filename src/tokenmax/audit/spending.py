"""The bill by size of context, by conversation and by project."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from tokenmax.audit.ledger import Ledger

LONG_CONTEXT = 200_000
BAND = 50_000
BANDS = 9  # The last has no upper end.
DEAREST = 10


class Band(NamedTuple):
    above: int
    requests: int
    cost_usd: float


class SessionCost(NamedTuple):
    """A conversation, with its subagents."""

    session: str
    project: str
    start: float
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
    requests, names = ledger.requests, ledger.requests.names
    counts, by_band = [0] * BANDS, [0.0] * BANDS
    by_session: dict[int, float] = defaultdict(float)
    by_folder: dict[int, float] = defaultdict(float)
    for cost, context, session, folder in zip(
        ledger.costs, requests.context, requests.session, requests.project, strict=True
    ):
        band = min(max(context - 1, 0) // BAND, BANDS - 1)
        counts[band] += 1
        by_band[band] += cost
        by_session[session] += cost
        by_folder[folder] += cost
    by_project: dict[str, float] = defaultdict(float)
    for folder, cost in by_folder.items():
        by_project[repositories[names[folder]]] += cost
    rows: dict[int, list[int]] = {
        session: [] for session, _ in Counter(by_session).most_common(DEAREST)
    }
    for row, session in enumerate(requests.session):
        if session in rows:
            rows[session].append(row)
    dearest = [
        SessionCost(
            names[session],
            repositories[names[requests.project[own[0]]]],
            requests.time[own[0]],
            len(own),
            max(requests.context[row] for row in own),
            by_session[session],
            *_course(ledger, names[session]),
        )
        for session, own in rows.items()
    ]
    bands = [Band(at * BAND, counts[at], by_band[at]) for at in range(BANDS)]
    projects = sorted(by_project.items(), key=lambda project: -project[1])[:DEAREST]
    return Spending(bands, len(by_session), dearest, projects)


def _course(ledger: Ledger, session: str) -> tuple[list[float], list[int]]:
    own = (each for each in ledger.conversations if each.session == session)
    threads = (each.requests for each in own if not each.thread.is_subagent)
    requests = max(
        ([request for request in each if request.passes] for each in threads), key=len, default=[]
    )
    misses = (
        request.read < request.previous / 2 and not request.recorded.compaction
        for request in requests
    )
    return [request.context for request in requests], [
        at for at, missed in enumerate(misses) if missed
    ]
