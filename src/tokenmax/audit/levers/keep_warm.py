"""keep-warm: pings that reread the cache just before it expires in a pause."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tokenmax.audit.effects import mod_off, runs_mod, without_pings
from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.ledger import FIVE_MINUTES, Conversation
from tokenmax.audit.levers import cache_ttl
from tokenmax.audit.pauses import Pings, PingTally, pauses
from tokenmax.audit.proposals import WORTH_IT, Policy, Proposal, Review
from tokenmax.audit.replay import Effect, Variation
from tokenmax.history.events import Wait
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import plural

NAME = "keep-warm"
CHOICES = (1, 2, 3, 4, 5, 6, 8, 10, 12)
# Of the bill. Fewer requests on the user's account win, unless more save this much more.
CLOSE_ENOUGH = 0.0025
# The share of the context that a request must read, for its pause to have ended in a hit.
HIT = 0.5
ENOUGH_SILENT_PAUSES = 3
NO_PAUSE = (
    "Pings would have outlasted no pause. They are sent only in a terminal that you attend, "
    "on a recent model, for a large context, and while they cost less than the rewrite."
)
ON_THE_HOUR = (
    "An hour's cache usually means a subscription, and how that meters pings is not known, "
    "so `tune` leaves it to you."
)

is_joint = is_recorded = True


def today(review: Review) -> Effect:
    return _set_to(review, _present(review))


def propose(review: Review, lever: Lever, asked: int | None) -> Proposal:
    if not review.facts.pinging:
        return Proposal(review.value(lever, asked), None, "It cannot be replayed.")
    if why := mod_off(review, lever):
        return Proposal(review.value(lever, asked), None, why)
    needs = list(_needs(review))
    value = asked or _best(review, lever, needs)
    effect, hour = _set_to(review, value), cache_ttl.NAME
    reached = sum(need <= value for need in needs)
    finding = f"Up to {plural(value, 'ping')} would have outlasted {plural(reached, 'pause')}."
    if not needs:
        finding = NO_PAUSE
    if (lifetime := cache_ttl.present_lifetime(review)) != FIVE_MINUTES:
        why = ON_THE_HOUR if lifetime else "Your history does not show how long your cache lasts."
        return Proposal(value, effect, f"{finding} {why}")
    gain, doubt = review.gain({NAME: effect}, leaving=hour), ""
    if hour in review.chosen and gain.low <= _of_the_hour(review):
        gain = review.gain({NAME: effect})
        doubt = "An hour's cache saves you more." * review.is_worth_it(gain)
    elif review.is_worth_it(gain):
        doubt = _doubt(review) or review.doubt_of_habit({NAME: effect}, leaving=hour)
    return Proposal(value, effect, finding, Policy.IF_WORTH_IT, gain, doubt, displaces=hour)


def without(period: LeverPeriod) -> Effect | str:
    if (rules := period.evidence.facts.pinging) and not rules.is_recorded:
        return "The agent keeps no record of its pings, so no replay can price them."
    return without_pings


def disobeyed(period: LeverPeriod) -> str:
    rules, value = period.evidence.facts.pinging, period.lever.value
    if not (rules and rules.is_recorded) or any(each.pings for each in period.conversations):
        return ""
    due = sum(
        pause.wait == Wait.PROMPT
        and 2 * pause.lifetime < pause.seconds < math.inf
        and pause.sent(Pings(value, rules), pause.last.context) > 0
        for each in period.conversations
        if each.start >= period.lever.since and runs_mod(each, period.settings(each), NAME)
        for pause in pauses(each, each.requests, 0)
    )
    sign = f"No ping was sent in {due} long pauses. `tokenmax doctor --live` checks the mod."
    return sign * (due >= ENOUGH_SILENT_PAUSES)


def tally(period: LeverPeriod) -> PingTally:
    """A pause counts where the cache would have expired in it."""
    hits, misses, tokens, spared = 0, 0, 0.0, 0.0
    for each in period.conversations:
        # Other conversations may have kept the start of the prefix alive.
        shared = min(each.requests[0].read, each.prefix)
        for request in each.requests:
            if request.pings and request.passes and request.pause > request.lifetime:
                kept = request.read - shared
                if kept > 0 and kept >= HIT * (min(request.previous, request.context) - shared):
                    hits, tokens = hits + 1, tokens + kept
                    spared += kept * (request.new_price - request.read_price)
                else:
                    misses += 1
    sent = sum(each.pings for each in period.conversations)
    cost = math.fsum(each.ping_cost for each in period.conversations)
    return PingTally(sent, cost, hits, misses, round(tokens), spared)


def _of_the_hour(review: Review) -> float:
    return review.gain({cache_ttl.NAME: review.chosen[cache_ttl.NAME]}, leaving=cache_ttl.NAME).low


def _present(review: Review) -> int:
    value = review.setup.now(NAME)
    is_on = type(value) is int and not mod_off(review, review.setup.levers[NAME])
    return max(value, 0) if is_on else 0


def _best(review: Review, lever: Lever, needs: Sequence[int]) -> int:
    """The present value stays unless another is worth the change."""
    choices = [value for value in CHOICES if lever.least <= value <= lever.most]
    # More pings that outlast no further pause only cost more.
    useful = {next((value for value in choices if value >= need), 0) for need in {1, *needs}} - {0}
    lows = {
        value: review.gain({NAME: _set_to(review, value)}, leaving=cache_ttl.NAME).low
        for value in useful
    }
    best, bar = max(lows.values()), WORTH_IT * review.bill
    least = best - CLOSE_ENOUGH * review.bill
    if best >= bar:
        least = max(least, bar)
    elif present := _present(review):
        return present
    return min(value for value, low in lows.items() if low >= least)


def _doubt(review: Review) -> str:
    doubts = (settings.cache(model).doubt for settings, model in review.uses(review.main))
    if any(doubts):
        return "Your provider is not known, and its cache may not work as the replay assumes."
    if review.facts.is_ttl_by_provider:
        uses = review.uses(review.main)
        if others := [model for at, model in uses if model and not at.cache(model).offered]:
            return f"It would also ping {min(others)}, with an effect that is not known."
    return ""


def _needs(review: Review) -> Iterator[int]:
    """For each pause in which the cache expires and pings can help, the value that it takes."""
    rules = review.facts.pinging
    assert rules
    lifetime = cache_ttl.present_lifetime(review) or FIVE_MINUTES
    for each in review.main:
        if each.pauses and runs_mod(each, review.setup.at(each.folder), NAME):
            for pause in pauses(each, each.requests, lifetime):
                if lifetime < pause.seconds < math.inf and each.requests[pause.at].passes:
                    need = math.ceil((pause.seconds - lifetime) / rules.every(lifetime))
                    for pings in (Pings(1, rules), Pings(need, rules)):
                        if pause.is_bridged(pings, pause.sent(pings, pause.last.context)):
                            yield pings.most
                            break


def _set_to(review: Review, value: int) -> Effect:
    setup, rules = review.setup, review.facts.pinging

    def effect(conversation: Conversation, change: Variation) -> Variation:
        if not rules or conversation.thread.is_subagent:
            return change
        most, has_had_them = setup.meets(conversation, NAME, value)
        if has_had_them and not change.lifetime:
            return change
        change = without_pings(conversation, change)
        is_pinged = most and runs_mod(conversation, setup.at(conversation.folder), NAME)
        return replace(change, pings=Pings(most, rules)) if is_pinged else change

    return effect
