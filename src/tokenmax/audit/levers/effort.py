"""effort: how much the model thinks."""

from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.proposals import Proposal, Review
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import percent


def propose(review: Review, lever: Lever, asked: str | None) -> Proposal:
    share = percent(review.causes.thinking / review.bill, 0)
    finding = f"Thinking is {share} of the bill. No replay can price other answers."
    return Proposal(review.value(lever, asked), None, finding)


def without(period: LeverPeriod) -> str:
    return "It changes the answers, which no replay can price."
