"""compact-at: the size of context at which the agent compacts."""

import math
import time
from collections.abc import Callable, Container, Iterable
from functools import cache, partial

from msgspec.structs import replace

from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.levers import idle_compact
from tokenmax.audit.proposals import WORTH_IT, Policy, Proposal, Review
from tokenmax.audit.replay import Effect, Variation
from tokenmax.audit.reshape import NEAR_LIMIT
from tokenmax.audit.savings import Saving
from tokenmax.history.events import Compaction
from tokenmax.recipes.levers import Lever
from tokenmax.recipes.settings import IN_REPOSITORY, Limit, Settings
from tokenmax.report.formats import compact, dollars, plural

NAME = "compact-at"
CURVE = (100_000, 125_000, 150_000, 175_000, 200_000, 250_000, 300_000, 350_000)
EARLIEST_ADVISED = 150_000
# A later compaction loses less detail, so it wins unless an earlier one saves this much more.
# Being under WORTH_IT, it also keeps a second `tune` from moving the limit again.
CLOSE_ENOUGH = 0.01
# One large result can carry a context past its limit, but not by this factor.
OVERSHOOT = 1.5
# Above a conversation's start: what a compaction keeps and the agent reads again, at worst.
# With less room the agent compacts over and over, and then gives up the task.
ROOM_TO_WORK = 55_000
# What a release does by default can be changed from afar, so an older conversation proves nothing.
PROOF_SECONDS = 30 * 86_400

declined = "Compacting earlier is not worth it"
is_joint = True


def today(review: Review) -> Effect:
    """History outranks the table: a default that this release has passed does not hold."""
    at, passed, recently = review.setup.at, set(), time.time() - PROOF_SECONDS
    for each in review.main:
        limit = _answer(at(each.folder), each.model)
        is_proof = each.thread.release == review.setup.release and each.start > recently
        # The requests that carry one large result may be past any limit.
        beyond = (request.context > _reach(limit) * 1.05 for request in each.requests)
        if is_proof and not limit.chosen and sum(beyond) > 2:
            passed.add((at(each.folder), each.model))

    def limit_of(each: Conversation) -> float:
        use = at(each.folder), each.model
        return math.inf if use in passed else _reach(_answer(*use))

    return _limited(limit_of)


def propose(review: Review, lever: Lever, asked: int | None) -> Proposal:
    value = asked or _best(review, lever)
    over = [each for each in review.main if each.peak > value]
    total = plural(len(review.main), "conversation")
    finding = f"{len(over) or 'None'} of {total} passed {compact(value)} tokens."
    effect = _set_to(review, value)
    if danger := _no_room(review, value) or (asked and _lowered(review, value)):
        return Proposal(value, effect if asked else None, finding, doubt=danger)
    if objection := _objection(review, value):
        return Proposal(value, effect, f"{finding} {objection}")
    gain, limits = review.gain({NAME: effect}), _limits(review, over, value)
    if review.is_worth_it(gain):
        doubts = _doubts(review)
        sure = review.gain({NAME: _set_to(review, value, doubts)}) if doubts else gain
        doubt = "" if review.is_worth_it(sure) else _unsure(doubts.values())
        return Proposal(value, effect, finding, Policy.IF_WORTH_IT, gain, doubt)
    above = [it.chosen.source for it in limits if it.chosen and _reach(it) > value]
    if above and review.is_worth_it(missed := review.gain({NAME: _at(value)})):
        saved = f"Compacting at {compact(value)} would save {dollars(missed.middle)}"
        doubt = f"{saved}, but {min(above)} outranks it."
        return Proposal(value, effect, finding, doubt=doubt)
    return Proposal(value, effect, finding, Policy.IF_WORTH_IT, gain)


def propose_blind(review: Review, lever: Lever, asked: int | None) -> Proposal:
    value = review.value(lever, asked)
    uses = review.uses((review.longer or review.replays).ledger.conversations)
    doubt = _unsure(_answer(*use).doubt for use in uses)
    doubt = doubt or _no_room(review, value) or _objection(review, value)
    for settings, model in uses:
        limit, name = _answer(settings, model), model or settings.model()
        # A model's name asks for its larger window with a suffix, such as [1m].
        if (limit.chosen or name.endswith("]")) and NAME not in review.setup.ours:
            is_theirs = limit.chosen and limit.chosen.scope in IN_REPOSITORY
            if not is_theirs or _answer(settings, model, value) != limit:
                whose = limit.chosen.source if limit.chosen else f"the model {name}"
                doubt = f"You chose your window with {whose}."
    if lever.follows_use and all(_reach(_answer(*use)) < value for use in uses):
        doubt = doubt or "Your models compact sooner than that already."
    policy = Policy.ALWAYS if value == lever.default else Policy.OFFER
    return Proposal(value, None, "", policy, doubt=doubt)


def curve(review: Review) -> dict[int, Saving]:
    """Against the history as it ran, for each limit below the agent's own."""
    if NAME not in review.setup.levers or not review.can_replay:
        return {}
    latest = max(map(_reach, _limits(review, review.ledger.conversations, None)))
    return {limit: review.replays.saving([_at(limit)]) for limit in CURVE if limit < latest}


def without(period: LeverPeriod) -> Effect:
    """Undoes the compactions at our limit, and leaves them to the agent's own, idle ones too."""
    idle = idle_compact.as_it_is(period)

    def effect(conversation: Conversation, change: Variation) -> Variation:
        settings, peak = period.settings(conversation), conversation.peak
        now, own = (_answer(settings, conversation.model, *value) for value in ((), (None,)))
        # Of a model's windows, the smallest that this conversation has not outgrown.
        limit = own.tokens if own.tokens and peak <= own.tokens * 1.05 else _reach(own)
        if not own.tokens or limit <= _reach(now) or peak > _reach(now) * OVERSHOOT:
            return change
        undone = replace(change, limit=limit, undo_from=_reach(now) * NEAR_LIMIT)
        return idle(conversation, undone)

    return effect


