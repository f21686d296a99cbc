"""Splits the bill by cause.

A token costs its write, and then a read in every later request until a compaction. So each
request's growth, as the provider counted it, is shared among what entered, by length, and each
share is charged its whole carry. What a miss costs over a read is a cause of its own.
"""

from operator import add
from typing import NamedTuple

from msgspec.structs import replace

from tokenmax.audit.costs import cost_of
from tokenmax.audit.ledger import Conversation, Ledger, PricedRequest, asked_tokens
from tokenmax.audit.tariffs import Tariff
from tokenmax.history.pricing.rates import Rates

CAUSES = (
    *("prefix", "output", "carried_output", "file_reads", "shell", "other_tools", "user"),
    *("cache_misses", "compaction", "subagents", "pings", "unexplained"),
)
MISS_REASONS = ("idle", "model_switch", "other")
# Text has between these numbers of characters to a token. Growth past that is unexplained.
DENSEST, SPARSEST = 1.8, 5.0
WRAPPING_TOKENS = 60  # Around each result or message.


class Causes(NamedTuple):
    dollars: dict[str, float]
    misses: dict[str, float]  # By reason.
    prefixes: list[tuple[Conversation, float]]  # What each one's prefix cost.
    thinking: float  # Part of `output` and `subagents`.


def explain(ledger: Ledger) -> Causes:
    dollars, misses = dict.fromkeys(CAUSES, 0.0), dict.fromkeys(MISS_REASONS, 0.0)
    prefixes, thinking = [], 0.0
    for conversation in ledger.conversations:
        requests = conversation.requests
        for request in requests:
            if thought := request.recorded.thinking:
                thinking += min(thought, request.output) * request.output_price
        if conversation.thread.is_subagent:
            dollars["subagents"] += cost_of(requests)
            continue
        before = dollars["prefix"]
        dollars["output"] += sum([request.output_cost for request in requests])
        _charge_context(conversation, dollars, misses)
        prefixes.append((conversation, dollars["prefix"] - before))
    dollars["cache_misses"] = sum(misses.values())
    for row, cause in ledger.sides:
        dollars[cause] += ledger.costs[row]
    return Causes(dollars, misses, prefixes, thinking)


def in_tokens(ledger: Ledger) -> dict[str, float]:
    """The same split, with every token at a price of one."""
    one = Tariff("", "", 0, (Rates(1e6, 1e6, 1e6, 1e6, 1e6),))

    def counted(request: PricedRequest) -> PricedRequest:
        return (
            replace(request, markup=1.0, fees=0.0).on(one, request.context)
            if request.passes
            else request
        )

    conversations = [
        replace(it, requests=list(map(counted, it.requests))) for it in ledger.conversations
    ]
    tokens = list(map(add, ledger.requests.context, ledger.requests.output))
    return explain(ledger._replace(costs=tokens, conversations=conversations)).dollars


def _charge_context(
    conversation: Conversation, dollars: dict[str, float], misses: dict[str, float]
) -> None:
    held = dict.fromkeys(CAUSES, 0.0)  # The tokens in the context.
    # What reading one token in every request has cost so far. A token is charged all of it when
    # it leaves, and so is let off, when it enters, the part that came before its time.
    carry = 0.0

    def keep(tokens: float, *, only_prefix: bool) -> None:
        prefix = min(held["prefix"], tokens)
        rest = sum(held.values()) - held["prefix"]
        share = 0 if only_prefix or rest <= 0 else (tokens - prefix) / rest
        for cause, count in held.items():
            held[cause] = prefix if cause == "prefix" else count * share
            dollars[cause] += (count - held[cause]) * carry

    before = None
    for request in conversation.requests:
        context, old, is_compacted = request.context, request.previous, request.recorded.compaction
        if is_compacted or context < old:
            keep(context, only_prefix=bool(is_compacted))
            old = sum(held.values())
        read, read_price, new_price = request.read, request.read_price, request.new_price
        carry += read_price
        cost = (read - old) * read_price + (context - read) * new_price
        if read < old:
            extra = (old - read) * (new_price - read_price)
            cost -= extra
            if is_compacted:
                dollars["compaction"] += extra
            else:
                misses[_miss_reason(request)] += extra
        if (growth := context - old) > 0:
            if before is None:
                asked = asked_tokens(request.recorded)
                shares = [
                    ("prefix", conversation.prefix),
                    ("compaction" if is_compacted else "user", asked),
                    ("unexplained", growth - conversation.prefix - asked),
                ]
            else:
                shares = (
                    [("compaction", growth)] if is_compacted else shares_of(growth, before, request)
                )
            price = cost / growth - carry
            for cause, tokens in shares:
                held[cause] += tokens
                dollars[cause] += tokens * price
        before = request
    for cause, tokens in held.items():
        dollars[cause] += tokens * carry


def _miss_reason(request: PricedRequest) -> str:
    if request.pause > request.lifetime:
        return "idle"
    return "model_switch" if request.is_switch else "other"


def shares_of(
    growth: float, before: PricedRequest, request: PricedRequest
) -> list[tuple[str, float]]:
    """The tokens by which the context grew, by cause."""
    recorded = request.recorded
    characters = recorded.characters
    # Early releases wrote a placeholder in place of the output's count.
    output = max(before.recorded.output, before.recorded.written / SPARSEST)
    least = characters / SPARSEST
    if growth < output + least:  # Some of the thinking, say, was not sent back.
        output *= growth / (output + least)
    entered = min(growth - output, characters / DENSEST + recorded.entries * WRAPPING_TOKENS)
    shares = [("carried_output", output)]
    if not characters:
        entered = 0
    else:
        each = entered / characters
        if recorded.file_reads:
            shares.append(("file_reads", recorded.file_reads * each))
        if recorded.shell:
            shares.append(("shell", recorded.shell * each))
        if recorded.other_tools:
            shares.append(("other_tools", recorded.other_tools * each))
        if recorded.user or recorded.summary:
            shares.append(("user", (recorded.user + recorded.summary) * each))
    if (rest := growth - output - entered) > 0:
        shares.append(("unexplained", rest))
    return shares
