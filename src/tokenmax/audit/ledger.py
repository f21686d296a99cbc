"""Gives each step of the threads its priced request, so that the audit explains that very bill."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from tokenmax.audit.tariffs import Tariff, Tariffs
from tokenmax.history.columns import Columns
from tokenmax.history.events import Step, Thread
from tokenmax.history.pricing.rates import REGIONS, SEARCH_DOLLARS

FIVE_MINUTES, HOUR = 300, 3600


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
    markup: float = 1  # For its region.
    fees: float = 0  # For searches. Part of `output_cost`.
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
        scale = self.markup / 1e6
        self.read_price = rates.cache_read * self.passes * scale
        self.new_price = new * self.passes * scale
        self.output_price = rates.output * scale
        self.output_cost = self.output * self.output_price + (self.fees if tariff.ladder else 0)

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
    folder: str  # Of its first, which is where the agent reads its settings.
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

    @property
    def shortfall(self) -> float:
        """Dollars beyond `cost` that the agent's own totals show."""
        return math.fsum(self.requests.shortfall)


def join(
    requests: Columns,
    threads: Sequence[Thread],
    tariffs: Tariffs,
    lifetime_of: Callable[[str], int],
) -> Ledger:
    """`lifetime_of` a model is how long a pause its cache survives, where no counter says so."""
    ledger = Ledger(requests, tariffs.of(requests), *_with_estimates(requests, tariffs), [], [])
    waiting = dict(zip(requests.key, range(len(requests)), strict=True))
    # A fork repeats its origin's first steps, which go to whichever of the two ended first.
    for thread in sorted(
        (each for each in threads if each.steps), key=lambda it: it.steps[-1].time
    ):
        if any(step.key in waiting for step in thread.steps):
            ledger.conversations.append(_conversation(thread, waiting, ledger, lifetime_of))
    calls: dict[str, list[int]] = defaultdict(list)
    for thread in threads:
        for key, purpose in thread.asides.items():
            if (row := waiting.pop(key, None)) is not None:
                ledger.sides.append(Side(row, purpose))
                if purpose == "compaction" and not (thread.is_subagent and thread.steps):
                    calls[requests.names[requests.session[row]]].append(row)
    ledger.sides.extend(Side(row, "unexplained") for row in waiting.values())
    for conversation in ledger.conversations:
        if not conversation.thread.is_subagent and conversation.session in calls:
            _add_calls(conversation, calls[conversation.session], ledger)
    return ledger


def _with_estimates(requests: Columns, tariffs: Tariffs) -> tuple[list[float], dict[str, float]]:
    """Each request's cost, and their sum by kind, with stand-ins for models without a price."""
    guessed = requests.where([cost is None for cost in requests.cost]).priced(tariffs.schedule)
    guesses, more = iter(guessed.cost), guessed.cost_by_kind()
    costs = [(next(guesses) or 0) if cost is None else cost for cost in requests.cost]
    return costs, {kind: cost + more[kind] for kind, cost in requests.cost_by_kind().items()}


def _conversation(
    thread: Thread,
    waiting: dict[str, int],
    ledger: Ledger,
    lifetime_of: Callable[[str], int],
) -> Conversation:
    requests, tariffs = ledger.requests, ledger.tariffs
    first = latest = next(waiting[step.key] for step in thread.steps if step.key in waiting)
    turns, lifetimes, lifetime = [], set(), lifetime_of(tariffs[first].model)
    previous, output, time = 0, 0, thread.steps[0].time
    for step in thread.steps:
        context = step.context
        turn = Turn(step, context, previous, output, step.time - time, lifetime)
        turns.append(turn)
        previous, output, time = context, step.output, step.time
        if (row := waiting.pop(step.key, None)) is None:
            continue
        billed = requests.context[row]
        read, hour = requests.cache_read[row], requests.cache_write_1h[row]
        turn.passes = billed / context if context else 1
        turn.read, turn.output = read / turn.passes, requests.output[row]
        if new := billed - read:
            turn.fresh_share, turn.hour_share = requests.input[row] / new, hour / new
        turn.markup = REGIONS.get(requests.region[row], 1)
        turn.fees = requests.searches[row] * SEARCH_DOLLARS
        turn.price(tariffs[row], context)
        turn.is_switch = requests.model[row] != requests.model[latest]
        if turn.is_switch and lifetime != HOUR:
            lifetime = lifetime_of(tariffs[row].model)
        if hour:
            lifetimes.add(lifetime := HOUR)
        elif requests.cache_write_5m[row]:
            lifetimes.add(FIVE_MINUTES)
            lifetime = FIVE_MINUTES if lifetime == HOUR else lifetime
        latest = row
    opening = thread.steps[0]
    # A transcript may begin in the middle of a conversation; a compaction then gives that away.
    restarts = [step.context for step in thread.steps if step.compaction]
    return Conversation(
        thread,
        turns,
        requests.names[requests.session[latest]],
        tariffs[latest].model,
        requests.names[requests.project[first]],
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
