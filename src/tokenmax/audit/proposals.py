"""What a lever's module proposes, and the review of the history that it goes by."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from tokenmax.audit.causes import Causes
from tokenmax.audit.evidence import Evidence
from tokenmax.audit.replay import Effect, Replays, Saving
from tokenmax.recipes.levers import Lever

# Of the bill. A lever that trades something away must save this much at its low figure.
WORTH_IT = 0.02


class Policy(Enum):
    """When `tune` sets a lever by itself."""

    ALWAYS = auto()
    IF_WORTH_IT = auto()
    OFFER = auto()
    NEEDLESS = auto()  # The user's own settings do it already.


class Proposal(NamedTuple):
    value: Any
    effect: Effect | None  # None where it cannot be replayed.
    finding: str
    policy: Policy = Policy.OFFER
    gain: Saving | None = None  # What decides whether it is worth it.
    present: Effect | None = None  # What the agent does in its place now, compaction aside.


class Review:
    """`longer` makes the replays of the history from its start, if the window begins later."""

    def __init__(
        self,
        evidence: Evidence,
        replays: Replays,
        causes: Causes,
        longer: Callable[[], Replays | None],
    ) -> None:
        self.evidence, self.replays, self.causes, self.longer = evidence, replays, causes, longer
        self.ledger, self.settings, self.facts = replays.ledger, evidence.settings, evidence.facts
        self.bill = self.ledger.cost
        self.can_replay = bool(self.ledger.conversations and self.bill)
        self.main = [each for each in self.ledger.conversations if not each.thread.is_subagent]
        # By lever: what the agent does now, and what `tune` has been given to set so far.
        self.today: dict[str, Effect] = {}
        self.chosen: dict[str, Effect] = {}

    def value(self, lever: Lever, asked: Any) -> Any:
        """For a lever that does not search for its best."""
        return asked or self.settings.ours.get(lever.name) or lever.default

    def gain(self, effects: Mapping[str, Effect], replays: Replays | None = None) -> Saving:
        """What these levers add to those chosen so far."""
        return (replays or self.replays).gain(effects, self.today | self.chosen)

    def is_worth_it(self, gain: Saving) -> bool:
        return gain.low >= WORTH_IT * self.bill
