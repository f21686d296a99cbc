"""output-cap: the middle of long tool results."""

from msgspec.structs import replace

from tokenmax.audit.evidence import Period
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import Proposal, Review
from tokenmax.audit.replay import Change
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import plural


def propose(review: Review, lever: Lever, asked: int | None) -> Proposal:
    cap = review.value(lever, asked)

    def effect(conversation: Conversation, change: Change) -> Change:
        return replace(change, cap=cap) if conversation.longest_result > cap else change

    long = (each for each in review.ledger.conversations if each.longest_result > cap)
    steps = (turn.step for each in long for turn in each.turns if turn.passes)
    number = sum(size > cap for step in steps for size in step.long_results)
    return Proposal(cap, effect, f"It would have cut {plural(number, 'result')}.")


def without(period: Period) -> str:
    return "The transcripts do not hold what was cut."
