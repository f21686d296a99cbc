"""cache-ttl: how long a pause the cache survives."""

from functools import cache

from msgspec.structs import replace

from tokenmax.audit.evidence import Period
from tokenmax.audit.ledger import FIVE_MINUTES, HOUR, Conversation
from tokenmax.audit.proposals import Policy, Proposal, Review
from tokenmax.audit.replay import Change, Effect
from tokenmax.recipes.levers import Lever
from tokenmax.report.formats import dollars, plural

LIFETIMES = {"5m": FIVE_MINUTES, "1h": HOUR}
RECENT_CONVERSATIONS = 5
# Fewer requests than these say nothing of how a person pauses.
ENOUGH_FOR_A_HABIT = 10


def propose(review: Review, lever: Lever, asked: str | None) -> Proposal:
    writing = [each for each in review.main if each.lifetimes]  # In the order of their ends.
    if not writing:
        return Proposal(asked or lever.default, None, "No request wrote to the cache.")
    present = review.settings.now(lever.name)
    if present not in lever.choices:
        recent = [HOUR in each.lifetimes for each in writing[-RECENT_CONVERSATIONS:]]
        present = "1h" if 2 * sum(recent) >= len(recent) else "5m"
    value = asked or next(choice for choice in lever.choices if choice != present)
    now, effect = _lasting(present), _lasting(value)
    base = review.today | review.chosen | {lever.name: now}
    gain = review.replays.gain({lever.name: effect}, base)
    if not asked and review.settings.now(lever.name) == present and not review.is_worth_it(gain):
        value, effect = present, now
    turns = (turn for each in review.main for turn in each.turns if turn.passes)
    pauses = plural(sum(FIVE_MINUTES < turn.pause <= HOUR for turn in turns), "pause")
    finding = f"Your cache lasts {present}, and {pauses} took 5 to 60 minutes."
    if review.is_worth_it(gain) and (doubt := _doubt(review, {lever.name: effect}, base)):
        return Proposal(value, effect, f"{finding} {doubt}", present=now)
    return Proposal(value, effect, finding, Policy.IF_WORTH_IT, gain, now)


def without(period: Period) -> Effect:
    """What the last requests before it used, else the other of the two."""
    earlier = period.earlier
    hour, short = sum(earlier.cache_write_1h[-200:]), sum(earlier.cache_write_5m[-200:])
    is_hour = hour > short if hour or short else period.lever.value != "1h"
    return _lasting("1h" if is_hour else "5m")


def _doubt(review: Review, effects: dict[str, Effect], base: dict[str, Effect]) -> str:
    """The wrong lifetime costs more than the right one saves, so a few days do not decide."""
    if sum(len(each.turns) for each in review.main) < ENOUGH_FOR_A_HABIT:
        return "That is too few requests to go by."
    if (longer := review.longer()) and (loss := -longer.gain(effects, base).middle) > 0:
        return f"Over all of your history, this would have cost {dollars(loss)}."
    return ""


@cache
def _lasting(value: str) -> Effect:
    lifetime = LIFETIMES[value]

    def effect(conversation: Conversation, change: Change) -> Change:
        if conversation.thread.is_subagent or conversation.lifetimes <= {lifetime}:
            return change
        return replace(change, lifetime=lifetime)

    return effect
