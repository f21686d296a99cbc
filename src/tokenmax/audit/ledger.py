"""Joins the threads' events to the priced requests, so that the audit explains that very bill."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from tokenmax.audit.tariffs import Tariff, Tariffs
from tokenmax.history.columns import Columns
from tokenmax.history.events import Step, Thread

FIVE_MINUTES, HOUR = 300, 3600
KINDS = ("input", "cache_read", "cache_write", "output")


class Turn(msgspec.Struct, gc=False):
    """A step with its price. Prices are dollars for one token."""

    step: Step
    context: float
    previous: float  # The context of the step before.
    previous_output: int
    pause: float
    lifetime: int  # Of the cache that it found, in seconds.
    read: float = 0
    # How often it paid for its context. 0 for a copy, or a request outside the window: such a
    # step still shapes the context of those that follow.
    passes: float = 0
    tariff: Tariff | None = None
    # Of the tokens that were not read from the cache; the rest were written for five minutes.
    fresh_share: float = 0
    hour_share: float = 0
    output: int = 0
    read_price: float = 0
    new_price: float = 0
    output_price: float = 0
    output_cost: float = 0
    # The contexts between which these prices hold.
    floor: float = -1
    ceiling: float = math.inf
    is_switch: bool = False  # To another model, which has no cache of this conversation.
    call_cost: float = 0  # Of the compaction before it, where that call was recorded.

    def price(self, tariff: Tariff, context: float) -> None:
        self.tariff = tariff
        rates, ceiling = tariff.rates(context * self.passes)
        self.floor, self.ceiling = (rates.above or -1) / self.passes, ceiling / self.passes
        new = rates.cache_write_5m
        new += self.fresh_share * (rates.input - new) + self.hour_share * (
            rates.cache_write_1h - new
        )
        self.read_price = rates.cache_read * self.passes / 1e6
        self.new_price = new * self.passes / 1e6
        self.output_price = rates.output / 1e6
        self.output_cost = self.output * self.output_price

    def on(self, tariff: Tariff, context: float) -> "Turn":
        turn = msgspec.structs.replace(self)
        turn.price(tariff, context)
        return turn

    def at(self, context: float) -> "Turn":
        """With the prices for another size of context, which a long one may change."""
        is_same = self.floor < context <= self.ceiling
        return self if is_same or not self.tariff else self.on(self.tariff, context)

    @property
    def is_warm(self) -> bool:
        return self.pause <= self.lifetime and not self.is_switch


class Conversation(msgspec.Struct, eq=False):
    thread: Thread
    turns: list[Turn]
    session: str
    model: str  # Of its last request that counts.
    prefix: float  # Tokens that every request begins with.
    peak: float
    tariffs: set[Tariff]
    lifetimes: set[int]  # That it wrote to the cache for.
    longest_result: int

    @property
    def start(self) -> float:
        return self.turns[0].step.time


class Side(NamedTuple):
    """A request that belongs to no conversation's context."""

    row: int
    cause: str  # compaction, subagents, or unexplained where no transcript has it.


class Ledger(NamedTuple):
    requests: Columns
    tariffs: list[Tariff]  # By row, as is `costs`.
    costs: list[float]
    by_kind: dict[str, float]
    conversations: list[Conversation]
    sides: list[Side]

    @property
    def cost(self) -> float:
        return math.fsum(self.costs)


def join(
    requests: Columns, threads: Iterable[Thread], tariffs: Tariffs, cache_seconds: int
) -> Ledger:
    by_row = tariffs.of(requests)
    ledger = Ledger(requests, by_row, *_priced(requests, by_row), [], [])
    waiting: dict[tuple[float, int], list[int]] = defaultdict(list)
    for row in reversed(range(len(requests))):
        waiting[requests.time[row], requests.context[row]].append(row)
    first, last = (requests.time[0], requests.time[-1]) if requests else (math.inf, 0)
    calls: dict[str, list[int]] = defaultdict(list)
    # A fork repeats its origin's first steps, which go to whichever of the two ended first.
    for thread in sorted(threads, key=lambda each: each.steps[-1].time if each.steps else 0):
        for aside in thread.asides:
            if rows := waiting.get((aside.time, aside.billed)):
                row = rows.pop()
                ledger.sides.append(Side(row, "compaction" if aside.is_compaction else "subagents"))
                if aside.is_compaction and not (thread.is_subagent and thread.steps):
                    calls[requests.names[requests.session[row]]].append(row)
        if any(first <= step.time <= last for step in thread.steps) and (
            conversation := _conversation(thread, waiting, ledger, cache_seconds)
        ):
            ledger.conversations.append(conversation)
    ledger.sides.extend(Side(row, "unexplained") for rows in waiting.values() for row in rows)
    for conversation in ledger.conversations:
        if not conversation.thread.is_subagent and conversation.session in calls:
            _add_calls(conversation, calls[conversation.session], ledger)
    return ledger


