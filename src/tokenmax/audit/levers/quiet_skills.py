"""quiet-skills: the descriptions of the user's own unused skills."""

from typing import Any

from tokenmax.audit.effects import shrink_prefix
from tokenmax.audit.evidence import Evidence, LeverPeriod
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import Proposal, Review
from tokenmax.audit.replay import Effect
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import plural

# What is left of a skill's entry when it is listed by name alone, beside that name.
NAME_ONLY_BYTES = 3


def propose(review: Review, lever: Lever, asked: Any) -> Proposal:
    value = review.value(lever, asked)
    if not any("skills" in each.thread.offered for each in review.main):
        return Proposal(value, None, "These transcripts do not list the skills on offer.")
    quiet = _quiet(review.evidence, value)

    def size(conversation: Conversation) -> int:
        now = conversation.thread.offered.get("skills", {})
        return sum(max(now[name] - len(name) - NAME_ONLY_BYTES, 0) for name in now.keys() & quiet)

    finding = f"{plural(len(quiet), 'skill')} of yours on offer and never used."
    return Proposal(value, shrink_prefix(review.facts, size), finding)


def without(period: LeverPeriod) -> Effect | str:
    before: dict[str, int] = {}
    for thread in period.evidence.threads:
        if thread.requests and thread.requests[0].time < period.lever.since:
            before |= thread.offered.get("skills", {})
    if not before:
        return "No earlier transcript shows the skills' descriptions."
    quiet = _quiet(period.evidence, period.lever.value)

    def size(conversation: Conversation) -> int:
        now = conversation.thread.offered.get("skills", {})
        return -sum(max(before.get(name, 0) - now[name], 0) for name in now.keys() & quiet)

    return shrink_prefix(period.evidence.facts, size)


def _quiet(evidence: Evidence, value: Any) -> set[str]:
    """Those named, else the user's unused ones: no plugin's, with a colon, and no built-in."""
    if value is not True:
        return set(value)
    features = (it for lever in evidence.setup.levers.values() for it in lever.features.values())
    built_in = {name for feature in features for name in feature.skills}
    offered = {name for thread in evidence.threads for name in thread.offered.get("skills", ())}
    return {name for name in offered - built_in - evidence.used["skills"] if ":" not in name}