def disobeyed(period: LeverPeriod) -> str:
    """Goes by the newest conversation that reached the limit, where no setting outranks it."""
    value = period.lever.value
    for each in reversed(period.conversations):
        if each.thread.is_subagent or _reach(_answer(period.settings(each), each.model)) > value:
            continue
        if each.peak > value * OVERSHOOT:
            return (
                f"A context has since grown to {compact(each.peak)}. No settings file explains "
                "that: look at the flags and variables with which you start the agent."
            )
        if each.peak > value * NEAR_LIMIT and any(
            request.recorded.compaction for request in each.requests
        ):
            break
    return ""


def harm(period: LeverPeriod) -> str:
    return _crowded(period.conversations, period.lever.value)


def _best(review: Review, lever: Lever) -> int:
    """Where no limit is worth it: the present one, or the nearest to the default that is safe."""
    allowed = [limit for limit in CURVE if not _objection(review, limit)]
    safe = [limit for limit in allowed if not _no_room(review, limit)]
    # If a setting outranks the lever, the second round finds what that costs.
    for effect_at in (partial(_set_to, review), _at):
        lows = {limit: review.gain({NAME: effect_at(limit)}).low for limit in safe}
        best = max(lows.values(), default=0)
        least = max(best - CLOSE_ENOUGH * review.bill, WORTH_IT * review.bill)
        if good := [limit for limit, low in lows.items() if low >= least]:
            return max(good)
    if type(present := review.setup.now(NAME)) is int and present > 0:
        return present
    return next((limit for limit in safe if limit >= lever.default), int(lever.default))


def _objection(review: Review, value: int) -> str:
    if value < EARLIEST_ADVISED:
        return f"`tune` never chooses a limit under {compact(EARLIEST_ADVISED)}."
    for use in review.uses(review.ledger.conversations):
        if (now := _reach(_answer(*use))) < _reach(_answer(*use, value)):
            return f"`tune` never chooses a limit later than now, which is {compact(now)}."
    return _lowered(review, value)


def _lowered(review: Review, value: int) -> str:
    """A percentage of the user's multiplies with our window."""
    for use in review.uses(review.ledger.conversations):
        if (then := _reach(_answer(*use, value))) < min(_reach(_answer(*use)), value * 0.95):
            return f"With your other settings, the agent would compact at {compact(then)}."
    return ""


def _no_room(review: Review, value: int) -> str:
    openings = (thread.requests[0].context for thread in review.evidence.threads if thread.requests)
    is_near = max(openings, default=0) + ROOM_TO_WORK > value  # Else no need of the longer ledger.
    return _crowded(review.all_conversations, value) if is_near else ""


def _crowded(conversations: Iterable[Conversation], value: int) -> str:
    if (start := max(map(_own_start, conversations), default=0)) + ROOM_TO_WORK <= value:
        return ""
    return (
        f"Some of your conversations begin at {compact(start)} tokens. With so little room, "
        "the agent compacts again and again, and may give up the task."
    )


def _own_start(conversation: Conversation) -> float:
    """A fork or a resumed conversation finds its context in the cache: that was another's."""
    first, *rest = conversation.requests
    own = [] if first.read >= 0.9 * first.context or not first.passes else [first.context]
    return min(
        [*own, *(request.context for request in rest if request.recorded.compaction)], default=0
    )


def _doubts(review: Review) -> dict[str, str]:
    """By model. A guess stands once the agent has been seen to compact there."""
    doubts, confirmed = {}, set()
    for each in review.ledger.conversations:
        if (limit := _answer(review.setup.at(each.folder), each.model)).doubt:
            doubts[each.model], guess = limit.doubt, limit.tokens or 0
            sizes = (
                it.previous
                for it in each.requests
                if it.recorded.compaction == Compaction.AUTOMATIC
            )
            if any(guess * NEAR_LIMIT < size < guess * 1.05 for size in sizes):
                confirmed.add(each.model)
    return {model: doubt for model, doubt in doubts.items() if model not in confirmed}


def _unsure(doubts: Iterable[str]) -> str:
    doubt = min(filter(None, doubts), default="")
    return f"Its effect is in doubt: {doubt}." if doubt else ""


@cache
def _answer(settings: Settings, model: str, *value: int | None) -> Limit:
    """As things are, or with that value of the lever."""
    return (settings.with_lever(NAME, *value) if value else settings).compaction(model)


def _limits(review: Review, conversations: list[Conversation], value: int | None) -> list[Limit]:
    return [_answer(review.setup.at(each.folder), each.model, value) for each in conversations]


def _reach(limit: Limit) -> float:
    """A conversation that passes its model's usual window was started with the larger one."""
    return max(limit.tokens or math.inf, limit.larger or 0)


def _set_to(review: Review, value: int, left_out: Container[str] = ()) -> Effect:
    def effect(conversation: Conversation, change: Variation) -> Variation:
        limit = _answer(review.setup.at(conversation.folder), conversation.model, value)
        is_left = conversation.model in left_out
        return (review.today[NAME] if is_left else _at(_reach(limit)))(conversation, change)

    return effect


@cache
def _at(tokens: float) -> Effect:
    return _limited(lambda _: tokens)


def _limited(limit_of: Callable[[Conversation], float]) -> Effect:
    def effect(conversation: Conversation, change: Variation) -> Variation:
        limit = limit_of(conversation)
        # A limit that is never reached changes nothing, which spares a replay.
        return replace(change, limit=limit) if conversation.peak > limit else change

    return effect
