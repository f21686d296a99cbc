"""Reads a model's rates out of genai-prices' bundled data. Slow to import: use `PriceList`."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, time

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, TieredPrices

from tokenmax.history.pricing.rates import Factors, Price, Rates, Schedule, Tokens

SOURCE = f"genai-prices {genai_prices.__version__}"
# The library's names for the fields of a request that choose its service tier.
TIER_FIELDS = ("service_tier", "speed")


def look_up(model: str, provider: str, more_tiers: Mapping[str, dict[str, Factors]]) -> Price:
    """`more_tiers` has those that the library lacks, by its own name for a model."""
    if not (found := _find(model, provider)):
        return Price(SOURCE, ())
    return Price(SOURCE, _schedule(found), more_tiers.get(found.id, {}) | _factors(found))


def model_names() -> set[str]:
    return {model.id for provider in get_snapshot().providers for model in provider.models}


def _find(model: str, served_by: str) -> ModelInfo | None:
    # Gateways put a provider before the name; Bedrock has names and prices of its own.
    guesses = (model, None), (model.rpartition("/")[2], None), (model, "aws")
    for name, provider in [(model, served_by)] if served_by else guesses:
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, provider, None)[1]
    return None


def _factors(model: ModelInfo) -> dict[str, Factors]:
    """A tier's first date is when the library checked it, so that factor also holds before."""
    tiers: dict[str, Factors] = defaultdict(dict)
    for variant in model.price_variants or ():
        (field, tier), *others = variant.when.items()
        if field in TIER_FIELDS and not others:
            since = _start(variant.constraint)
            moment = datetime.fromtimestamp(since, UTC)
            own, standard = (_tiers(model.get_prices(moment, on), 0) for on in (variant.when, None))
            if own and standard and standard[-1].input:
                tiers[tier][since] = round(own[-1].input / standard[-1].input, 6)
    return {tier: {0: factors[min(factors)]} | factors for tier, factors in tiers.items()}


def _start(constraint: object) -> int:
    if not isinstance(constraint, StartDateConstraint):
        return 0
    return int(datetime.combine(constraint.start_date, time(), UTC).timestamp())


def _schedule(model: ModelInfo) -> Schedule:
    dated = model.prices if isinstance(model.prices, list) else []
    starts = {0, *(_start(price.constraint) for price in dated)}
    schedule: list[Rates] = []
    for since in sorted(starts, reverse=True):
        hours = (datetime.fromtimestamp(since + hour * 3600, UTC) for hour in range(24))
        # The day's dearest hour is the list price; the others are off-peak discounts.
        schedule += max(
            (_tiers(model.get_prices(hour), since) for hour in hours),
            key=lambda tiers: [rates.input for rates in tiers],
        )
    return tuple(schedule)


def _tiers(price: ModelPrice, since: int) -> list[Rates]:
    fresh, output = price.input_mtok, price.output_mtok
    if fresh is None or output is None:
        return []
    # A bucket with no price of its own is billed as the bucket that it is part of.
    read = fresh if price.cache_read_mtok is None else price.cache_read_mtok
    write = fresh if price.cache_write_mtok is None else price.cache_write_mtok
    write_1h = write if price.cache_write_1h_mtok is None else price.cache_write_1h_mtok
    ladders = [
        {0: bucket.base} | {tier.start: tier.price for tier in bucket.tiers}
        if isinstance(bucket, TieredPrices)
        else {0: bucket}
        for bucket in (fresh, read, write, write_1h, output)
    ]
    tiers = []
    for above in sorted({start for ladder in ladders for start in ladder}, reverse=True):
        dollars = (ladder[max(start for start in ladder if start <= above)] for ladder in ladders)
        per_bucket = dict(zip(Tokens._fields, map(float, dollars), strict=True))
        tiers.append(Rates(**per_bucket, above=above, since=since))
    return tiers
