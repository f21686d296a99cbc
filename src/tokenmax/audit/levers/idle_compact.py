"""idle-compact: the smallest context that the agent compacts just before an hour's cache ends."""

import math
from functools import cache

from msgspec.structs import replace

from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import Policy, Proposal, Review
from tokenmax.audit.replay import Effect, Variation
from tokenmax.audit.reshape import IDLE_SECONDS
from tokenmax.recipes.levers import Lever
from tokenmax.recipes.settings import Settings
from tokenmax.report.formats import compact, plural

NAME = "idle-compact"

is_joint = True


def today(review: Review) -> Effect:
    at = review.setup.at
    return lambda each, change: _idle(each, change, _least(at(each.folder)))


def propose(review: Review, lever: Lever, asked: int | None) -> Proposal:
    value = review.value(lever, asked)

    def effect(conversation: Conversation, change: Variation) -> Variation:
        settings = review.setup.at(conversation.folder)
        least, now = _least(settings, value), _least(settings)
        return _idle(conversation, change, least, charged_below=now if least < now else 0)

    requests = (request for each in review.main for request in each.requests if request.passes)
    pauses = sum(request.pause > IDLE_SECONDS and request.previous >= value for request in requests)
    finding = f"{plural(pauses, 'long pause')} came at {compact(value)} tokens or more."
    if lever.comes_with not in review.chosen | review.setup.ours:
        return Proposal(value, effect, f"{finding} `tune` sets it only with {lever.comes_with}.")
    return Proposal(value, effect, finding, Policy.IF_IT_GAINS, review.gain({NAME: effect}))


def as_it_is(period: LeverPeriod) -> Effect:
    return lambda each, change: _idle(each, change, _least(period.settings(each)))


def without(period: LeverPeriod) -> str:
    return "The transcripts do not tell its compactions from the agent's other ones."


@cache
def _least(settings: Settings, *value: int) -> float:
    """As things are, or with that value of the lever."""
    idle = (settings.with_lever(NAME, *value) if value else settings).idle_compaction()
    return idle.least_tokens if idle and idle.is_on else math.inf


def _idle(
    each: Conversation, change: Variation, least: float, charged_below: float = 0
) -> Variation:
    """Only a conversation that a person attends lies idle."""
    is_in_reach = each.peak >= least or change.undo_from < math.inf
    if each.thread.is_subagent or each.thread.is_headless or not is_in_reach:
        return change
    return replace(change, idle_from=least, last_idle_below=charged_below)
