"""How far the median input per request moves from week to week, with no install to move it.

People's work changes, so a week's conversations resemble each other and a week is one
observation, however many it holds. Levels are logarithms: a change is then a difference.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from tokenmax.history.times import WEEK
from tokenmax.report.stats import Interval, percentile, student_975

MIN_WEEKS = 2
# Standard errors. Over twelve weeks, chance gives one history in twenty such a slope.
CLEAR_TREND = 1.8


class Week(NamedTuple):
    number: float  # Counted from the split.
    level: float
    share: float  # Of its side's requests.


class Side(NamedTuple):
    """The weeks with requests before the split, or after it."""

    weeks: list[Week]

    @classmethod
    def of(cls, times: Sequence[float], inputs: Sequence[int], split: float) -> "Side":
        weeks, start = [], 0
        while start < len(times):
            number = (times[start] - split) // WEEK
            end = bisect_left(times, split + (number + 1) * WEEK, start + 1)
            median = percentile(sorted(inputs[start:end]), 0.5)
            weeks.append(Week(number, math.log(max(median, 1)), (end - start) / len(times)))
            start = end
        return cls(weeks)

    @property
    def concentration(self) -> float:
        """One over Kish's count of the weeks, in which a quiet week is only part of one."""
        return sum(week.share**2 for week in self.weeks)

    @property
    def weeks_needed(self) -> int:
        return max(MIN_WEEKS - round(1 / self.concentration), 0)

    @property
    def middle(self) -> float:
        return sum(week.number * week.share for week in self.weeks)

    def centred(self) -> list[Week]:
        middle, mean = self.middle, sum(week.level * week.share for week in self.weeks)
        return [Week(number - middle, level - mean, share) for number, level, share in self.weeks]


def change_interval(before: Side, after: Side, change: float) -> Interval | None:
    """Student's 95% interval around the median's relative `change`; None with too few weeks.

    A steady rise or fall looks like a step wherever it is cut. So where the weeks show one in the
    step's direction, the interval also takes in what is left of the step beyond that trend.
    """
    if before.weeks_needed or after.weeks_needed:
        return None
    weeks = before.centred() + after.centred()
    concentration = before.concentration + after.concentration
    degrees = max(round(1 / before.concentration + 1 / after.concentration) - 2, 2)
    scatter = sum(week.share * week.level**2 for week in weeks)
    step = math.log(max(1 + change, 1e-9))
    reach = student_975(degrees) * math.sqrt(scatter / (2 - concentration) * concentration)
    ends = [step - reach, step + reach]

    width = sum(week.share * week.number**2 for week in weeks)
    slope = sum(week.share * week.number * week.level for week in weeks) / width
    leverage = sum((week.share * week.number) ** 2 for week in weeks) / width
    variance = max(scatter - slope**2 * width, 0) / (2 - concentration - leverage)
    slope_variance = variance * leverage / width
    if slope * step > 0 and abs(slope) > CLEAR_TREND * math.sqrt(slope_variance):
        gap = after.middle - before.middle
        error = math.sqrt(variance * concentration + slope_variance * gap**2)
        ends += [step - slope * gap + sign * student_975(degrees - 1) * error for sign in (-1, 1)]
    # No median of counts moves by more than e**30, and larger powers overflow.
    return Interval(math.expm1(min(ends)), math.expm1(min(max(ends), 30)))
