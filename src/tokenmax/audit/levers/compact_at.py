"""compact-at: the size of context at which the agent compacts."""

import math
from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from tokenmax.audit.evidence import Period
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import WORTH_IT, Policy, Proposal, Review
from tokenmax.audit.replay import Change, Effect, Saving
from tokenmax.audit.reshape import NEAR_LIMIT
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import compact, plural

NAME = "compact-at"
CURVE = (100_000, 125_000, 150_000, 175_000, 200_000, 250_000, 300_000, 350_000)
EARLIEST_ADVISED = 150_000
# A later compaction loses less detail, so it wins unless an earlier one saves this much more.
# Being under WORTH_IT, it also keeps a second `tune` from moving the limit again.
CLOSE_ENOUGH = 0.01
# One large result can carry a context past its limit, but not by this factor.
OVERSHOOT = 1.5

declined = "Compacting earlier is not worth it"


def today(review: Review) -> Effect:
    if limit := _set_limit(review):
        return _at(limit)
    return _limited(lambda each: max(review.facts.compacts_at(each.model), default=math.inf))


def propose(review: Review, lever: Lever, value: int | None) -> Proposal:
    def gain(limit: int) -> Saving:
        return review.gain({NAME: _at(limit)})

    latest = min(_set_limit(review) or math.inf, _default_limit(review))
    if not value:
        lows = {limit: gain(limit).low for limit in CURVE if EARLIEST_ADVISED <= limit < latest}
        best = max(lows.values(), default=0)
        least = max(best - CLOSE_ENOUGH * review.bill, WORTH_IT * review.bill)
        good = (limit for limit, low in lows.items() if low >= least)
        value = max(good, default=_set_limit(review) or int(lever.default))
    over = sum(each.peak > value for each in review.main)
    total = plural(len(review.main), "conversation")
    finding = f"{over or 'None'} of {total} passed {compact(value)} tokens."
    if EARLIEST_ADVISED <= value <= latest:
        return Proposal(value, _at(value), finding, Policy.IF_WORTH_IT, gain(value))
    bound = f"under {compact(EARLIEST_ADVISED)}" if value < EARLIEST_ADVISED else "later than now"
    return Proposal(value, _at(value), f"{finding} `tune` never chooses a limit {bound}.")


def propose_blind(review: Review, lever: Lever, asked: int | None) -> Proposal:
    value = review.value(lever, asked)
    is_safe = value == lever.default and not _set_limit(review)
    return Proposal(value, None, "", Policy.ALWAYS if is_safe else Policy.OFFER)


def curve(review: Review) -> dict[int, Saving]:
    """Against the history as it ran, for each limit below the agent's own."""
    if NAME not in review.evidence.levers or not review.can_replay:
        return {}
    latest = _default_limit(review)
    return {limit: review.replays.saving([_at(limit)]) for limit in CURVE if limit < latest}


def without(period: Period) -> Effect:
    """Undoes the compactions at our limit, and leaves them to the agent's own."""
    tokens = period.lever.value

    def effect(conversation: Conversation, change: Change) -> Change:
        limits, peak = period.evidence.facts.compacts_at(conversation.model), conversation.peak
        # Of a model's windows, the smallest that this conversation has not outgrown.
        limit = next((each for each in limits if peak <= each * 1.05), max(limits, default=0))
        if limit <= tokens or peak > tokens * OVERSHOOT:
            return change
        return replace(change, limit=limit, undo_from=tokens * NEAR_LIMIT)

    return effect


def disobeyed(period: Period) -> str:
    """Goes by the newest conversation that reached the limit."""
    lever = period.lever
    for each in reversed(period.ledger.conversations):
        if each.start < lever.since or each.thread.is_subagent:
            continue
        if each.peak > lever.value * OVERSHOOT:
            return f"A context has since grown to {compact(each.peak)}."
        if each.peak > lever.value * NEAR_LIMIT and any(t.step.compaction for t in each.turns):
            break
    return ""


def _set_limit(review: Review) -> int | None:
    limit = review.settings.now(NAME)
    return limit if type(limit) is int and limit > 0 else None


def _default_limit(review: Review) -> float:
    windows = map(review.facts.compacts_at, {each.model for each in review.ledger.conversations})
    return min((limits[-1] for limits in windows if limits), default=math.inf)


@cache
def _at(tokens: float) -> Effect:
    return _limited(lambda _: tokens)


def _limited(limit_of: Callable[[Conversation], float]) -> Effect:
    def effect(conversation: Conversation, change: Change) -> Change:
        limit = limit_of(conversation)
        # A limit that is never reached changes nothing, which spares a replay.
        return replace(change, limit=limit) if conversation.peak > limit else change

    return effect
