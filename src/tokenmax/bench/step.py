"""Did the median input per request change at the install, by more than chance?

Requests of one session resemble each other, so this interval takes a session as its unit. `drift`
has the one for weeks.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from itertools import compress, repeat
from operator import lt
from random import Random
from typing import NamedTuple

from tokenmax.report.stats import SEED, Interval, interval, percentile

MIN_SESSIONS = 5
DRAWS = 1000
# The share of requests that has to move between models, or between projects, to earn a warning.
MIX_SHIFT = 0.2


class StepVerdict(StrEnum):
    DECREASE = "decrease"
    INCREASE = "increase"
    NO_CHANGE = "no detectable change"
    TOO_LITTLE_DATA = "too little data"


class Shift(NamedTuple):
    """The model or project whose share of the requests moved most."""

    name: str
    before: float
    after: float


class Sample(NamedTuple):
    """The session and the input of each request on one side of the install."""

    sessions: Sequence[int]
    inputs: Sequence[int]
    ordered: Sequence[int]
    lengths: Counter[int]

    @classmethod
    def of(cls, sessions: Sequence[int], inputs: Sequence[int]) -> "Sample":
        return cls(sessions, inputs, sorted(inputs), Counter(sessions))

    @property
    def effective_sessions(self) -> float:
        """Kish's count: a few long sessions among many short ones weigh as few."""
        return len(self.inputs) ** 2 / sum(length**2 for length in self.lengths.values())

    def resampled_medians(self, rng: Random) -> list[float]:
        """Woodruff's way: draw the share of requests below the median, and read off a percentile.

        That share is drawn with the spread that resampling whole sessions would give it.
        """
        median = percentile(self.ordered, 0.5)
        upper = math.ceil(median)  # Integers compare several times faster with each other.
        under = Counter(compress(self.sessions, map(lt, self.inputs, repeat(upper))))
        equal: Counter[int] = Counter()
        row = -1
        for _ in range(bisect_left(self.ordered, median), bisect_right(self.ordered, median)):
            row = self.inputs.index(upper, row + 1)
            equal[self.sessions[row]] += 1
        # Requests that equal the median count half.
        below = [under.get(key, 0) + equal.get(key, 0) / 2 for key in self.lengths]
        share = sum(below) / len(self.inputs)
        excess = [
            requests - share * n for requests, n in zip(below, self.lengths.values(), strict=True)
        ]
        error = math.hypot(*excess) / len(self.inputs)
        shares = map(rng.gauss, repeat(0.5, DRAWS), repeat(error))
        return [percentile(self.ordered, min(max(share, 0.0), 1.0)) for share in shares]


def change_interval(before: Sample, after: Sample) -> Interval | None:
    """The 95% interval of the median's relative change; None with too little data."""
    sessions = round(min(before.effective_sessions, after.effective_sessions))
    if sessions < MIN_SESSIONS:
        return None
    rng = Random(SEED)
    earlier, later = before.resampled_medians(rng), after.resampled_medians(rng)
    return interval(map(relative_change, earlier, later), units=sessions)


def relative_change(before: float, after: float) -> float:
    return (after - before) / max(before, 1)


def verdict(change: Interval | None) -> StepVerdict:
    if change is None:
        return StepVerdict.TOO_LITTLE_DATA
    if change.spans(0):
        return StepVerdict.NO_CHANGE
    return StepVerdict.DECREASE if change.high < 0 else StepVerdict.INCREASE


def mix_shift(earlier: Counter[str], later: Counter[str]) -> Shift | None:
    """Takes the number of requests of each model, or project, before and after."""
    requests_before, requests_after = earlier.total(), later.total()
    shifts = [
        Shift(name, earlier[name] / requests_before, later[name] / requests_after)
        for name in sorted(earlier | later)
    ]
    if sum(max(shift.after - shift.before, 0) for shift in shifts) < MIX_SHIFT:
        return None
    return max(shifts, key=lambda shift: abs(shift.after - shift.before))
