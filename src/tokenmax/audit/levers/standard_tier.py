"""standard-tier: the surcharge for faster answers."""

from collections.abc import Callable

from msgspec.structs import replace

from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import Proposal, Review
from tokenmax.audit.replay import Effect, Variation
from tokenmax.audit.tariffs import Tariff, Tariffs
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import plural


def propose(review: Review, lever: Lever, asked: bool | None) -> Proposal:
    tariffs = review.evidence.tariffs
    dearer = set(filter(tariffs.is_surcharged, set(review.ledger.tariffs)))
    number = sum(tariff in dearer for tariff in review.ledger.tariffs)
    effect = _on_tier(tariffs, lambda tariff: "" if tariff in dearer else tariff.tier)
    return Proposal(True, effect, f"{plural(number, 'request')} went through a dearer tier.")


def without(period: LeverPeriod) -> Effect | str:
    earlier = period.earlier
    models = map(earlier.names.__getitem__, earlier.model)
    if not (last := dict(zip(models, earlier.tier, strict=True))):
        return "No earlier transcript shows which tier you would be on."
    return _on_tier(period.evidence.tariffs, lambda each: each.tier or last.get(each.model, ""))


def _on_tier(tariffs: Tariffs, tier_for: Callable[[Tariff], str]) -> Effect:
    def other(tariff: Tariff) -> Tariff:
        return tariffs.at(tariff.model, tier_for(tariff), tariff.time)

    def effect(conversation: Conversation, change: Variation) -> Variation:
        if all(other(tariff) is tariff for tariff in conversation.tariffs):
            return change
        return replace(change, tariffs=(*change.tariffs, other))

    return effect
