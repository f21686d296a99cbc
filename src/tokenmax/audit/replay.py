"""Plays a conversation's requests again under a change, and prices them.

The work is taken to be the same: the same requests, results and outputs, with the same pauses.
"""

import math
from array import array
from collections.abc import Callable, Mapping

import msgspec
from msgspec.structs import replace

from tokenmax.audit.assumptions import Assumptions
from tokenmax.audit.costs import Routine, Size, cost_at, own_sizes
from tokenmax.audit.ledger import FIVE_MINUTES, HOUR, Conversation, PricedRequest
from tokenmax.audit.pauses import AtPauses, Bulk, Pings
from tokenmax.audit.reshape import IDLE_SECONDS, Reshaping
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


def repriced(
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
    return requests, Routine(requests, conversation.prefix * MOST_OF_PREFIX)


def first_reshaped(conversation: Conversation, change: Variation) -> int:
    """A position before which that change leaves every context as it was, but for its cut."""
    requests = conversation.requests
    if min(change.undo_from, change.cap) < math.inf or change.undoes_prunes or change.cut < 0:
        return 0
    first, limit = len(requests), change.limit
    if change.idle_from < math.inf:
        idle = (at for at in conversation.pauses if requests[at].pause > IDLE_SECONDS)
        first = next(idle, first - 1)
    if limit < conversation.peak:
        first = next((at for at, it in enumerate(requests[:first]) if it.context > limit), first)
    return first


def play(
    conversation: Conversation,
    requests: list[PricedRequest],
    routine: Routine,
    first: int,
    change: Variation,
    cold: frozenset[int],
    bulk: Bulk | None,
    assumed: Assumptions,
) -> Played:
    """The contexts before `first` stay as they were."""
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
    total += routine.cost_before(first, requests, cut)
    sizes = own_sizes(requests[:first]) if change.pings or change.patience else []
    compactions: dict[int, float | None] = {}
    if first < len(requests):
        reshaping = Reshaping(conversation, cut, assumed, bulk)
        bounds = change.limit, change.undo_from, change.cap, change.idle_from
        reshaped = reshaping.sizes(requests, first, *bounds, cold, change.undoes_prunes)
        if change.idle_from <= (last := reshaped[-1][0] - cut) < change.last_idle_below:
            reshaping.extra += reshaping.call(requests[-1], last, 0)
        total += reshaping.extra + cost_at(requests[first:], reshaped, cut)
        sizes, compactions = sizes + reshaped, reshaping.compactions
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


def lasts_an_hour(conversation: Conversation, change: Variation) -> bool:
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
