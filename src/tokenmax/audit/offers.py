"""Prices each lever's proposal, and says whether `tune` should set it."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from tokenmax.audit.levers import replay_of
from tokenmax.audit.proposals import WORTH_IT, Policy, Proposal, Review
from tokenmax.audit.replay import NOTHING, Saving
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import percent


class Verdict(StrEnum):
    RECOMMENDED = "recommended"
    OFFERED = "your choice"
    NOT_WORTH_IT = "not worth changing"
    SET = "already set"
    OVERRIDDEN = "set, but overridden"


class Offer(NamedTuple):
    """The savings are None where the lever cannot be replayed, and `reason` then says why."""

    value: Any
    verdict: Verdict
    reason: str
    saving: Saving | None = None  # Against the history as it ran.
    beyond: Saving | None = None  # Against what the agent would do now.

    @property
    def recommended(self) -> bool:
        return self.verdict == Verdict.RECOMMENDED

    @property
    def adds(self) -> float:
        return (self.beyond or NOTHING).middle

    @property
    def beyond_default_usd(self) -> float | None:
        return self.beyond.middle if self.beyond else None

    @property
    def beyond_default_low_usd(self) -> float | None:
        return self.beyond.low if self.beyond else None

    @property
    def beyond_default_high_usd(self) -> float | None:
        return self.beyond.high if self.beyond else None


def offers(review: Review, asked: Mapping[str, Any]) -> tuple[dict[str, Offer], Offer]:
    """Each lever, and the recommended ones together. `asked` has the values asked about."""
    levers, found, recommended = review.evidence.levers, {}, {}
    review.today = {name: it(review) for name in levers if (it := replay_of(name).today)}
    for name, lever in levers.items():
        propose = replay_of(name).propose if review.can_replay else _without_replay
        proposal = propose(review, lever, asked.get(name))
        found[name] = _judged(review, name, proposal)
        if found[name].recommended:
            recommended[name] = proposal
            if proposal.effect and proposal.policy == Policy.IF_WORTH_IT:
                review.chosen[name] = proposal.effect
    verdict = Verdict.RECOMMENDED if recommended else Verdict.NOT_WORTH_IT
    savings = _savings(review, recommended) if review.can_replay else (None, None)
    return found, Offer(list(recommended), verdict, "", *savings)


def _without_replay(review: Review, lever: Lever, asked: Any) -> Proposal:
    why = "there is no history to go by"
    if review.evidence.threads:
        why = "no request falls in these dates, and --since goes further back"
    if review.ledger.requests:
        why = "no transcript remains of these requests" if review.bill else "no model has a price"
    blind = replay_of(lever.name).propose_blind(review, lever, asked)
    kind = "A general default" if blind.policy == Policy.ALWAYS else "No figure"
    return Proposal(blind.value, None, f"{kind}: {why}.", blind.policy)


def _judged(review: Review, name: str, proposal: Proposal) -> Offer:
    settings = review.settings
    verdict, reason = _verdict(review, proposal)
    if settings.now(name) == proposal.value or (
        name in settings.ours and proposal.policy == Policy.ALWAYS
    ):
        verdict, reason = Verdict.SET, proposal.finding
    if verdict == Verdict.RECOMMENDED and name in settings.own:
        verdict = Verdict.OFFERED
        reason += " You have a setting of your own, which only `tune --set` replaces."
    main = review.evidence.levers[name].main
    if main and verdict != Verdict.SET and main.id in settings.left_out:
        return Offer(proposal.value, Verdict.NOT_WORTH_IT, settings.left_out[main.id])
    if source := settings.outranked.get(name):
        verdict, reason = Verdict.OVERRIDDEN, f"It is set, but {source} overrides it."
    if not proposal.effect:
        return Offer(proposal.value, verdict, reason)
    saving, beyond = _savings(review, {name: proposal})
    if verdict == Verdict.OFFERED and beyond.high <= 0:
        verdict = Verdict.NOT_WORTH_IT
    beyond = NOTHING if verdict == Verdict.SET else beyond
    return Offer(proposal.value, verdict, reason, saving, beyond)


def _verdict(review: Review, proposal: Proposal) -> tuple[Verdict, str]:
    gain, finding = proposal.gain, proposal.finding
    if proposal.policy == Policy.ALWAYS:
        return Verdict.RECOMMENDED, finding
    if proposal.policy == Policy.NEEDLESS:
        return Verdict.SET, finding
    if proposal.policy == Policy.OFFER or gain is None:
        return Verdict.OFFERED, finding
    if review.is_worth_it(gain):
        low = percent(gain.low / review.bill, 0)
        return Verdict.RECOMMENDED, f"{finding} Even the low figure saves {low} of the bill."
    why = f": the low figure is under {percent(WORTH_IT, 0)} of the bill" * (gain.middle > 0)
    return Verdict.NOT_WORTH_IT, f"Not worth changing{why}. {finding}"


def _savings(review: Review, proposals: Mapping[str, Proposal]) -> tuple[Saving, Saving]:
    effects = {name: each.effect for name, each in proposals.items() if each.effect}
    base = review.today | {name: each.present for name, each in proposals.items() if each.present}
    return review.replays.gain(effects, {}), review.replays.gain(effects, base)
