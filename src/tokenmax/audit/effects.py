"""What each lever does to a conversation, and what going without it would do."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache

from msgspec.structs import replace

from tokenmax.audit.ledger import FIVE_MINUTES, HOUR, Conversation
from tokenmax.audit.replay import Change, Effect
from tokenmax.audit.reshape import NEAR_LIMIT
from tokenmax.audit.tariffs import Tariff, Tariffs
from tokenmax.history.events import Facts
from tokenmax.recipes.levers import Feature

LIFETIMES = {"5m": FIVE_MINUTES, "1h": HOUR}
# What is left of a skill's entry when it is listed by name alone, beside that name.
NAME_ONLY_BYTES = 3
# One large result can carry a context past its limit, but not by this factor.
OVERSHOOT = 1.5


@cache
def compact_at(tokens: float) -> Effect:
    return lambda conversation, change: _limited(conversation, change, tokens)


def compact_by_default(facts: Facts) -> Effect:
    latest = cache(lambda model: max(facts.compacts_at(model), default=math.inf))
    return lambda conversation, change: _limited(conversation, change, latest(conversation.model))


def _limited(conversation: Conversation, change: Change, tokens: float) -> Change:
    """A limit that is never reached changes nothing, which spares a replay."""
    limit = tokens if conversation.peak > tokens else math.inf
    return change if limit == change.limit else replace(change, limit=limit)


def compact_later(facts: Facts, tokens: int) -> Effect:
    """Undoes the compactions at `tokens`, and leaves them to the agent's own limit."""

    def effect(conversation: Conversation, change: Change) -> Change:
        limits = facts.compacts_at(conversation.model)
        # Of a model's windows, the smallest that this conversation has not outgrown.
        limit = next(
            (each for each in limits if conversation.peak <= each * 1.05), max(limits, default=0)
        )
        return (
            replace(change, limit=limit, undo_from=tokens * NEAR_LIMIT)
            if limit > tokens and conversation.peak <= tokens * OVERSHOOT
            else change
        )

    return effect


@cache
def cache_for(value: str) -> Effect:
    lifetime = LIFETIMES[value]

    def effect(conversation: Conversation, change: Change) -> Change:
        if conversation.thread.is_subagent or conversation.lifetimes <= {lifetime}:
            return change
        return replace(change, lifetime=lifetime)

    return effect


def cap_output(characters: int) -> Effect:
    def effect(conversation: Conversation, change: Change) -> Change:
        return (
            replace(change, cap=characters) if conversation.longest_result > characters else change
        )

    return effect


def shrink_prefix(facts: Facts, size: Callable[[Conversation], float]) -> Effect:
    """`size` gives the bytes that a conversation loses. A subagent has a prefix of its own."""

    def effect(conversation: Conversation, change: Change) -> Change:
        if conversation.thread.is_subagent or not (lost := size(conversation)):
            return change
        return replace(change, cut=change.cut + lost / facts.bytes_per_token)

    return effect


def offered_bytes(features: Iterable[Feature], conversation: Conversation) -> int:
    """Leaves out a feature whose tools, the transcript shows, were not sent anyway."""
    thread = conversation.thread
    tools = thread.offered.get("tools", {})
    return sum(
        feature.bytes
        for feature in features
        if not (thread.lists_tools and feature.tools)
        or any(name in tools for name in feature.tools)
    )


def withheld_bytes(features: Iterable[Feature], conversation: Conversation) -> int:
    """Leaves out a feature whose tools, the transcript shows, were sent all the same."""
    tools = conversation.thread.offered.get("tools", {})
    return sum(each.bytes for each in features if not any(name in tools for name in each.tools))


def described_bytes(skills: Mapping[str, int], names: Iterable[str]) -> int:
    """What the descriptions of these skills take in a listing."""
    return sum(max(skills[name] - len(name) - NAME_ONLY_BYTES, 0) for name in skills.keys() & names)


def on_tier(tariffs: Tariffs, tier_for: Callable[[Tariff], str]) -> Effect:
    """`tier_for` gives the tier that a request on a tariff moves to."""

    def other(tariff: Tariff) -> Tariff:
        return tariffs.at(tariff.model, tier_for(tariff), tariff.time)

    def effect(conversation: Conversation, change: Change) -> Change:
        if all(other(tariff) is tariff for tariff in conversation.tariffs):
            return change
        return replace(change, tariffs=(*change.tariffs, other))

    return effect


def delegate(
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
