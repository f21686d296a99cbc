"""What a lever's module proposes, and the review of the history that it goes by."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from tokenmax.audit.causes import Causes
from tokenmax.audit.evidence import Evidence
from tokenmax.audit.ledger import Conversation
from tokenmax.audit.replay import Effect
from tokenmax.audit.savings import Replays, Saving
from tokenmax.history.window import Window
from tokenmax.recipes.levers import Lever
from tokenmax.recipes.settings import Settings
from tokenmax.report.formats import dollars

# Of the bill. A lever that trades something away must save this much at its low figure.
WORTH_IT = 0.02
# Fewer requests than these say nothing of how a person works and pauses.
ENOUGH_FOR_A_HABIT = 10


class Policy(Enum):
    """When `tune` sets a lever by itself."""

    ALWAYS = auto()
    IF_WORTH_IT = auto()
    IF_IT_GAINS = auto()  # At its low figure, however little.
    OFFER = auto()
    NEEDLESS = auto()  # The user's own settings do it already.


class Proposal(NamedTuple):
    value: Any
    effect: Effect | None  # None where it cannot be replayed.
    finding: str
    policy: Policy = Policy.OFFER
    gain: Saving | None = None  # What decides whether it is worth it.
    doubt: str = ""  # Why `tune` must not set it unasked, whatever it saves.
    displaces: str = ""  # The lever that is not chosen if this one is.


class Review:
    def __init__(self, evidence: Evidence, replays: Replays, causes: Causes) -> None:
        self.evidence, self.replays, self.causes = evidence, replays, causes
        self.ledger, self.setup, self.facts = replays.ledger, evidence.setup, evidence.facts
        self.bill = self.ledger.cost
        self.can_replay = bool(self.ledger.conversations and self.bill)
        self.main = [each for each in self.ledger.conversations if not each.thread.is_subagent]
        # By lever: what the agent does now, and what `tune` has been given to set so far.
        self.today: dict[str, Effect] = {}
        self.chosen: dict[str, Effect] = {}

    @cached_property
    def longer(self) -> Replays | None:
        """Of the history from its start, if the window begins later."""
        whole = self.evidence.history.within(Window(folder=self.evidence.window.folder))
        if len(whole) == len(self.ledger.requests):
            return None
        return Replays(self.evidence.ledger_of(whole), self.replays.assumptions)

    @cached_property
    def all_conversations(self) -> list[Conversation]:
        """Of any date and folder, for a lever may be set more widely than the report looks."""
        if self.evidence.window.folder:
            return self.evidence.ledger_of(self.evidence.history).conversations
        return (self.longer or self.replays).ledger.conversations

    def uses(self, conversations: Iterable[Conversation]) -> set[tuple[Settings, str]]:
        """The settings and models that a lever would meet: theirs, and those of a start here."""
        host = self.setup.host
        pairs = {(each.folder, each.model) for each in conversations}
        pairs |= {(str(host.home), ""), (str(host.cwd), "")}
        return {(self.setup.at(folder), model) for folder, model in pairs}

    def value(self, lever: Lever, asked: Any) -> Any:
        """For a lever that does not search for its best."""
        return asked or self.setup.ours.get(lever.name) or lever.default

    def gain(
        self, effects: Mapping[str, Effect], replays: Replays | None = None, leaving: str = ""
    ) -> Saving:
        """What these levers add to those chosen so far, `leaving` one of those out."""
        chosen = {name: effect for name, effect in self.chosen.items() if name != leaving}
        return (replays or self.replays).gain(effects, self.today | chosen)

    def doubt_of_habit(self, effects: Mapping[str, Effect], leaving: str = "") -> str:
        """A bet on the user's pauses can lose, so a few days do not decide it."""
        if sum(len(each.requests) for each in self.main) < ENOUGH_FOR_A_HABIT:
            return "That is too few requests to go by."
        if self.longer and (loss := -self.gain(effects, self.longer, leaving).middle) > 0:
            return f"Over all of your history, this would have cost {dollars(loss)}."
        return ""

    def is_worth_it(self, gain: Saving) -> bool:
        return gain.low >= WORTH_IT * self.bill
