"""short-prompt: the long system prompt of older models."""

from tokenmax.audit.effects import shrink_prefix
from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.proposals import Proposal, Review
from tokenmax.audit.replay import Effect
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import plural


def propose(review: Review, lever: Lever, asked: bool | None) -> Proposal:
    size, since = review.facts.long_prompt_bytes, review.setup.since(lever.name)
    older = sum(bool(size(each.model)) for each in review.main)
    finding = f"{plural(older, 'conversation')} had the long prompt."
    finding += f" {lever.warning}" * bool(older)
    effect = shrink_prefix(review.facts, lambda each: size(each.model), since)
    return Proposal(True, effect, finding)


def without(period: LeverPeriod) -> Effect:
    facts = period.evidence.facts
    return shrink_prefix(facts, lambda each: -facts.long_prompt_bytes(each.model))
