"""Gives the threads' requests their prices, so that the audit explains the bill of `bench`."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import compress, count
from statistics import median
from typing import NamedTuple

import msgspec

from tokenmax.audit.tariffs import Tariff, Tariffs
from tokenmax.history.columns import Columns
from tokenmax.history.events import RecordedRequest, Thread
from tokenmax.history.pricing.rates import REGIONS, SEARCH_DOLLARS

FIVE_MINUTES, HOUR = 300, 3600
SHORTEST_PAUSE = 180  # No ping comes sooner, and no cache expires.


class PricedRequest(msgspec.Struct, gc=False):
    """A request in its conversation. Prices are dollars for one token.

    Every `float` here is one, for Python is much slower at sums that mix them with integers.
    """

    recorded: RecordedRequest
    context: float
    previous: float  # The context of the request before.
    previous_output: int
    pause: float
    lifetime: int  # Of the cache that it found, in seconds.
    read: float = 0.0
    # How often it paid for its context. 0 for a copy, or a request outside the window: such a
    # one still shapes the context of those that follow.
    passes: float = 0.0
    tariff: Tariff | None = None
    # Of the tokens that were not read from the cache; the rest were written for five minutes.
    fresh_share: float = 0.0
    hour_share: float = 0.0
    output: int = 0
    markup: float = 1.0  # For its region.
    fees: float = 0.0  # For searches. Part of `output_cost`.
    read_price: float = 0.0
    new_price: float = 0.0
    output_price: float = 0.0
    output_cost: float = 0.0
    # The contexts between which these prices hold.
    floor: float = -1.0
    ceiling: float = math.inf
    is_switch: bool = False  # To another model, which has no cache of this conversation.
    call_cost: float = 0.0  # Of the compaction before it, where that call was recorded.
    pings: int = 0  # That were really sent in the pause before it.

    def price(self, tariff: Tariff, context: float) -> None:
        self.tariff = tariff
        rung = tariff.rung(context * self.passes)
        self.floor, self.ceiling = rung.floor, rung.ceiling
        self.read_price, self.output_price = rung.read, rung.output
        self.new_price = rung.new(self.fresh_share, self.hour_share)
        if self.passes != 1.0 or self.markup != 1.0:
            self.floor /= self.passes
            self.ceiling /= self.passes
            self.read_price *= self.passes * self.markup
            self.new_price *= self.passes * self.markup
            self.output_price *= self.markup
        self.output_cost = self.output * self.output_price + (self.fees if tariff.ladder else 0.0)

    def on(self, tariff: Tariff, context: float) -> "PricedRequest":
        request = msgspec.structs.replace(self)
        request.price(tariff, context)
        return request

    def at(self, context: float) -> "PricedRequest":
        """With the prices for another size of context, which a long one may change."""
        is_same = self.floor < context <= self.ceiling
        return self if is_same or not self.tariff else self.on(self.tariff, context)

    @property
    def is_warm(self) -> bool:
        return self.pause <= self.lifetime and not self.is_switch


class Conversation(msgspec.Struct, eq=False):
    thread: Thread
    requests: list[PricedRequest]
    session: str
    model: str  # Of its last request that counts.
    folder: str  # Of its first, which is where the agent reads its settings.
    prefix: float  # Tokens that every request begins with.
    peak: float
    tariffs: set[Tariff]
    lifetimes: set[int]  # That it wrote to the cache for.
    longest_result: int
    pauses: list[int]  # The positions of the requests that follow one.
    growth: float  # The usual from one request to the next, if it has a compaction to undo.
    pings: int = 0  # That were really sent, after its last request too.
    ping_cost: float = 0

    @property
    def start(self) -> float:
        return self.requests[0].recorded.time


class Aside(NamedTuple):
    """A request that belongs to no conversation's context."""

    row: int
    cause: str  # compaction, subagents, pings, or unexplained where no transcript has it.


