"""Prices each lever's proposal, and says whether `tune` should set it."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from tokenmax.audit.levers import replay_of
from tokenmax.audit.proposals import WORTH_IT, Policy, Proposal, Review
from tokenmax.audit.savings import NOTHING, Saving
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import percent

MOST_ROUNDS = 4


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
    doubt: str = ""  # The part of the reason that keeps `tune` from setting it.
    on_top: float | None = None  # What one of the user's choice adds to the recommended ones.

    @property
    def recommended(self) -> bool:
        return self.verdict == Verdict.RECOMMENDED

    @property
    def adds(self) -> float:
        return (self.beyond or NOTHING).middle


class Selection(NamedTuple):
    offers: dict[str, Offer]
    together: Offer

    @property
    def low(self) -> float:
        return (self.together.beyond or NOTHING).low


def offers(review: Review, asked: Mapping[str, Any]) -> Selection:
    """Each lever, and the recommended ones together. `asked` has the values asked about."""
    levers = review.setup.levers
    review.today = {name: it(review) for name in levers if (it := replay_of(name).today)}
    joint = [name for name in levers if replay_of(name).is_joint and review.can_replay]
    best = _select(review, asked, [*levers], joint)
    # One that was crowded out may do better than those that came first.
    for name in joint:
        offer = best.offers[name]
        if offer.verdict == Verdict.NOT_WORTH_IT and review.is_worth_it(offer.beyond or NOTHING):
            other = _select(review, asked, [name, *(it for it in levers if it != name)], joint)
            best = max(best, other, key=lambda each: round(each.low, 6))
    return best


def _select(
    review: Review, asked: Mapping[str, Any], order: Sequence[str], joint: Sequence[str]
) -> Selection:
    """In the end each `joint` lever pays beside the others, and none that is left out would."""
    levers, review.chosen = review.setup.levers, {}
    found: dict[str, Offer] = {}
    proposals: dict[str, Proposal] = {}
    weighed_beside: dict[str, dict[str, Any]] = {}
    for name in (*order, *[*joint] * (MOST_ROUNDS - 1)):
        others = {it: found[it].value for it in joint if it != name and it in review.chosen}
        if weighed_beside.get(name) == others:
            continue
        weighed_beside[name] = others
        review.chosen.pop(name, None)
        propose = replay_of(name).propose if review.can_replay else _without_replay
        proposal = proposals[name] = propose(review, levers[name], asked.get(name))
        found[name] = _judged(review, levers[name], proposal)
        if found[name].recommended and proposal.effect and proposal.gain:
            review.chosen[name] = proposal.effect
            review.chosen.pop(proposal.displaces, None)
    recommended = {name: proposals[name] for name in levers if found[name].recommended}
    verdict = Verdict.RECOMMENDED if recommended else Verdict.NOT_WORTH_IT
    savings = _savings(review, recommended) if review.can_replay else (None, None)
    together = Offer(list(recommended), verdict, "", *savings)
    return Selection({name: found[name] for name in levers}, together)


def _without_replay(review: Review, lever: Lever, asked: Any) -> Proposal:
    why = "there is no history to go by"
    if review.evidence.threads:
        why = "no request falls in these dates, and --since goes further back"
    if review.ledger.requests:
        why = "no transcript remains of these requests" if review.bill else "no model has a price"
    blind = replay_of(lever.name).propose_blind(review, lever, asked)
    kind = "A general default" if blind.policy == Policy.ALWAYS and not blind.doubt else "No figure"
    return blind._replace(effect=None, finding=f"{kind}: {why}.")


def _judged(review: Review, lever: Lever, proposal: Proposal) -> Offer:
    setup, name, value = review.setup, lever.name, proposal.value
    saving, beyond = _savings(review, {name: proposal}) if proposal.effect else (None, None)
    if why := setup.overridden.get(name):
        reason = f"It is set, but {why}"
        return Offer(value, Verdict.OVERRIDDEN, reason, saving, beyond and NOTHING)
    is_kept = name in setup.ours and proposal.policy == Policy.ALWAYS
    if setup.now(name) == value or is_kept or proposal.policy == Policy.NEEDLESS:
        return Offer(value, Verdict.SET, proposal.finding, saving, beyond and NOTHING)
    if lever.main and lever.main.id in setup.left_out and setup.release:
        return Offer(value, Verdict.NOT_WORTH_IT, setup.left_out[lever.main.id])
    if not proposal.effect and setup.everywhere.stopped(name):
        return Offer(value, Verdict.NOT_WORTH_IT, proposal.finding)
    verdict, reason = _verdict(review, proposal, beyond or NOTHING)
    doubt = proposal.doubt
    key = lever.sets[0] if len(lever.sets) == 1 else lever.main
    if verdict == Verdict.RECOMMENDED and key and key.since and not setup.release:
        doubt = doubt or f"Your release is not known, and this needs {key.since} or later."
    if verdict == Verdict.RECOMMENDED and name in setup.own:
        verdict = Verdict.OFFERED
        reason += " You have a setting of your own, which only `tune --set` replaces."
    if verdict == Verdict.RECOMMENDED and doubt:
        verdict = Verdict.OFFERED
    if verdict == Verdict.OFFERED and beyond and beyond.high <= 0 and not proposal.doubt:
        verdict = Verdict.NOT_WORTH_IT
    reason = f"{reason} {doubt}".strip()
    if verdict != Verdict.OFFERED:
        return Offer(value, verdict, reason, saving, beyond)
    on_top = proposal.gain.middle if proposal.gain else None
    return Offer(value, verdict, reason, saving, beyond, doubt, on_top)


def _verdict(review: Review, proposal: Proposal, alone: Saving) -> tuple[Verdict, str]:
    """A lever must pay beside the others that are chosen, and must not lose `alone`."""
    gain, finding = proposal.gain, proposal.finding
    if proposal.policy == Policy.ALWAYS:
        return Verdict.RECOMMENDED, finding
    if proposal.policy == Policy.OFFER or gain is None:
        return Verdict.OFFERED, finding
    least = WORTH_IT if proposal.policy == Policy.IF_WORTH_IT else 0
    if gain.low > least * review.bill and alone.low >= 0:
        low = percent(gain.low / review.bill, 0 if least else 1)
        return Verdict.RECOMMENDED, f"{finding} Even the low figure saves {low} of the bill."
    why = f"under {percent(least, 0)} of the bill" if least else "nothing"
    if alone.low > least * review.bill:
        why = f": beside the recommended levers, its low figure adds {why}"
    else:
        why = f": the low figure saves {why}" * (gain.middle > 0)
    return Verdict.NOT_WORTH_IT, f"Not worth changing{why}. {finding}"


def _savings(review: Review, proposals: Mapping[str, Proposal]) -> tuple[Saving, Saving]:
    effects = {name: each.effect for name, each in proposals.items() if each.effect}
    return review.replays.gain(effects, {}), review.replays.gain(effects, review.today)
