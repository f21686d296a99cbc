"""What an agent's own running totals show beyond the requests that it recorded."""

from collections import defaultdict
from collections.abc import Iterable

from tokenmax.history.columns import Columns
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.reading import Reading

ROUNDING_DOLLARS = 1e-5


def share_out(readings: Iterable[Reading], requests: Columns, prices: PriceList) -> None:
    """Fills `requests.shortfall` in proportion to cost, so that a window gets its share.

    A fork carries on its origin's total, so the largest stands against all of their requests.
    """
    dollars: dict[str, float] = defaultdict(float)
    sessions: dict[str, set[str]] = defaultdict(set)
    for total in (total for reading in readings for total in reading.totals):
        dollars[total.origin] = max(dollars[total.origin], total.dollars)
        sessions[total.origin].update(total.sessions)
    if not dollars:
        return
    # The agent knows nothing of the user's own prices.
    listed = (requests.priced(prices.listed) if prices.has_own else requests).cost
    by_session = defaultdict(list)
    for row, session in enumerate(requests.named("session")):
        by_session[session].append(row)
    for origin, whole in dollars.items():
        rows = [row for session in sessions[origin] for row in by_session[session]]
        costs = [cost for row in rows if (cost := listed[row])]
        if costs and len(costs) == len(rows) and whole - (found := sum(costs)) > ROUNDING_DOLLARS:
            for row, cost in zip(rows, costs, strict=True):
                requests.shortfall[row] += cost * (whole / found - 1)