class Ledger(NamedTuple):
    requests: Columns
    tariffs: list[Tariff]  # By row, as is `costs`.
    costs: list[float]
    by_kind: dict[str, float]
    conversations: list[Conversation]
    sides: list[Aside]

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
    # A fork repeats its origin's first requests, which go to whichever of the two ended first.
    begun = (thread for thread in threads if thread.requests)
    for thread in sorted(begun, key=lambda thread: thread.requests[-1].time):
        if any(recorded.key in waiting for recorded in thread.requests):
            ledger.conversations.append(_conversation(thread, waiting, ledger, lifetime_of))
    calls: dict[str, list[int]] = defaultdict(list)
    for thread in threads:
        for key, purpose in thread.asides.items():
            if (row := waiting.pop(key, None)) is not None:
                ledger.sides.append(Aside(row, purpose))
                if purpose == "compaction" and not (thread.is_subagent and thread.requests):
                    calls[requests.names[requests.session[row]]].append(row)
    for row in waiting.values():
        ledger.sides.append(Aside(row, "pings" if requests.is_ping[row] else "unexplained"))
    _add_pings(ledger)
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
    thread: Thread, waiting: dict[str, int], ledger: Ledger, lifetime_of: Callable[[str], int]
) -> Conversation:
    columns, tariffs = ledger.requests, ledger.tariffs
    first = latest = next(
        waiting[recorded.key] for recorded in thread.requests if recorded.key in waiting
    )
    requests, lifetimes, lifetime = [], set(), lifetime_of(tariffs[first].model)
    previous, output, time = 0.0, 0, thread.requests[0].time
    for recorded in thread.requests:
        context = float(recorded.context)
        request = PricedRequest(recorded, context, previous, output, recorded.time - time, lifetime)
        requests.append(request)
        previous, output, time = context, recorded.output, recorded.time
        if (row := waiting.pop(recorded.key, None)) is None:
            continue
        billed = columns.context[row]
        read, hour = columns.cache_read[row], columns.cache_write_1h[row]
        request.passes = billed / context if context else 1.0
        request.read, request.output = read / request.passes, columns.output[row]
        if new := billed - read:
            request.fresh_share, request.hour_share = columns.input[row] / new, hour / new
        if columns.region[row] or columns.searches[row]:
            request.markup = REGIONS.get(columns.region[row], 1.0)
            request.fees = columns.searches[row] * SEARCH_DOLLARS
        request.price(tariffs[row], context)
        request.is_switch = columns.model[row] != columns.model[latest]
        if request.is_switch and lifetime != HOUR:
            lifetime = lifetime_of(tariffs[row].model)
        if hour:
            lifetimes.add(lifetime := HOUR)
        elif columns.cache_write_5m[row]:
            lifetimes.add(FIVE_MINUTES)
            lifetime = FIVE_MINUTES if lifetime == HOUR else lifetime
        latest = row
    opening = thread.requests[0]
    # A transcript may begin in the middle of a conversation; a compaction then gives that away.
    restarts = [recorded.context for recorded in thread.requests if recorded.compaction]
    growths = (max(it.context - it.previous, 0) for it in requests[1:] or requests)
    return Conversation(
        thread,
        requests,
        columns.names[columns.session[latest]],
        tariffs[latest].model,
        columns.names[columns.project[first]],
        min([opening.context - asked_tokens(opening), *restarts]),
        max([recorded.context for recorded in thread.requests]),
        {request.tariff for request in requests if request.tariff},
        lifetimes,
        max(
            (max(recorded.long_results) for recorded in thread.requests if recorded.long_results),
            default=0,
        ),
        [at for at, request in enumerate(requests) if request.pause > SHORTEST_PAUSE],
        median(growths) if restarts else 0,
    )


def asked_tokens(opening: RecordedRequest) -> float:
    """The part of a first request that is not the prefix."""
    return min(opening.characters / 4, opening.context * 0.9)


def _add_pings(ledger: Ledger) -> None:
    """Hand each ping to its conversation, and to the request that ends its pause."""
    columns = ledger.requests
    by_session: dict[str, list[Conversation]] = defaultdict(list)
    for each in sorted(ledger.conversations, key=lambda each: each.start):
        by_session[each.session] += [each] * (not each.thread.is_subagent)
    for row in compress(count(), columns.is_ping):
        time, own = columns.time[row], by_session[columns.names[columns.session[row]]]
        if begun := bisect_right(own, time, key=lambda each: each.start):
            conversation = own[begun - 1]
            conversation.pings += 1
            conversation.ping_cost += ledger.costs[row]
            at = bisect_right(conversation.requests, time, key=lambda it: it.recorded.time)
            for request in conversation.requests[at : at + 1]:
                request.pings += 1


def _add_calls(conversation: Conversation, rows: list[int], ledger: Ledger) -> None:
    """Hand each compaction's call to the request that follows it."""
    after = [request for request in conversation.requests if request.recorded.compaction]
    starts = [request.recorded.time - request.pause for request in after]
    for row in rows:
        time = ledger.requests.time[row]
        if (at := bisect_right(starts, time)) and time <= after[at - 1].recorded.time:
            after[at - 1].call_cost += ledger.costs[row]
