"""Plays a conversation's requests again under a change, and prices them.

The work is taken to be the same: the same requests, results and outputs, with the same pauses.
"""

import math
from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tokenmax.audit.assumptions import Assumptions, Range
from tokenmax.audit.costs import Routine, Size, cost_at, own_sizes
from tokenmax.audit.ledger import FIVE_MINUTES, HOUR, Conversation, Ledger, PricedRequest
from tokenmax.audit.pauses import AtPauses, Bulk, Pings, cold_returns, cost_and_gain, pauses
from tokenmax.audit.reshape import Reshaping
from tokenmax.audit.tariffs import Tariff

# No lever takes more than this share off a prefix, whatever an older release sent.
MOST_OF_PREFIX = 0.7


class Variation(msgspec.Struct, frozen=True, gc=False, cache_hash=True):
    """How one conversation differs from what ran."""

    limit: float = math.inf  # Compact past this context.
    undo_from: float = math.inf  # Leave out the automatic compactions that came at this or more.
    idle_from: float = math.inf  # On an hour's cache, compact such a context in a long pause.
    # Nothing shows whether the agent stayed open after the last request. That compaction is
    # charged where a lever brings it about: below this context.
    last_idle_below: float = 0
    cut: float = 0.0  # Tokens off the prefix.
    lifetime: int = 0  # Of the cache, in seconds.
    cap: float = math.inf  # Characters of a tool's result.
    tariffs: tuple[Callable[[Tariff], Tariff], ...] = ()
    side_work: int = 0  # 1 on a cheaper model, which may need more tokens; -1 on a dearer one.
    undoes_pings: bool = False  # Leave out those that were really sent.
    pings: Pings | None = None
    undoes_prunes: bool = False
    prunes: bool = False
    patience: float = 0  # Seconds. A script that ran no longer is not polled.


class Played(msgspec.Struct, gc=False):
    """A conversation under one version of the assumptions, before any pings are added."""

    cost: float
    at_pauses: AtPauses | None  # Only once pings have needed it.


# What a lever does to each conversation.
Effect = Callable[[Conversation, Variation], Variation]
UNCHANGED = Variation()
UNBOUNDED = (math.inf,) * 4


class Saving(NamedTuple):
    low: float
    middle: float
    high: float

    def __neg__(self) -> "Saving":
        return Saving(-self.high, -self.middle, -self.low)


NOTHING = Saving(0, 0, 0)


