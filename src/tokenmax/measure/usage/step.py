"""Did the median input per turn change at the install, by more than chance?

Turns of one session resemble each other, so the interval resamples whole sessions.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from random import Random
from typing import NamedTuple

from tokenmax.measure.stats import SEED, Interval, interval, resampled_medians

MIN_SESSIONS = 5
DRAWS = 1000
# The share of turns that has to move between models, or between projects, to earn a warning.
MIX_SHIFT = 0.2

Sessions = Collection[Sequence[int]]


class Verdict(StrEnum):
    DECREASE = "decrease"
    INCREASE = "increase"
    NO_CHANGE = "no detectable change"
    TOO_LITTLE_DATA = "too little data"


class Shift(NamedTuple):
    """The model or project whose share of the turns moved most."""

    name: str
    before: float
    after: float


def change_interval(before: Sessions, after: Sessions) -> Interval | None:
    """The 95% interval of the median's relative change; None with too little data."""
    sessions = round(min(map(_effective_count, (before, after))))
    if sessions < MIN_SESSIONS:
        return None
    rng = Random(SEED)
    earlier, later = (resampled_medians(list(side), rng, DRAWS) for side in (before, after))
    return interval(map(relative_change, earlier, later), units=sessions)


def relative_change(before: float, after: float) -> float:
    return (after - before) / max(before, 1)


def verdict(change: Interval | None) -> Verdict:
    if change is None:
        return Verdict.TOO_LITTLE_DATA
    if change.spans(0):
        return Verdict.NO_CHANGE
    return Verdict.DECREASE if change.high < 0 else Verdict.INCREASE


def mix_shift(before: Iterable[str], after: Iterable[str]) -> Shift | None:
    """Takes the name of each turn's model, or project."""
    earlier, later = Counter(before), Counter(after)
    turns_before, turns_after = earlier.total(), later.total()
    shifts = [
        Shift(name, earlier[name] / turns_before, later[name] / turns_after)
        for name in sorted(earlier | later)
    ]
    if sum(max(shift.after - shift.before, 0) for shift in shifts) < MIX_SHIFT:
        return None
    return max(shifts, key=lambda shift: abs(shift.after - shift.before))


def _effective_count(sessions: Sessions) -> float:
    """Kish's count: a few long sessions among many short ones weigh as few."""
    return sum(map(len, sessions)) ** 2 / sum(len(session) ** 2 for session in sessions)
