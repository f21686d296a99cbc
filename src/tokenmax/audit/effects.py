"""The effects that several levers share."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from tokenmax.audit.ledger import Conversation
from tokenmax.audit.replay import Change, Effect
from tokenmax.history.events import Facts


def shrink_prefix(
    facts: Facts, size: Callable[[Conversation], float], until: float = math.inf
) -> Effect:
    """`size` gives the bytes that a conversation loses. A subagent has a prefix of its own.

    Conversations begun after `until` had the lever in force, and so have had its effect.
    """

    def effect(conversation: Conversation, change: Change) -> Change:
        if conversation.thread.is_subagent or conversation.start >= until:
            return change
        return replace(change, cut=change.cut + size(conversation) / facts.bytes_per_token)

    return effect
