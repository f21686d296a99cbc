"""What happens in a conversation's pauses: pings while its cache lasts, and then a prune.

Pings change no context, so they are priced on top of a replay, from what it found at each pause.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec

from tokenmax.audit.causes import shares_of
from tokenmax.audit.ledger import Conversation, PricedRequest
from tokenmax.history.events import Pinging, Wait

PING_PROMPT_TOKENS = 12
# The mod's rules for a prune. It takes a token to be four characters.
LEAST_PRUNED, RECENT_CALLS, CHARACTERS_PER_TOKEN = 10_000, 5, 4
RUNNING = frozenset((Wait.COMMAND, Wait.SUBAGENT))
IN_TURN = RUNNING | {Wait.ANSWER}


class Pings(NamedTuple):
    most: int  # After a reply.
    rules: Pinging


class PingTally(NamedTuple):
    """The pings that were really sent, by the provider's counters. Sums are in dollars."""

    sent: int
    cost: float
    hits: int  # Pauses longer than the cache's lifetime, after which it was still read,
    misses: int  # and those after which it was not, for all their pings.
    tokens: int  # That the hits read, beyond the start that conversations share.
    spared: float  # What writing them again would have cost more.


class AtPauses(NamedTuple):
    """What a replay found at each pause of a conversation, and after its last request."""

    contexts: Sequence[float]
    unread: Sequence[float]  # The tokens of it that the request before did not find in the cache.
    missed: Sequence[float]  # Those that the request after wrote again because it had expired.


class Pause(msgspec.Struct, gc=False):
    at: int  # The position of the request that ends it.
    last: PricedRequest  # The one before.
    seconds: float
    lifetime: int
    wait: int = Wait.PROMPT

    def sent(self, pings: Pings, kept: float, uncached: float = 0.0) -> int:
        """Together they never cost more than the rewrite that they prevent."""
        last, rules = self.last, pings.rules
        if kept < rules.least_context or not (last.tariff and rules.takes(last.tariff.model)):
            return 0
        every, most = rules.every(self.lifetime), pings.most
        if self.wait in RUNNING:
            running = rules.longest_command if self.wait == Wait.COMMAND else math.inf
            most = max(most, int(min(running / every, rules.while_running)))
        each = kept * last.read_price + uncached * last.new_price
        affordable = kept * (last.new_price - last.read_price) / each if each else 0
        return int(max(min(most, self.seconds / every, affordable), 0))

    def is_bridged(self, pings: Pings, sent: int) -> bool:
        reach = sent * pings.rules.every(self.lifetime) + self.lifetime
        return self.seconds <= reach and self.wait != Wait.RESTART


def pauses(
    conversation: Conversation, requests: Sequence[PricedRequest], lifetime: int
) -> Iterator[Pause]:
    """And an endless one after the last request, for nothing shows when the user left.

    `lifetime` is that of a lever, or 0.
    """
    for at in conversation.pauses:
        request = requests[at]
        seconds = lifetime or request.lifetime
        yield Pause(at, requests[at - 1], request.pause, seconds, request.recorded.wait)
    seconds = lifetime or max(conversation.lifetimes, default=requests[-1].lifetime)
    yield Pause(len(requests), requests[-1], math.inf, seconds)


def cost_and_gain(pings: Pings, pauses: Sequence[Pause], found: AtPauses) -> tuple[float, float]:
    """What the pings cost, and the rewrites that they prevent if the cache always holds."""
    cost, gain, rescued_at, rescued = 0.0, 0.0, 0, 0.0
    for pause, context, unread, missed in zip(pauses, *found, strict=True):
        reply, kept, uncached = pause.last.output, context, 0.0
        # Within a turn a ping finds only what the last request read, and pays for the rest anew.
        if is_in_turn := pause.wait in IN_TURN:
            unread = max(unread - rescued * (rescued_at == pause.at - 1), 0)
            kept, uncached, missed = context - unread, unread + reply, max(missed - unread, 0)
        if not (sent := pause.sent(pings, kept, uncached)):
            continue
        # After a turn the first one writes the reply to the cache, which spares the next turn that.
        written = 0.0 if is_in_turn else reply
        last = pause.last.at(context)
        read, new = last.read_price / last.passes, last.new_price / last.passes
        asked = (kept + written) * read + (uncached + PING_PROMPT_TOKENS) * new
        cost += sent * (asked + last.output_price) + written * (new - read)
        if pause.is_bridged(pings, sent):
            gain += (missed + written) * (new - read)
            rescued_at, rescued = pause.at, missed
    return cost, gain


def cold_returns(conversation: Conversation, lifetime: int, pings: Pings | None) -> frozenset[int]:
    """The positions of the prompts before which a running agent lay idle with its cache expired."""
    return frozenset(
        pause.at
        for pause in pauses(conversation, conversation.requests, lifetime)
        if pause.wait == Wait.PROMPT and pause.lifetime < pause.seconds < math.inf
        if not (pings and pause.is_bridged(pings, pause.sent(pings, pause.last.context)))
    )


class Bulk:
    """Running sums of what a prune could drop, up to and with each request of a conversation."""

    def __init__(self, requests: Sequence[PricedRequest]) -> None:
        self.requests = requests
        # Tokens, but `guessed`: those of results and inputs as the mod counts them.
        self.results, self.inputs, self.guessed, self.thinking = [0.0], [0.0], [0.0], [0.0]
        for before, request in pairwise(requests):
            results, inputs, guessed, thinking = _entered(before, request)
            self.results.append(self.results[-1] + results)
            self.inputs.append(self.inputs[-1] + inputs)
            self.guessed.append(self.guessed[-1] + guessed)
            self.thinking.append(self.thinking[-1] + thinking)

    def may_suffice(self, at: int) -> bool:
        return self.guessed[at] + max(self.thinking[at], 0) >= LEAST_PRUNED

    def last_old(self, at: int) -> int:
        """The position up to which calls are not among the most recent."""
        recent = 0
        while at and recent < RECENT_CALLS:
            recent += self.requests[at].recorded.results
            at -= 1
        return at


def _entered(before: PricedRequest, request: PricedRequest) -> tuple[float, float, float, float]:
    reply, recorded, growth = before.recorded, request.recorded, request.context - request.previous
    if recorded.compaction or recorded.is_pruned:
        return 0, 0, 0, 0
    if growth <= 0:  # The agent dropped something itself, which cannot go again.
        return 0, 0, 0, growth
    if not (recorded.bulk or reply.bulk_written or reply.thinking):
        return 0, 0, 0, 0
    shares = dict(shares_of(growth, before, request))
    carried = shares["carried_output"]
    thinking = carried * min(reply.thinking / reply.output, 1) if reply.output else 0
    entered = growth - carried - shares.get("unexplained", 0)
    results = entered * recorded.bulk / recorded.characters if recorded.bulk else 0
    inputs = (carried - thinking) * reply.bulk_written / reply.written if reply.written else 0
    return results, inputs, (recorded.bulk + reply.bulk_written) / CHARACTERS_PER_TOKEN, thinking
