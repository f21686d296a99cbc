"""side-model: the model that subagents run on."""

import math
from collections import Counter
from collections.abc import Callable
from operator import mul

from msgspec.structs import astuple, replace

from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import Proposal, Review
from tokenmax.audit.replay import Effect, Variation
from tokenmax.audit.tariffs import Tariff
from tokenmax.history.pricing.rates import Rates
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import dollars


def today(review: Review) -> Effect:
    value = review.setup.now("side-model")
    return _on_model(review, value if isinstance(value, str) else "")


def propose(review: Review, lever: Lever, asked: str | None) -> Proposal:
    value, main = review.value(lever, asked), review.main
    model = review.setup.everywhere.resolved(value)
    if not model:
        return Proposal(value, None, f"Your main provider has no {value}: name PROVIDER/MODEL.")
    if not review.evidence.tariffs.at(model, "", math.inf).ladder:
        return Proposal(value, None, f"There is no price for {model}.")
    if main == review.ledger.conversations and any(each.thread.delegations for each in main):
        return Proposal(value, None, "Your subagents' transcripts are gone.")
    finding = f"Subagents and side requests cost {dollars(review.causes.dollars['subagents'])}."
    return Proposal(value, _on_model(review, value), finding)


def without(period: LeverPeriod) -> Effect:
    """Subagents go back to the mix of models that they had before, or to their parent's."""
    evidence, parents = period.evidence, _parents(period.ledger.conversations)
    earlier = evidence.ledger_of(period.earlier).conversations
    inherited, mix = _parents(earlier), Counter[str]()  # "" stands for the parent's model.
    for each in (each for each in earlier if each.thread.is_subagent):
        name = "" if each.model == inherited.get(each.session) else each.model
        mix[name] += round(sum(request.context for request in each.requests))

    def blend(conversation: Conversation) -> Tariff:
        parent, time = parents.get(conversation.session, conversation.model), conversation.start
        shares = {name: tokens / mix.total() for name, tokens in (+mix).items()} or {"": 1}
        tariffs = [evidence.tariffs.at(name or parent, "", time) for name in shares]
        prices = zip(*(astuple(it.base)[:5] for it in tariffs), strict=True)
        rates = Rates(*(sum(map(mul, each, shares.values())) for each in prices))
        return Tariff(parent, "", time, (rates,))

    return _delegate(blend)


def _parents(conversations: list[Conversation]) -> dict[str, str]:
    return {each.session: each.model for each in conversations if not each.thread.is_subagent}


def _on_model(review: Review, value: str) -> Effect:
    if not (model := review.setup.everywhere.resolved(value)):
        return lambda conversation, change: change
    tariffs = review.evidence.tariffs
    return _delegate(lambda each: tariffs.at(model, "", each.requests[-1].recorded.time))


def _delegate(tariff_for: Callable[[Conversation], Tariff]) -> Effect:
    """The lever overrules a subagent's own model, so one that was cheaper gets dearer."""

    def effect(conversation: Conversation, change: Variation) -> Variation:
        if not conversation.thread.is_subagent:
            return change
        tariff = tariff_for(conversation)
        old = max(each.base.output for each in conversation.tariffs)
        if not old or not (new := tariff.base.output) or new == old:
            return change
        moved = (*change.tariffs, lambda _: tariff)
        return replace(change, tariffs=moved, side_work=1 if new < old else -1)

    return effect
