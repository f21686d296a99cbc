"""Prices each lever's proposal, and says whether `tune` should set it."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from tokenmax.audit.proposals import WORTH_IT, Policy, Proposal, Proposer
from tokenmax.audit.replay import Saving
from tokenmax.report.formats import percent
from tokenmax.report.stats import Label

NOTHING = Saving(0, 0, 0)


class Verdict(StrEnum):
    RECOMMENDED = "recommended"
    OFFERED = "your choice"
    NOT_WORTH_IT = "not worth changing"
    SET = "already set"
    OVERRIDDEN = "set, but overridden"


class Offer(NamedTuple):
    """The sums are None where the lever cannot be replayed, and `reason` then says why."""

    value: Any
    verdict: Verdict
    reason: str
    saving_usd: float | None = None  # Against the history as it ran, as are the next two.
    low_usd: float | None = None
    high_usd: float | None = None
    beyond_default_usd: float | None = None  # Against what the agent would do now.
    beyond_default_low_usd: float | None = None
    beyond_default_high_usd: float | None = None
    label: Label = Label.INFERRED

    @property
    def recommended(self) -> bool:
        return self.verdict == Verdict.RECOMMENDED


def offers(proposer: Proposer, chosen: Mapping[str, Any]) -> tuple[dict[str, Offer], Offer]:
    """Each lever, and the recommended ones together. `chosen` has the values asked about."""
    proposals = proposer.proposals(chosen)
    levers = {name: _judged(proposer, name, proposal) for name, proposal in proposals.items()}
    names = [name for name, offer in levers.items() if offer.recommended]
    together = Offer(names, Verdict.RECOMMENDED if names else Verdict.NOT_WORTH_IT, "")
    if proposer.can_replay:
        together = _with_sums(together, *_savings(proposer, [proposals[name] for name in names]))
    return levers, together


def _judged(proposer: Proposer, name: str, proposal: Proposal) -> Offer:
    settings = proposer.settings
    if settings.now(name) == proposal.value or (
        name in settings.ours and proposal.policy == Policy.ALWAYS
    ):
        offer = Offer(proposal.value, Verdict.SET, proposal.finding)
    else:
        offer = Offer(proposal.value, *_verdict(proposal, proposer.bill))
    if offer.recommended and name in settings.own:
        reason = f"{offer.reason} You have a setting of your own, which only `tune --set` replaces."
        offer = offer._replace(verdict=Verdict.OFFERED, reason=reason)
    if source := settings.outranked.get(name):
        reason = f"It is set, but {source} overrides it."
        offer = offer._replace(verdict=Verdict.OVERRIDDEN, reason=reason)
    if not proposal.effect:
        return offer
    saving, beyond = _savings(proposer, [proposal])
    if offer.verdict == Verdict.OFFERED and beyond.high <= 0:
        offer = offer._replace(verdict=Verdict.NOT_WORTH_IT)
    return _with_sums(offer, saving, NOTHING if offer.verdict == Verdict.SET else beyond)


def _verdict(proposal: Proposal, bill: float) -> tuple[Verdict, str]:
    gain, finding = proposal.gain, proposal.finding
    if proposal.policy == Policy.ALWAYS:
        return Verdict.RECOMMENDED, finding
    if proposal.policy == Policy.NEEDLESS:
        return Verdict.SET, finding
    if proposal.policy == Policy.OFFER or gain is None:
        return Verdict.OFFERED, finding
    if gain.low >= WORTH_IT * bill:
        low = percent(gain.low / bill, 0)
        return Verdict.RECOMMENDED, f"{finding} Even the low figure saves {low} of the bill."
    why = f": the low figure is under {percent(WORTH_IT, 0)} of the bill" * (gain.middle > 0)
    return Verdict.NOT_WORTH_IT, f"Not worth changing{why}. {finding}"


def _savings(proposer: Proposer, proposals: Sequence[Proposal]) -> tuple[Saving, Saving]:
    own = [proposal.effect for proposal in proposals if proposal.effect]
    base = [proposer.now, *(proposal.present for proposal in proposals if proposal.present)]
    replays = proposer.replays
    return replays.saving(own), replays.saving([proposer.now, *own], against=base)


def _with_sums(offer: Offer, saving: Saving, beyond: Saving) -> Offer:
    sums = (saving.middle, saving.low, saving.high, beyond.middle, beyond.low, beyond.high)
    return Offer(offer.value, offer.verdict, offer.reason, *sums)
