"""A run's provider counters: from the agent's own summary where it is whole, else its transcripts.

Claude Code's `usage` and Codex's `turn.completed` leave out subagents, so neither is used. A run
that is killed, or that meets Gemini CLI's turn cap, prints no summary at all.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from tokenmax.measure.prices import PriceList, Tokens
from tokenmax.measure.usage.readers import read_requests
from tokenmax.measure.usage.records import Request


class Counters(NamedTuple):
    """`evidence` is the text that the counts were read from."""

    tokens: Tokens
    turns: int
    cost_usd: float | None
    evidence: str


class _ClaudeModel(msgspec.Struct, rename="camel"):
    input_tokens: int
    cache_read_input_tokens: int
    cache_creation_input_tokens: int
    output_tokens: int


class _ClaudeResult(msgspec.Struct):
    total_cost_usd: float
    num_turns: int
    models: msgspec.Raw = msgspec.field(name="modelUsage")


class _GeminiRequests(msgspec.Struct, rename="camel"):
    total_requests: int
    total_errors: int = 0


class _GeminiTokens(msgspec.Struct):
    prompt: int
    cached: int
    candidates: int
    thoughts: int = 0
    tool: int = 0


class _GeminiModel(msgspec.Struct):
    api: _GeminiRequests
    tokens: _GeminiTokens


class _GeminiStats(msgspec.Struct):
    models: msgspec.Raw


class _GeminiResult(msgspec.Struct):
    stats: _GeminiStats


def read(agent: str, stdout: str, root: Path, prices: PriceList) -> Counters | None:
    """`root` is the agent's config folder in the run's home. None if nothing was counted."""
    requests = read_requests(agent, root)
    summary = None
    with suppress(msgspec.DecodeError, IndexError):
        if agent == "claude":
            summary = _from_claude(stdout, len(requests))
        elif agent == "gemini":
            summary = _from_gemini(stdout, prices)
    counters = summary or _from_transcripts(requests, _codex_records(root), prices)
    return counters if counters.tokens.total else None


def _from_claude(stdout: str, requests: int) -> Counters:
    if stdout.startswith("["):  # the `verbose` setting prints every message
        stdout = bytes(msgspec.json.decode(stdout, type=list[msgspec.Raw])[-1]).decode()
    result = msgspec.json.decode(stdout, type=_ClaudeResult)
    tokens = Tokens.sum(
        Tokens(
            input=model.input_tokens,
            cache_read=model.cache_read_input_tokens,
            cache_write_5m=model.cache_creation_input_tokens,
            output=model.output_tokens,
        )
        for model in msgspec.json.decode(result.models, type=dict[str, _ClaudeModel]).values()
    )
    evidence = f"source: Claude Code's result\n{msgspec.json.encode(result).decode()}"
    return Counters(tokens, requests or result.num_turns, result.total_cost_usd, evidence)


def _from_gemini(stdout: str, prices: PriceList) -> Counters:
    raw = msgspec.json.decode(stdout, type=_GeminiResult).stats.models
    sums, costs, turns = [], [], 0
    for name, model in msgspec.json.decode(raw, type=dict[str, _GeminiModel]).items():
        counts, answered = model.tokens, model.api.total_requests - model.api.total_errors
        tokens = Tokens(
            input=counts.prompt - counts.cached + counts.tool,
            cache_read=counts.cached,
            output=counts.candidates + counts.thoughts,
        )
        if tokens.total:
            sums.append(tokens)
            costs.append(prices.cost(name, tokens, requests=answered))
            turns += answered
    evidence = f"source: stats.models of Gemini CLI's result\n{bytes(raw).decode()}"
    return Counters(Tokens.sum(sums), turns, _total(costs), evidence)


def _from_transcripts(requests: Sequence[Request], raw: list[str], prices: PriceList) -> Counters:
    # Other agents' lines hold the conversation too, so only their counters are kept.
    lines = raw or [
        msgspec.json.encode({"id": one.key, "model": one.model, **one.tokens._asdict()}).decode()
        for one in requests
    ]
    return Counters(
        Tokens.sum(request.tokens for request in requests),
        len(requests),
        _total(prices.cost(request.model, request.tokens, request.time) for request in requests),
        "\n".join(["source: the agent's transcripts", *lines]),
    )


def _codex_records(root: Path) -> list[str]:
    return [
        line
        for rollout in sorted(root.glob("*sessions/**/rollout-*.jsonl"))
        for line in rollout.read_text("utf-8", "replace").split("\n")
        if '"type":"token_usage_record"' in line
    ]


def _total(costs: Iterable[float | None]) -> float | None:
    """One unpriced request leaves the whole run unpriced."""
    listed = list(costs)
    return None if None in listed else sum(cost or 0.0 for cost in listed)