def _priced(requests: Columns, tariffs: list[Tariff]) -> tuple[list[float], dict[str, float]]:
    costs, fresh_sum, read_sum, write_sum, output_sum = [], 0.0, 0.0, 0.0, 0.0
    for tariff, context, fresh, read, short, hour, output in zip(
        tariffs, requests.context, requests.input, requests.cache_read,
        requests.cache_write_5m, requests.cache_write_1h, requests.output, strict=True,
    ):  # fmt: skip
        rates = tariff.rates(context)[0]
        fresh_sum += (for_fresh := fresh * rates.input)
        read_sum += (for_read := read * rates.cache_read)
        write_sum += (for_write := short * rates.cache_write_5m + hour * rates.cache_write_1h)
        output_sum += (for_output := output * rates.output)
        costs.append((for_fresh + for_read + for_write + for_output) / 1e6)
    sums = (fresh_sum, read_sum, write_sum, output_sum)
    return costs, {kind: total / 1e6 for kind, total in zip(KINDS, sums, strict=True)}


def _conversation(
    thread: Thread, waiting: dict[tuple[float, int], list[int]], ledger: Ledger, lifetime: int
) -> Conversation | None:
    requests, tariffs = ledger.requests, ledger.tariffs
    turns, latest, lifetimes = [], None, set()
    previous, output, time = 0, 0, thread.steps[0].time
    for step in thread.steps:
        context = step.context
        turn = Turn(step, context, previous, output, step.time - time, lifetime)
        turns.append(turn)
        previous, output, time = context, step.output, step.time
        if not (rows := waiting.get((time, step.billed))):
            continue
        row = rows.pop()
        read, hour = requests.cache_read[row], requests.cache_write_1h[row]
        turn.passes = step.billed / context if context else 1
        turn.read, turn.output = read / turn.passes, requests.output[row]
        if new := step.billed - read:
            turn.fresh_share, turn.hour_share = requests.input[row] / new, hour / new
        turn.price(tariffs[row], context)
        if hour:
            lifetimes.add(lifetime := HOUR)
        elif requests.cache_write_5m[row]:
            lifetimes.add(FIVE_MINUTES)
            lifetime = FIVE_MINUTES if lifetime == HOUR else lifetime
        turn.is_switch = latest is not None and requests.model[row] != requests.model[latest]
        latest = row
    if latest is None:
        return None
    opening = thread.steps[0]
    # A transcript may begin in the middle of a conversation; a compaction then gives that away.
    restarts = [step.context for step in thread.steps if step.compaction]
    return Conversation(
        thread,
        turns,
        requests.names[requests.session[latest]],
        tariffs[latest].model,
        min([opening.context - asked_tokens(opening), *restarts]),
        max(step.context for step in thread.steps),
        {turn.tariff for turn in turns if turn.tariff},
        lifetimes,
        max((max(step.long_results) for step in thread.steps if step.long_results), default=0),
    )


def asked_tokens(opening: Step) -> float:
    """The part of a first request that is not the prefix."""
    return min(opening.characters / 4, opening.context * 0.9)


def _add_calls(conversation: Conversation, rows: list[int], ledger: Ledger) -> None:
    """Hand each compaction's call to the turn that follows it."""
    after = [turn for turn in conversation.turns if turn.step.compaction]
    starts = [turn.step.time - turn.pause for turn in after]
    for row in rows:
        time = ledger.requests.time[row]
        if (at := bisect_right(starts, time)) and time <= after[at - 1].step.time:
            after[at - 1].call_cost += ledger.costs[row]
