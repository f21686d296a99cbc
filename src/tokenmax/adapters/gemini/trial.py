"""Gemini CLI in a trial. At its turn cap it prints no summary."""

import msgspec

from tokenmax.history.pricing.prices import PriceList, Tokens
from tokenmax.trial.quirks import Counters, Quirks, total_cost


class _Requests(msgspec.Struct, rename="camel"):
    total_requests: int
    total_errors: int = 0


class _Tokens(msgspec.Struct):
    prompt: int
    cached: int
    candidates: int
    thoughts: int = 0
    tool: int = 0


class _Model(msgspec.Struct):
    api: _Requests
    tokens: _Tokens


class _Stats(msgspec.Struct):
    models: msgspec.Raw


class _Result(msgspec.Struct):
    stats: _Stats


def summary(stdout: str, requests: int, prices: PriceList) -> Counters:
    raw = msgspec.json.decode(stdout, type=_Result).stats.models
    sums, costs, total = [], [], 0
    for name, model in msgspec.json.decode(raw, type=dict[str, _Model]).items():
        counts, answered = model.tokens, model.api.total_requests - model.api.total_errors
        tokens = Tokens(
            input=counts.prompt - counts.cached + counts.tool,
            cache_read=counts.cached,
            output=counts.candidates + counts.thoughts,
        )
        if tokens.total:
            sums.append(tokens)
            costs.append(prices.cost(name, tokens, requests=answered))
            total += answered
    evidence = f"source: stats.models of Gemini CLI's result\n{bytes(raw).decode()}"
    return Counters(Tokens.sum(sums), total, total_cost(costs), evidence)


QUIRKS = Quirks(summary=summary, caps={53: "turn_cap"}, provider_prefixes=("GEMINI_", "GOOGLE_"))
