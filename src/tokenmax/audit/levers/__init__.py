"""One module for each lever that can be replayed, named as the lever is, with `_` for `-`.

A module defines whichever of `LeverReplay`'s members it needs. Levers are weighed in the recipe's
order, each on top of those chosen before it, and the joint ones again until their choice settles.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from tokenmax.audit.evidence import LeverPeriod
from tokenmax.audit.pauses import PingTally
from tokenmax.audit.proposals import Proposal, Review
from tokenmax.audit.replay import Effect
from tokenmax.recipes.levers import Lever

# The last argument is the value that the user asked about, or None.
Propose = Callable[[Review, Lever, Any], Proposal]


def _unpriced(review: Review, lever: Lever, asked: Any) -> Proposal:
    return Proposal(review.value(lever, asked), None, "It cannot be replayed.")


class LeverReplay(NamedTuple):
    propose: Propose = _unpriced
    # The value and policy where there is nothing to replay.
    propose_blind: Propose = _unpriced
    # What the agent does in the lever's place today, where the history may have run otherwise.
    today: Callable[[Review], Effect] | None = None
    # The effect of taking the lever back, or why that cannot be replayed.
    without: Callable[[LeverPeriod], Effect | str] = lambda period: "No replay can price it."
    # What shows that the agent ignores the lever, if anything does.
    disobeyed: Callable[[LeverPeriod], str] = lambda period: ""
    # What shows that it gets in the way of the work.
    harm: Callable[[LeverPeriod], str] = lambda period: ""
    # For a lever that people come for: the summary's answer when it is not worth changing.
    declined: str = ""
    # What it saves depends much on the other joint levers, so they are chosen together.
    is_joint: bool = False
    # The transcripts show each time that it acted, also in a conversation begun before it was set.
    is_recorded: bool = False
    # The pings that it has sent, and what became of them.
    tally: Callable[[LeverPeriod], PingTally | None] = lambda period: None


@cache
def replay_of(lever: str) -> LeverReplay:
    name = f"{__name__}.{lever.replace('-', '_')}"
    defined = vars(import_module(name)) if find_spec(name) else {}
    return LeverReplay(**{key: defined[key] for key in LeverReplay._fields if key in defined})
