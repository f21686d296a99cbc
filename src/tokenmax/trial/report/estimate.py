"""The arithmetic of a paired trial: ratios per task, their interval, and the control's noise."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from random import Random
from statistics import fmean, geometric_mean, median, stdev

from tokenmax.report import stats
from tokenmax.report.stats import Interval
from tokenmax.trial.report.runs import RunRow

DRAWS = 10_000
# Each task's runs are resampled this often, once; the draws over tasks take those in turn.
RUN_DRAWS = 1000
# Below this, tasks say too little about how the effect varies between them.
MIN_TASKS = 5


@dataclass(frozen=True)
class Pairing:
    """One quantity on one task: in the passed runs of the control and of an arm."""

    seed: str
    control: list[float]
    passed: list[float]
    failures: int  # runs of the arm that count at the control's mean

    @property
    def ratio(self) -> float:
        runs = len(self.passed) + self.failures
        return (sum(self.passed) / fmean(self.control) + self.failures) / runs

    @cached_property
    def resampled_log_ratios(self) -> list[float]:
        rng = Random(self.seed)
        runs = [*map(complex, self.passed), *[1j] * self.failures]
        controls = stats.resampled_sums(self.control, rng, RUN_DRAWS)
        return [
            math.log((arm.real * len(self.control) / control + arm.imag) / len(runs))
            for arm, control in zip(
                stats.resampled_sums(runs, rng, RUN_DRAWS), controls, strict=True
            )
        ]


def pair(
    control: Sequence[RunRow],
    arm: Sequence[RunRow],
    quantity: Callable[[RunRow], float | None],
    *,
    drop_failures: bool,
) -> Pairing | None:
    """None when one side has nothing to compare."""

    def values(runs: Sequence[RunRow]) -> list[float]:
        return [value for run in runs if run.passed and (value := quantity(run))]

    failures = 0 if drop_failures else sum(not run.passed for run in arm)
    pairing = Pairing(f"{stats.SEED} {arm[0].task}", values(control), values(arm), failures)
    # Failures alone stand for an arm only where it has no pass that went unmeasured.
    only_failed = failures and failures == len(arm)
    return pairing if pairing.control and (pairing.passed or only_failed) else None


def overall_ratio(pairings: Sequence[Pairing]) -> float | None:
    return geometric_mean(pairing.ratio for pairing in pairings) if pairings else None


def weighted_ratio(pairings: Sequence[Pairing]) -> float | None:
    """The cost of doing every task once, over the control's."""
    weights = [fmean(pairing.control) for pairing in pairings]
    return fmean([pairing.ratio for pairing in pairings], weights) if pairings else None


def ratio_interval(pairings: Sequence[Pairing]) -> Interval | None:
    """Resamples tasks, then both arms' runs within each. None with too few tasks.

    That alone is too narrow for few tasks whose effects differ, so it is widened to hold
    Student's interval over the tasks.
    """
    tasks = len(pairings)
    if tasks < MIN_TASKS:
        return None
    supplies = [cycle(pairing.resampled_log_ratios) for pairing in pairings]
    draws = stats.resamples(supplies, Random(stats.SEED), DRAWS)
    drawn = stats.interval(sum(map(next, picked)) / tasks for picked in draws)
    student = stats.student_interval([math.log(pairing.ratio) for pairing in pairings])
    return Interval(math.exp(min(drawn.low, student.low)), math.exp(max(drawn.high, student.high)))


def noise_floor(costs_by_task: Sequence[list[float]]) -> tuple[float | None, Interval | None]:
    """The median of the tasks' deviation over mean, and the ratio between random halves of runs."""
    repeated = [costs for costs in costs_by_task if len(costs) > 1]
    if not repeated:
        return None, None
    rng = Random(stats.SEED)

    def split(costs: list[float]) -> float:
        half = len(costs) // 2
        dealt = rng.sample(costs, 2 * half)
        return sum(dealt[:half]) / sum(dealt[half:])

    ratios = (geometric_mean(map(split, repeated)) for _ in range(RUN_DRAWS))
    spread = median(stdev(costs) / fmean(costs) for costs in repeated)
    return spread, stats.interval(ratios)
