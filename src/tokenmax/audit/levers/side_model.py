"""side-model: the model that subagents run on."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from tokenmax.audit.evidence import Period
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import Proposal, Review
from tokenmax.audit.replay import Change, Effect
from tokenmax.audit.tariffs import Tariff, Tariffs
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import dollars


def propose(review: Review, lever: Lever, asked: str | None) -> Proposal:
    value, tariffs, main = review.value(lever, asked), review.evidence.tariffs, review.main
    model = review.facts.side_models.get(value, value)
    if not tariffs.at(model, "", math.inf).ladder:
        return Proposal(value, None, f"There is no price for {model}.")
    if main == review.ledger.conversations and any(each.thread.delegations for each in main):
        return Proposal(value, None, "Your subagents' transcripts are gone.")
    finding = f"Subagents and side requests cost {dollars(review.causes.dollars['subagents'])}."
    return Proposal(value, _delegate(tariffs, lambda _: model, to_cheaper=True), finding)


def without(period: Period) -> Effect:
    main = (each for each in period.ledger.conversations if not each.thread.is_subagent)
    parents = {each.session: each.model for each in main}
    tariffs = period.evidence.tariffs
    return _delegate(tariffs, lambda each: parents.get(each.session), to_cheaper=False)


def _delegate(
    tariffs: Tariffs, model_for: Callable[[Conversation], str | None], *, to_cheaper: bool
) -> Effect:
    """Moves subagents to the model that `model_for` gives, where that is cheaper, or dearer."""

    def effect(conversation: Conversation, change: Change) -> Change:
        if not conversation.thread.is_subagent or not (model := model_for(conversation)):
            return change
        time = conversation.turns[-1].step.time
        old, new = (
            tariffs.at(name, "", time).rates(0)[0].output for name in (conversation.model, model)
        )
        if not old or not new or new == old or (new < old) != to_cheaper:
            return change

        def other(tariff: Tariff) -> Tariff:
            return tariffs.at(model, "", time)

        return replace(change, tariffs=(*change.tariffs, other), side_work=1 if to_cheaper else -1)

    return effect
