"""output-cap: the middle of long tool results."""

import math

from msgspec.structs import replace

from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import Proposal, Review
from tokenmax.audit.replay import Effect, Variation
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import plural


def today(review: Review) -> Effect:
    cap = review.setup.now("output-cap")
    return _capped(cap if type(cap) is int else math.inf, review.setup.since("output-cap"))


def propose(review: Review, lever: Lever, asked: int | None) -> Proposal:
    cap = review.value(lever, asked)
    long = (each for each in review.ledger.conversations if each.longest_result > cap)
    requests = (request.recorded for each in long for request in each.requests if request.passes)
    number = sum(size > cap for recorded in requests for size in recorded.long_results)
    return Proposal(cap, _capped(cap), f"It would have cut {plural(number, 'result')}.")


def without(period: LeverPeriod) -> str:
    return "The transcripts do not hold what was cut."


def _capped(cap: float, until: float = math.inf) -> Effect:
    def effect(conversation: Conversation, change: Variation) -> Variation:
        is_cut = conversation.longest_result > cap and conversation.start < until
        return replace(change, cap=cap) if is_cut else change

    return effect
