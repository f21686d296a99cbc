"""Where the cost of some requests is known to be off. Every report of dollars says so."""

from collections.abc import Iterator, Mapping

from tokenmax.history.columns import Columns
from tokenmax.history.pricing.prices import PriceList
from tokenmax.recipes.recipe import recipe
from tokenmax.report.formats import dollars, percent, plural

# Fewer, such as the replies that the user interrupted, do not move the cost.
NOTABLE_PLACEHOLDERS = 0.05
NOTABLE_SHORTFALL = 0.01


def warnings(requests: Mapping[str, Columns], prices: PriceList) -> list[str]:
    """Takes each agent's requests."""
    return [
        f"{recipe(agent).title}: {doubt}"
        for agent, columns in requests.items()
        for doubt in _doubts(columns, prices)
    ]


def _doubts(requests: Columns, prices: PriceList) -> Iterator[str]:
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
