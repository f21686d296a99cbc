"""cache-ttl: how long a pause the cache survives."""

from functools import cache

from msgspec.structs import replace

from tokenmax.audit.effects import without_pings
from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.ledger import FIVE_MINUTES, HOUR, Conversation
from tokenmax.audit.proposals import ENOUGH_FOR_A_HABIT, Policy, Proposal, Review
from tokenmax.audit.replay import Effect, Variation
from tokenmax.history.events import Facts
from tokenmax.recipes.levers import Lever
from tokenmax.recipes.settings import Cache, Settings
from tokenmax.report.formats import plural

NAME = "cache-ttl"
LIFETIMES = {"5m": FIVE_MINUTES, "1h": HOUR}
RECENT_CONVERSATIONS = 5
OVERAGE = "On a subscription, a pinned 1h stays in paid overage, where the default is 5m."
NEVER_SHORTER = (
    "`tune` never shortens a cache. If nobody set the hour, it is a subscription's, "
    "where five minutes may save you nothing."
)
PINGS = "keep-warm"

is_joint = True


def today(review: Review) -> Effect:
    return _set_to(review)


def propose(review: Review, lever: Lever, asked: str | None) -> Proposal:
    if not (telling := _telling(review)):
        return Proposal(asked or lever.default, None, "No request wrote to a cache that it sets.")
    now = _answer(review.setup.at(telling[-1].folder), telling[-1].model)
    if not now.seconds and now.chosen:
        return Proposal(
            asked or lever.default, None, f"{now.chosen.source} requests the cache off."
        )
    present = "1h" if present_lifetime(review) == HOUR else "5m"
    value = asked or next(choice for choice in lever.choices if choice != present)
    effects = {NAME: (effect := _set_to(review, value))}
    if has_pings := value == "1h" and PINGS in review.chosen | review.setup.ours:
        effects[PINGS] = without_pings  # The hour must beat them, not join them.
    gain = review.gain(effects)
    if not asked and review.setup.now(NAME) == present and not review.is_worth_it(gain):
        value, effect = present, review.today[NAME]
    requests = (request for each in review.main for request in each.requests if request.passes)
    pauses = plural(sum(FIVE_MINUTES < request.pause <= HOUR for request in requests), "pause")
    finding = f"Your cache lasts {present}, and {pauses} took 5 to 60 minutes."
    finding += f" {OVERAGE}" * (value == "1h" and not review.facts.is_ttl_by_provider)
    finding += f" {PINGS} covers those too." * (has_pings and not review.is_worth_it(gain))
    doubt = _refusal(review, value)
    if review.is_worth_it(gain):
        doubt = doubt or review.doubt_of_habit({NAME: effect}) or NEVER_SHORTER * (value == "5m")
    return Proposal(value, effect, finding, Policy.IF_WORTH_IT, gain, doubt)


def present_lifetime(review: Review) -> int:
    """Of the user's cache today. 0 if it is off, or the history is mixed."""
    if not (telling := _telling(review)):
        return 0
    now = _answer(review.setup.at(telling[-1].folder), telling[-1].model)
    return now.seconds if now.chosen else _habit(review)


def without(period: LeverPeriod) -> Effect:
    """What the last requests before it used, else the other of the two."""
    earlier = period.earlier
    hour, short = sum(earlier.cache_write_1h[-200:]), sum(earlier.cache_write_5m[-200:])
    is_hour = hour > short if hour or short else period.lever.value != "1h"
    facts = period.evidence.facts
    is_hour &= not facts.is_ttl_by_provider
    return lambda each, change: _lasting(facts, each, change, HOUR if is_hour else FIVE_MINUTES)


def _telling(review: Review) -> list[Conversation]:
    """The newest that show the user's login. A script or a one-line run may use another."""
    writing = [each for each in review.main if each.lifetimes]  # In the order of their ends.
    if review.facts.is_ttl_by_provider:
        writing = [it for it in writing if _answer(review.setup.at(it.folder), it.model).offered]
    real = [each for each in writing if len(each.requests) >= ENOUGH_FOR_A_HABIT] or writing
    return ([each for each in real if not each.thread.is_headless] or real)[-RECENT_CONVERSATIONS:]


def _habit(review: Review) -> int:
    """The lifetime that the login gives. 0 where the history is mixed."""
    if review.facts.is_ttl_by_provider:
        return FIVE_MINUTES
    unset = _answer(review.setup.everywhere, "", None)
    if unset.seconds == HOUR and not unset.chosen:
        return HOUR
    hours = [HOUR in each.lifetimes for each in _telling(review)]
    if not any(hours):
        return FIVE_MINUTES
    return HOUR if hours[-1] or 2 * sum(hours) >= len(hours) else 0


def _refusal(review: Review, value: str) -> str:
    """The setting holds for every model, so one that may not take it is enough."""
    refusals = []
    for settings, model in review.uses(review.main):
        answer = _answer(settings, model, value)
        if review.facts.is_ttl_by_provider and not answer.offered:
            continue
        if value not in answer.offered:
            name = model or settings.model()
            refusals.append(f"Your provider has no cache of {value} for {name}, and may refuse it.")
        elif answer.doubt and value == "1h":
            refusals.append(f"The provider is not known: {answer.doubt}.")
        elif answer.risk and value == "1h":
            refusals.append(answer.risk)
    return min(refusals, default="")


@cache
def _answer(settings: Settings, model: str, *value: str | None) -> Cache:
    """As things are, or with that value of the lever."""
    return (settings.with_lever(NAME, *value) if value else settings).cache(model)


def _set_to(review: Review, *value: str) -> Effect:
    habit = _habit(review)
    offered = {seconds: name for name, seconds in LIFETIMES.items()}

    def effect(conversation: Conversation, change: Variation) -> Variation:
        answer = _answer(review.setup.at(conversation.folder), conversation.model, *value)
        usual = 0 if conversation.thread.is_headless else habit
        lifetime = answer.seconds if answer.chosen else usual
        is_taken = offered.get(lifetime) in answer.offered
        return _lasting(review.facts, conversation, change, lifetime) if is_taken else change

    return effect


def _lasting(
    facts: Facts, conversation: Conversation, change: Variation, lifetime: int
) -> Variation:
    has_its_own = conversation.thread.is_subagent and not facts.is_ttl_by_provider
    if has_its_own or conversation.lifetimes <= {lifetime}:
        return change
    return replace(change, lifetime=lifetime)
