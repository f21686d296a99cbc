"""What becomes of a part. The first ruling that fits decides; an empty cell fits anything."""

from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from tokenmax.engine.plan.changes import State
from tokenmax.recipes.recipe import SETTINGS


class Wish(Enum):
    """What is wanted, compared with what is there."""

    SAME = auto()
    OTHER = auto()
    NONE = auto()
    NOT_OURS = auto()  # none for this agent, but another one still reads it


class Stance(Enum):
    """How far a run goes where the user has changed a part, or has one of their own."""

    YIELD = auto()
    SUGGEST = auto()  # yield, and say what would set the value all the same
    MEND = auto()  # rewrite our own text
    FORCE = auto()  # for our text --force; for a setting --set, or the config file


class Fate(Enum):
    PASS = auto()  # it is none of our business
    CONFIRM = auto()  # it is right: see that it is recorded
    WRITE = auto()
    REPLACE = auto()  # write over the user's own, and remember that to give it back
    KEEP = auto()  # not as we want it: say so, and leave the choice to the user
    DISOWN = auto()  # it is the user's from now on
    REMOVE = auto()
    FORGET = auto()  # drop our record, and leave the part to its other reader


class Ruling(NamedTuple):
    kinds: Collection[str]
    states: Collection[State]
    wishes: Collection[Wish]
    stances: Collection[Stance]
    fate: Fate


ANY = ()
FILE, SETTING = ["file"], list(SETTINGS)
ABSENT, MISSING, EDITED, FOREIGN = [State.ABSENT], [State.MISSING], [State.EDITED], [State.FOREIGN]
CHANGED = EDITED + MISSING
THEIRS = CHANGED + FOREIGN
SAME, OTHER, NONE, NOT_OURS = ([wish] for wish in Wish)
YIELD, SUGGEST, FORCE = [Stance.YIELD], [Stance.SUGGEST], [Stance.FORCE]

# fmt: off
TABLE = (
    #      kind     state    wish             stance   fate
    Ruling(SETTING, THEIRS,  OTHER,           FORCE,   Fate.REPLACE),
    Ruling(SETTING, THEIRS,  OTHER,           SUGGEST, Fate.KEEP),
    Ruling(SETTING, CHANGED, NONE + NOT_OURS, ANY,     Fate.DISOWN),
    Ruling(SETTING, CHANGED, ANY,             ANY,     Fate.PASS),
    Ruling(FILE,    FOREIGN, SAME + OTHER,    FORCE,   Fate.REPLACE),
    Ruling(FILE,    FOREIGN, SAME + OTHER,    ANY,     Fate.KEEP),
    Ruling(ANY,     FOREIGN, ANY,             ANY,     Fate.PASS),
    Ruling(ANY,     ABSENT,  NONE + NOT_OURS, ANY,     Fate.PASS),
    Ruling(ANY,     ANY,     NOT_OURS,        ANY,     Fate.FORGET),
    Ruling(ANY,     ANY,     SAME,            ANY,     Fate.CONFIRM),
    Ruling(ANY,     EDITED,  ANY,             YIELD,   Fate.KEEP),
    Ruling(ANY,     ANY,     OTHER,           ANY,     Fate.WRITE),
    Ruling(ANY,     ANY,     NONE,            ANY,     Fate.REMOVE),
)
# fmt: on


def fate_of(kind: str, state: State, wish: Wish, stance: Stance) -> Fate:
    case = (kind, state, wish, stance)
    return next(
        ruling.fate
        for ruling in TABLE
        if all(not cell or value in cell for value, cell in zip(case, ruling[:-1], strict=True))
    )
