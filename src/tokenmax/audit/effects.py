"""The effects that several levers share."""

import math
from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from tokenmax.audit.ledger import Conversation
from tokenmax.audit.proposals import Review
from tokenmax.audit.replay import Effect, Variation
from tokenmax.history.events import Facts
from tokenmax.recipes.levers import Lever
from tokenmax.recipes.settings import Settings


def shrink_prefix(
    facts: Facts, size: Callable[[Conversation], float], until: float = math.inf
) -> Effect:
    """`size` gives the bytes that a conversation loses. A subagent has a prefix of its own.

    Conversations begun after `until` had the lever in force, and so have had its effect.
    """

    def effect(conversation: Conversation, change: Variation) -> Variation:
        if conversation.thread.is_subagent or conversation.start >= until:
            return change
        return replace(change, cut=change.cut + size(conversation) / facts.bytes_per_token)

    return effect


def without_pings(conversation: Conversation, change: Variation) -> Variation:
    """Those that were really sent, and with them the cache hits that they brought."""
    return replace(change, undoes_pings=True) if conversation.pings else change


def runs_mod(conversation: Conversation, settings: Settings, lever: str) -> bool:
    """A lever for pauses acts only in a terminal that a person attends."""
    thread = conversation.thread
    is_attended = not (thread.is_subagent or thread.is_headless or thread.is_embedded)
    return is_attended and not _stopped(settings, lever)


def mod_off(review: Review, lever: Lever) -> str:
    """Why such a lever would act nowhere, if so."""
    setup = review.setup
    if lever.main and (why := setup.left_out.get(lever.main.id)):
        return why
    why = min(_stopped(settings, lever.name) for settings, _ in review.uses(review.main))
    return why and f"It cannot act: {why}"


@cache
def _stopped(settings: Settings, lever: str) -> str:
    return settings.stopped(lever)