class Replays:
    """The cost of one ledger under any effects. Most leave most conversations as they were."""

    def __init__(self, ledger: Ledger, assumptions: Range) -> None:
        self.ledger, self.assumptions = ledger, assumptions
        self._costs: dict[tuple[Conversation, Variation], Sequence[float]] = {}
        self._played: dict[tuple[Conversation, Variation, frozenset[int]], list[Played]] = {}
        self._bulk = cache(lambda conversation: Bulk(conversation.requests))
        self._changes: dict[tuple[Effect, ...], list[Variation]] = {}
        self._repriced = repriced = cache(_repriced)
        self._pauses = cache(
            lambda it, lifetime, tariffs: list(
                pauses(it, repriced(it, lifetime, tariffs)[0], lifetime)
            )
        )

    @property
    def as_it_ran(self) -> float:
        """With no lever, which must be the bill."""
        sides = (self.ledger.costs[side.row] for side in self.ledger.sides)
        played = (self._cost(each, UNCHANGED)[1] for each in self.ledger.conversations)
        return math.fsum((*played, *sides))

    def gain(self, effects: Mapping[str, Effect], base: Mapping[str, Effect]) -> Saving:
        """Both are by lever. An effect takes the place of its lever's in `base`."""
        return self.saving(list({**base, **effects}.values()), against=list(base.values()))

    def saving(self, effects: Sequence[Effect], against: Sequence[Effect] = ()) -> Saving:
        harsh = middle = mild = 0.0
        changes = self._changed(tuple(against)), self._changed(tuple(effects))
        for conversation, base, change in zip(self.ledger.conversations, *changes, strict=True):
            if base is not change and base != change:
                before, after = self._cost(conversation, base), self._cost(conversation, change)
                harsh += before[0] - after[0]
                middle += before[1] - after[1]
                mild += before[2] - after[2]
        # By the luck of where compactions fall, the harsh version is not always the lowest.
        return Saving(min(harsh, middle, mild), middle, max(harsh, middle, mild))

    def _changed(self, effects: tuple[Effect, ...]) -> list[Variation]:
        if not effects:
            return [UNCHANGED] * len(self.ledger.conversations)
        if effects not in self._changes:
            conversations, earlier = self.ledger.conversations, self._changed(effects[:-1])
            if effects[1:]:
                # What the last one does by itself is worked out once for all its companions.
                rows = zip(conversations, earlier, self._changed(effects[-1:]), strict=True)
                self._changes[effects] = [
                    alone if change is UNCHANGED else effects[-1](each, change)
                    for each, change, alone in rows
                ]
            else:
                self._changes[effects] = list(map(effects[-1], conversations, earlier))
        return self._changes[effects]

    def _cost(self, conversation: Conversation, change: Variation) -> Sequence[float]:
        """Under each version of the assumptions."""
        if change.idle_from < math.inf and not _lasts_an_hour(conversation, change):
            change = replace(change, idle_from=math.inf, last_idle_below=0)
        if (costs := self._costs.get((conversation, change))) is None:
            played = self._before_pings(conversation, change)
            costs = self._costs[conversation, change] = [each.cost for each in played]
            if pings := change.pings:
                own = self._pauses(conversation, change.lifetime, change.tariffs)
                found = None
                for version, assumed in enumerate(self.assumptions):
                    if played[version].at_pauses != found:  # Mostly they are alike.
                        found = played[version].at_pauses
                        assert found
                        cost, gain = cost_and_gain(pings, own, found)
                    costs[version] += cost - gain * assumed.pings_hold
        return costs

    def _before_pings(self, conversation: Conversation, change: Variation) -> list[Played]:
        """One replay serves every number of pings that leaves the same pauses cold."""
        cold: frozenset[int] = frozenset()
        if change.prunes:
            cold = cold_returns(conversation, change.lifetime, change.pings)
            cold = frozenset(at for at in cold if self._bulk(conversation).may_suffice(at))
        rest = replace(change, pings=None, prunes=False)
        played = self._played.get(key := (conversation, rest, cold))
        if not played or (change.pings and not played[0].at_pauses):
            bulk = self._bulk(conversation) if cold else None
            requests, routine = self._repriced(conversation, change.lifetime, change.tariffs)
            play = partial(_play, conversation, requests, routine, change, cold, bulk)
            is_as_it_ran = rest == UNCHANGED and not cold
            played = self._played[key] = (
                [play(self.assumptions.middle)] * 3
                if is_as_it_ran
                else list(map(play, self.assumptions))
            )
        return played


def _repriced(
    conversation: Conversation, lifetime: int, tariffs: tuple[Callable[[Tariff], Tariff], ...]
) -> tuple[list[PricedRequest], Routine]:
    requests = conversation.requests
    if lifetime:
        requests = [_written_for(lifetime, request) for request in requests]
    for other in tariffs:
        requests = [
            request.on(other(request.tariff), request.context) if request.tariff else request
            for request in requests
        ]
    return requests, Routine.of(requests, conversation.prefix * MOST_OF_PREFIX)


