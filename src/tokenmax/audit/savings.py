"""What effects save on a whole ledger. Each replay of a conversation is made only once."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from tokenmax.audit.assumptions import Range
from tokenmax.audit.costs import Routine
from tokenmax.audit.ledger import Conversation, Ledger, PricedRequest
from tokenmax.audit.pauses import Bulk, cold_returns, cost_and_gain, pauses
from tokenmax.audit.replay import (
    UNCHANGED,
    Effect,
    Played,
    Variation,
    first_reshaped,
    lasts_an_hour,
    play,
    repriced,
)


class Saving(NamedTuple):
    low: float
    middle: float
    high: float

    def __neg__(self) -> "Saving":
        return Saving(-self.high, -self.middle, -self.low)


NOTHING = Saving(0, 0, 0)


class Replays:
    """The cost of one ledger under any effects. Most leave most conversations as they were."""

    def __init__(self, ledger: Ledger, assumptions: Range) -> None:
        self.ledger, self.assumptions = ledger, assumptions
        self._costs: dict[tuple[Conversation, Variation], Sequence[float]] = {}
        self._played: dict[tuple[Conversation, Variation, frozenset[int]], list[Played]] = {}
        self._bulk = cache(lambda conversation: Bulk(conversation.requests))
        self._changes: dict[tuple[Effect, ...], list[Variation]] = {}
        self._retimed = cache(repriced)

    @property
    def as_it_ran(self) -> float:
        """With no lever, which must be the bill."""
        sides = (self.ledger.costs[side.row] for side in self.ledger.sides)
        played = (self._cost(each, UNCHANGED)[1] for each in self.ledger.conversations)
        return math.fsum((*played, *sides))

    def gain(self, effects: Mapping[str, Effect], base: Mapping[str, Effect]) -> Saving:
        """Both are by lever. An effect takes the place of its lever's in `base`."""
        return self.saving(list({**base, **effects}.values()), against=list(base.values()))

    def saving(self, effects: Sequence[Effect], against: Sequence[Effect] = ()) -> Saving:
        harsh = middle = mild = 0.0
        changes = self._changed(tuple(against)), self._changed(tuple(effects))
        for conversation, base, change in zip(self.ledger.conversations, *changes, strict=True):
            if base is not change and base != change:
                before, after = self._cost(conversation, base), self._cost(conversation, change)
                harsh += before[0] - after[0]
                middle += before[1] - after[1]
                mild += before[2] - after[2]
        # By the luck of where compactions fall, the harsh version is not always the lowest.
        return Saving(min(harsh, middle, mild), middle, max(harsh, middle, mild))

    def _changed(self, effects: tuple[Effect, ...]) -> list[Variation]:
        if not effects:
            return [UNCHANGED] * len(self.ledger.conversations)
        if effects not in self._changes:
            conversations, earlier = self.ledger.conversations, self._changed(effects[:-1])
            if effects[1:]:
                # What the last one does by itself is worked out once for all its companions.
                rows = zip(conversations, earlier, self._changed(effects[-1:]), strict=True)
                self._changes[effects] = [
                    alone if change is UNCHANGED else effects[-1](each, change)
                    for each, change, alone in rows
                ]
            else:
                self._changes[effects] = list(map(effects[-1], conversations, earlier))
        return self._changes[effects]

    def _cost(self, conversation: Conversation, change: Variation) -> Sequence[float]:
        """Under each version of the assumptions."""
        if change.idle_from < math.inf and not lasts_an_hour(conversation, change):
            change = replace(change, idle_from=math.inf, last_idle_below=0)
        if (costs := self._costs.get((conversation, change))) is None:
            # Other tariffs seldom come twice, and so are not worth their memory.
            price = repriced if change.tariffs else self._retimed
            requests, routine = price(conversation, change.lifetime, change.tariffs)
            played = self._before_pings(conversation, requests, routine, change)
            costs = self._costs[conversation, change] = [each.cost for each in played]
            if pings := change.pings:
                own = list(pauses(conversation, requests, change.lifetime))
                found = None
                for version, assumed in enumerate(self.assumptions):
                    if played[version].at_pauses != found:  # Mostly they are alike.
                        found = played[version].at_pauses
                        assert found
                        cost, gain = cost_and_gain(pings, own, found)
                    costs[version] += cost - gain * assumed.pings_hold
        return costs

    def _before_pings(
        self,
        conversation: Conversation,
        requests: list[PricedRequest],
        routine: Routine,
        change: Variation,
    ) -> list[Played]:
        """One replay serves every number of pings that leaves the same pauses cold."""
        cold: frozenset[int] = frozenset()
        if change.prunes:
            cold = cold_returns(conversation, change.lifetime, change.pings)
            cold = frozenset(at for at in cold if self._bulk(conversation).may_suffice(at))
        rest = replace(change, pings=None, prunes=False)
        played = self._played.get(key := (conversation, rest, cold))
        if not played or (change.pings and not played[0].at_pauses):
            bulk = self._bulk(conversation) if cold else None
            first = 0 if cold else first_reshaped(conversation, change)
            under = partial(play, conversation, requests, routine, first, change, cold, bulk)
            is_as_it_ran = rest == UNCHANGED and not cold
            played = self._played[key] = (
                [under(self.assumptions.middle)] * 3
                if is_as_it_ran
                else list(map(under, self.assumptions))
            )
        return played
