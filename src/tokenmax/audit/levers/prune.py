"""prune: stubs in place of old tool output and thinking, once the cache has expired anyway."""

import math

from msgspec.structs import replace

from tokenmax.audit.effects import mod_off, runs_mod
from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.pauses import cold_returns
from tokenmax.audit.proposals import Policy, Proposal, Review
from tokenmax.audit.replay import Effect, Variation
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import plural

NAME = "prune"

is_joint = is_recorded = True


def today(review: Review) -> Effect:
    is_on = review.setup.now(NAME) is True and not mod_off(review, review.setup.levers[NAME])
    return _set_to(review, is_on=is_on)


def propose(review: Review, lever: Lever, asked: bool | None) -> Proposal:
    if why := mod_off(review, lever):
        return Proposal(True, None, why)
    attended = (it for it in review.main if runs_mod(it, review.setup.at(it.folder), NAME))
    cold = sum(bool(it.requests[at].passes) for it in attended for at in cold_returns(it, 0, None))
    finding = f"You came back to an expired cache {plural(cold, 'time')}."
    effect = _set_to(review, is_on=True)
    policy = Policy.IF_WORTH_IT
    if review.setup.mode != "aggressive":
        policy, finding = Policy.OFFER, f"{finding} `tune` sets it only in aggressive mode."
    return Proposal(True, effect, finding, policy, review.gain({NAME: effect}))


def without(period: LeverPeriod) -> Effect:
    """The longer contexts would have met the agent's limit."""

    def effect(conversation: Conversation, change: Variation) -> Variation:
        if (undone := _undo(conversation, change)) is change:
            return change
        limit = period.settings(conversation).compaction(conversation.model).tokens or math.inf
        return replace(undone, limit=max(limit, conversation.peak))

    return effect


def _undo(conversation: Conversation, change: Variation) -> Variation:
    was_pruned = any(conversation.requests[at].recorded.is_pruned for at in conversation.pauses)
    return replace(change, undoes_prunes=True) if was_pruned else change


def _set_to(review: Review, *, is_on: bool) -> Effect:
    setup = review.setup

    def effect(conversation: Conversation, change: Variation) -> Variation:
        if not conversation.pauses:
            return change
        is_due, has_had_them = setup.meets(conversation, NAME, is_on)
        if not (is_due and runs_mod(conversation, setup.at(conversation.folder), NAME)):
            return _undo(conversation, change)
        return change if has_had_them else replace(change, prunes=True)

    return effect
