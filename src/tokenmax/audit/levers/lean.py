"""lean: built-in tools and skill texts that the user does not use."""

from collections.abc import Iterable
from typing import Any

from tokenmax.audit.effects import shrink_prefix
from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import Policy, Proposal, Review
from tokenmax.audit.replay import Effect
from tokenmax.recipes.levers import Feature, Lever, kept
from tokenmax.report.formats import compact


def propose(review: Review, lever: Lever, asked: Any) -> Proposal:
    used, setup = review.evidence.used, review.setup
    keep = [
        name
        for name, feature in lever.features.items()
        if name in setup.configured
        or name in kept(review.value(lever, asked))
        or used["tools"].intersection(feature.tools)
        or used["skills"].intersection(feature.skills)
    ]
    value = setup.ours.get(lever.name) or ({"keep": sorted(keep)} if keep else True)
    if not (features := lever.dropped(value)):
        return Proposal(value, None, "You use all that it would drop.")
    gone = () if lever.name in setup.ours else setup.switched_off
    if not (dropped := [it for name, it in features.items() if name not in gone]):
        return Proposal(value, None, "Your own settings drop all that.", Policy.NEEDLESS)
    dropped = [it for it in dropped if it.sets[0].id not in setup.left_out]
    tokens = sum(feature.bytes for feature in dropped) / review.facts.bytes_per_token
    finding = f"Takes about {compact(round(tokens, -2))} tokens off every request."
    if keep:
        finding += f" Keeps what you use: {', '.join(keep)}."
    since = setup.since(lever.name)
    effect = shrink_prefix(review.facts, lambda each: _offered_bytes(dropped, each), since)
    return Proposal(value, effect, finding, Policy.ALWAYS)


propose_blind = propose


def without(period: LeverPeriod) -> Effect:
    dropped = period.evidence.setup.levers[period.lever.name].dropped(period.lever.value).values()

    def withheld(conversation: Conversation) -> int:
        """Leaves out a feature whose tools, the transcript shows, were sent all the same."""
        tools = conversation.thread.offered.get("tools", {})
        return sum(each.bytes for each in dropped if tools.keys().isdisjoint(each.tools))

    return shrink_prefix(period.evidence.facts, lambda each: -withheld(each))


def _offered_bytes(features: Iterable[Feature], conversation: Conversation) -> int:
    """Leaves out a feature whose tools, the transcript shows, were not sent anyway."""
    thread = conversation.thread
    tools = thread.offered.get("tools", {})
    return sum(
        feature.bytes
        for feature in features
        if not (thread.lists_tools and feature.tools) or tools.keys() & feature.tools
    )
