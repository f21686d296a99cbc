"""Where the cost of some requests is known to be off. Every report of dollars says so."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from tokenmax.history.columns import Columns, rows_by
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.reading import Reading
from tokenmax.report.formats import dollars, percent, plural

# Fewer, such as the replies that the user interrupted, do not move the cost.
NOTABLE_PLACEHOLDERS = 0.05
NOTABLE_SHORTFALL, ROUNDING_DOLLARS = 0.01, 1e-5


def find_shortfall(readings: Iterable[Reading], requests: Columns, prices: PriceList) -> None:
    """Shares out what the agent's own totals show beyond its requests, in proportion to cost.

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
    by_session = rows_by(requests.named("session"))
    for origin, whole in dollars.items():
        rows = [row for session in sessions[origin] for row in by_session[session]]
        costs = [cost for row in rows if (cost := listed[row])]
        if costs and len(costs) == len(rows) and whole - (found := sum(costs)) > ROUNDING_DOLLARS:
            for row, cost in zip(rows, costs, strict=True):
                requests.shortfall[row] += cost * (whole / found - 1)


def doubts(requests: Columns, prices: PriceList) -> Iterator[str]:
    share = requests.placeholder.count(True) / max(len(requests), 1)
    if share >= NOTABLE_PLACEHOLDERS:
        yield (
            f"the cost is too low. {percent(share, 0)} of the requests have a placeholder for "
            "their output count, as early releases wrote it. A later --since leaves them out."
        )
    missing = sum(requests.shortfall)
    if missing and missing >= NOTABLE_SHORTFALL * sum(filter(None, requests.cost)):
        yield (
            f"its own totals show {dollars(missing)} more than the requests in its transcripts. "
            "That shortfall is not in the cost: web searches and prompt hooks leave no record."
        )
    if not any(requests.tier):
        return
    for (model, tier), number in sorted(requests.services().items()):
        if tier and prices.schedule(model) and not prices.factors(model, tier):
            yield (
                f"the {tier} tier of {model} has no known price, so the standard one stands in "
                f"for {plural(number, 'request')}. Give its factor with --prices FILE, as "
                f"tiers = {{ {tier} = 2 }}."
            )
