"""What becomes of a part. The first row that fits decides; an empty cell fits anything."""

from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from tokenmax.engine.state.changes import State
from tokenmax.recipes.recipe import SETTINGS


class Wish(Enum):
    """What is wanted, compared with what is there."""

    SAME = auto()
    OTHER = auto()
    NONE = auto()
    NOT_OURS = auto()  # none for this agent, but another one still reads it


class Fate(Enum):
    PASS = auto()  # it is none of our business
    CONFIRM = auto()  # it is right: see that it is recorded
    WRITE = auto()
    REPLACE = auto()  # write over the user's own, and remember that to give it back
    KEEP = auto()  # not as we want it: say so, and leave the choice to the user
    DISOWN = auto()  # it is the user's from now on
    REMOVE = auto()
    FORGET = auto()  # drop our record, and leave the part to its other reader


class Row(NamedTuple):
    kinds: Collection[str]
    states: Collection[State]
    wishes: Collection[Wish]
    verbs: Collection[str]
    force: Collection[bool]
    fate: Fate


ANY = ()
FILE, SETTING = ["file"], list(SETTINGS)
ABSENT, MISSING, EDITED, FOREIGN = [State.ABSENT], [State.MISSING], [State.EDITED], [State.FOREIGN]
CHANGED = EDITED + MISSING
THEIRS = CHANGED + FOREIGN
SAME, OTHER, NONE, NOT_OURS = ([wish] for wish in Wish)
TUNE, ALL_BUT_REPAIR = ["tune"], ["install", "uninstall", "tune"]
# For a setting, force is `--set`. `--force` is for our own text.
FORCED, UNFORCED = [True], [False]

# fmt: off
TABLE = (
    #   kind     state    wish             verb                 force     fate
    Row(SETTING, THEIRS,  OTHER,           ANY,                 FORCED,   Fate.REPLACE),
    Row(SETTING, THEIRS,  OTHER,           TUNE,                UNFORCED, Fate.KEEP),
    Row(SETTING, CHANGED, NONE + NOT_OURS, ANY,                 ANY,      Fate.DISOWN),
    Row(SETTING, CHANGED, ANY,             ANY,                 ANY,      Fate.PASS),
    Row(FILE,    FOREIGN, SAME + OTHER,    ANY,                 FORCED,   Fate.REPLACE),
    Row(FILE,    FOREIGN, SAME + OTHER,    ANY,                 UNFORCED, Fate.KEEP),
    Row(ANY,     FOREIGN, ANY,             ANY,                 ANY,      Fate.PASS),
    Row(ANY,     ABSENT,  NONE + NOT_OURS, ANY,                 ANY,      Fate.PASS),
    Row(ANY,     ANY,     NOT_OURS,        ANY,                 ANY,      Fate.FORGET),
    Row(ANY,     ANY,     SAME,            ANY,                 ANY,      Fate.CONFIRM),
    Row(ANY,     EDITED,  ANY,             ALL_BUT_REPAIR,      UNFORCED, Fate.KEEP),
    Row(ANY,     ANY,     OTHER,           ANY,                 ANY,      Fate.WRITE),
    Row(ANY,     ANY,     NONE,            ANY,                 ANY,      Fate.REMOVE),
)
# fmt: on


def fate_of(kind: str, state: State, wish: Wish, verb: str, force: bool) -> Fate:
    case = (kind, state, wish, verb, force)
    return next(
        row.fate
        for row in TABLE
        if all(not cell or value in cell for value, cell in zip(case, row[:-1], strict=True))
    )