def _play(
    conversation: Conversation,
    requests: list[PricedRequest],
    routine: Routine,
    change: Variation,
    cold: frozenset[int],
    bulk: Bulk | None,
    assumed: Assumptions,
) -> Played:
    total = 0.0
    if change.undoes_pings:
        total -= conversation.ping_cost
        shared = shared_start(conversation, assumed)
        requests = [
            replace(request, read=min(request.read, shared))
            if request.pings and request.pause > request.lifetime
            else request
            for request in requests
        ]
    if change.lifetime:
        requests = requests.copy()
        for at in conversation.pauses:
            if FIVE_MINUTES < requests[at].pause <= HOUR:
                requests[at] = _after_pause(requests[at], change.lifetime, conversation, assumed)
    cut = min(change.cut * assumed.prefix_scale, conversation.prefix * MOST_OF_PREFIX)
    bounds = change.limit, change.undo_from, change.cap, change.idle_from
    compactions: dict[int, float | None] = {}
    if bounds != UNBOUNDED or cold or change.undoes_prunes or cut < 0:
        reshaping = Reshaping(conversation, cut, assumed, bulk)
        sizes = reshaping.sizes(requests, *bounds, cold, change.undoes_prunes)
        if change.idle_from <= (last := sizes[-1][0] - cut) < change.last_idle_below:
            reshaping.extra += reshaping.call(requests[-1], last, 0)
        total += reshaping.extra + cost_at(requests, sizes, cut)
        compactions = reshaping.compactions
    else:
        others = [requests[at] for at in routine.others]
        total += routine.cost - cut * routine.per_token + cost_at(others, own_sizes(others), cut)
        sizes = own_sizes(requests) if change.pings or change.patience else []
    for at, seconds in conversation.thread.polls.items() if change.patience else ():
        if seconds <= change.patience:  # What was new in a poll is written by the next request.
            total -= max(sizes[at][0] - cut, 0) * requests[at].read_price + requests[at].output_cost
    if change.side_work:
        total *= math.pow(assumed.side_work, change.side_work)
    return Played(
        total, change.pings and _at_pauses(conversation, requests, sizes, cut, compactions, change)
    )


def _at_pauses(
    conversation: Conversation,
    requests: list[PricedRequest],
    sizes: list[Size],
    cut: float,
    compactions: Mapping[int, float | None],
    change: Variation,
) -> AtPauses:
    """An idle compaction comes before the first ping would, and so leaves no context to ping."""
    contexts, unread, misses = array("d"), array("d"), array("d")
    for at in conversation.pauses:
        request, (before, read_before), (context, read) = requests[at], sizes[at - 1], sizes[at]
        recorded = request.recorded
        missed = compactions.get(at, min(before, context) - max(read, cut))
        has_expired = request.pause > (change.lifetime or request.lifetime)
        is_lost_anyway = request.is_switch or recorded.compaction or recorded.is_pruned
        contexts.append(0 if missed is None else before - cut)
        unread.append(before - max(read_before, cut))
        is_avoidable = has_expired and request.passes and not is_lost_anyway
        misses.append(max(missed or 0, 0) if is_avoidable else 0)
    last = sizes[-1][0] - cut
    contexts.append(last * (last < change.idle_from))
    unread.append(0)
    misses.append(0)
    return AtPauses(contexts, unread, misses)


def shared_start(conversation: Conversation, assumed: Assumptions) -> float:
    """Tokens that outlast a pause without our help, as other conversations begin with them too."""
    return min(conversation.requests[0].read, conversation.prefix * assumed.prefix_cached)


def _lasts_an_hour(conversation: Conversation, change: Variation) -> bool:
    return change.lifetime == HOUR if change.lifetime else HOUR in conversation.lifetimes


def _written_for(lifetime: int, request: PricedRequest) -> PricedRequest:
    if not request.tariff:
        return request
    changed = replace(request, hour_share=1 - request.fresh_share if lifetime == HOUR else 0.0)
    changed.price(request.tariff, request.context)
    return changed


def _after_pause(
    request: PricedRequest, lifetime: int, conversation: Conversation, assumed: Assumptions
) -> PricedRequest:
    """A pause that only the longer of the two lifetimes outlasts."""
    if lifetime == request.lifetime or request.is_switch:
        return request
    if lifetime == FIVE_MINUTES:
        shared = shared_start(conversation, assumed)
        return replace(request, read=min(request.read, shared), lifetime=lifetime)
    missed = (
        0
        if request.recorded.compaction
        else max(min(request.previous, request.context) - request.read, 0)
    )
    return replace(request, read=request.read + missed * assumed.cache_holds, lifetime=lifetime)
