"""Splits the bill by cause.

A token costs its write, and then a read in every later request until a compaction. So each
request's growth, as the provider counted it, is shared among what entered, by length, and each
share is charged its whole carry. What a miss costs over a read is a cause of its own.
"""

from operator import add
from typing import NamedTuple

from msgspec.structs import replace

from tokenmax.audit.ledger import Conversation, Ledger, Turn, asked_tokens
from tokenmax.audit.tariffs import Tariff
from tokenmax.history.pricing.rates import Rates

CAUSES = (
    *("prefix", "output", "carried_output", "file_reads", "shell", "other_tools", "user"),
    *("cache_misses", "compaction", "subagents", "unexplained"),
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
        turns = conversation.turns
        thinking += sum(min(turn.step.thinking, turn.output) * turn.output_price for turn in turns)
        output = sum(turn.output_cost for turn in turns)
        if conversation.thread.is_subagent:
            dollars["subagents"] += output + sum(map(_input_cost, turns))
            continue
        before = dollars["prefix"]
        dollars["output"] += output
        _charge_context(conversation, dollars, misses)
        prefixes.append((conversation, dollars["prefix"] - before))
    dollars["cache_misses"] = sum(misses.values())
    for row, cause in ledger.sides:
        dollars[cause] += ledger.costs[row]
    return Causes(dollars, misses, prefixes, thinking)


def in_tokens(ledger: Ledger) -> dict[str, float]:
    """The same split, with every token at a price of one."""
    one = Tariff("", "", 0, (Rates(1e6, 1e6, 1e6, 1e6, 1e6),))

    def counted(turn: Turn) -> Turn:
        return replace(turn, markup=1, fees=0).on(one, turn.context) if turn.passes else turn

    conversations = [replace(it, turns=list(map(counted, it.turns))) for it in ledger.conversations]
    tokens = list(map(add, ledger.requests.context, ledger.requests.output))
    return explain(ledger._replace(costs=tokens, conversations=conversations)).dollars


def _input_cost(turn: Turn) -> float:
    return turn.read * turn.read_price + (turn.context - turn.read) * turn.new_price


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
    for turn in conversation.turns:
        context, old, is_compacted = turn.context, turn.previous, turn.step.compaction
        if is_compacted or context < old:
            keep(context, only_prefix=bool(is_compacted))
            old = sum(held.values())
        carry += turn.read_price
        cost = _input_cost(turn) - old * turn.read_price
        if turn.read < old:
            extra = (old - turn.read) * (turn.new_price - turn.read_price)
            cost -= extra
            if is_compacted:
                dollars["compaction"] += extra
            else:
                misses[_miss_reason(turn)] += extra
        if (growth := context - old) > 0:
            if before is None:
                asked = asked_tokens(turn.step)
                shares = [
                    ("prefix", conversation.prefix),
                    ("compaction" if is_compacted else "user", asked),
                    ("unexplained", growth - conversation.prefix - asked),
                ]
            else:
                shares = [("compaction", growth)] if is_compacted else _shares(growth, before, turn)
            price = cost / growth - carry
            for cause, tokens in shares:
                held[cause] += tokens
                dollars[cause] += tokens * price
        before = turn
    for cause, tokens in held.items():
        dollars[cause] += tokens * carry


def _miss_reason(turn: Turn) -> str:
    if turn.pause > turn.lifetime:
        return "idle"
    return "model_switch" if turn.is_switch else "other"


def _shares(growth: float, before: Turn, turn: Turn) -> list[tuple[str, float]]:
    step = turn.step
    characters = step.characters
    # Early releases wrote a placeholder in place of the output's count.
    output = max(before.step.output, before.step.written / SPARSEST)
    least = characters / SPARSEST
    if growth < output + least:  # Some of the thinking, say, was not sent back.
        output *= growth / (output + least)
    entered = min(growth - output, characters / DENSEST + step.entries * WRAPPING_TOKENS)
    shares = [("carried_output", output)]
    if not characters:
        entered = 0
    else:
        each = entered / characters
        if step.file_reads:
            shares.append(("file_reads", step.file_reads * each))
        if step.shell:
            shares.append(("shell", step.shell * each))
        if step.other_tools:
            shares.append(("other_tools", step.other_tools * each))
        if step.user or step.summary:
            shares.append(("user", (step.user + step.summary) * each))
    if (rest := growth - output - entered) > 0:
        shares.append(("unexplained", rest))
    return shares
