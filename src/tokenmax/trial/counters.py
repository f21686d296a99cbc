"""A run's provider counters: from the agent's own summary where it is whole, else its transcripts.

A run that is killed prints no summary at all.
"""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from tokenmax.history.pricing.prices import PriceList, Tokens
from tokenmax.history.readers import read_requests
from tokenmax.history.records import Request
from tokenmax.recipes.roots import config_root
from tokenmax.system.host import Host
from tokenmax.trial.quirks import Counters, quirks, total_cost


def read(agent: str, stdout: str, host: Host, prices: PriceList) -> Counters | None:
    """`host` has the run's home. None if nothing was counted."""
    requests = read_requests(agent, host)
    own, counters = quirks(agent), None
    with suppress(msgspec.DecodeError, IndexError):
        counters = own.summary(stdout, len(requests), prices) if own.summary else None
    counters = counters or _from_transcripts(
        requests, own.usage_records(config_root(agent, host)), prices
    )
    return counters if counters.tokens.total else None


def _from_transcripts(requests: Sequence[Request], raw: list[str], prices: PriceList) -> Counters:
    # Other agents' lines hold the conversation too, so only their counters are kept.
    lines = raw or [
        msgspec.json.encode({"id": one.key, "model": one.model, **one.tokens._asdict()}).decode()
        for one in requests
    ]
    return Counters(
        Tokens.sum(request.tokens for request in requests),
        len(requests),
        total_cost(prices.cost(one.model, one.tokens, one.time, tier=one.tier) for one in requests),
        "\n".join(["source: the agent's transcripts", *lines]),
    )
