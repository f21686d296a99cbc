"""Compares each arm with the control."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean, median
from typing import Any, NamedTuple

from tokenmax.errors import UserError
from tokenmax.report.stats import SEED, Interval, Label, grouped
from tokenmax.trial.report import cautions, estimate
from tokenmax.trial.report.estimate import MIN_TASKS, Pairing
from tokenmax.trial.report.results import ArmResult, Control, CostVerdict, Results, TaskTotals
from tokenmax.trial.report.runs import BUCKETS, OK, RunRow
from tokenmax.trial.report.sources import MergedRuns

LONG_TOKENS = 200_000

ByTask = dict[str, list[RunRow]]


def analyse(trial: MergedRuns, *, failures: str, min_turns: int) -> Results:
    by_arm = grouped(trial.runs, lambda run: run.arm)
    control_runs = by_arm.pop(trial.control)
    short = _short_tasks(_counted(control_runs, set()), min_turns)
    tasks = sorted({run.task for run in trial.runs} - short)
    if not tasks:
        raise UserError(
            f"The control ends every task in under {min_turns} turns.", "Lower --min-turns."
        )
    control = _counted(control_runs, short)
    long_tasks = [
        task for task, runs in control.items() if (_mean(runs, _all_tokens) or 0) >= LONG_TOKENS
    ]
    comparison = _Comparison(control, short, long_tasks, failures == "drop", trial.label)
    arms = [(name, comparison.arm(runs)) for name, runs in by_arm.items()]
    results = Results(
        label=trial.label,
        campaign=trial.campaign or None,
        failures=failures,
        min_turns=min_turns,
        seed=SEED,
        tasks=tasks,
        long_tasks=long_tasks,
        short_tasks_removed=sorted(short),
        control=_control(trial.control, control_runs, control),
        arms=dict(sorted(arms, key=lambda named: named[1].ratio or float("inf"))),
        warnings=[*trial.warnings, *cautions.about_runs(trial.runs)],
    )
    results.warnings += cautions.about_arms(results)
    return results


class _Comparison(NamedTuple):
    control: ByTask
    short: set[str]
    long_tasks: list[str]
    drop_failures: bool
    label: Label

    def arm(self, runs: list[RunRow]) -> ArmResult:
        by_task = _counted(runs, self.short)
        costs = self.pairings(by_task, lambda run: run.cost_usd)
        contexts = self.pairings(by_task, lambda run: run.context)
        every = list(costs.values())
        long = [costs[task] for task in self.long_tasks if task in costs]
        ci95 = estimate.ratio_interval(every)
        verdict, reason = _verdict(ci95, len(costs), self.label)
        flipped = [
            task
            for task, arm_runs in by_task.items()
            if task in self.control and _succeeds(arm_runs) != _succeeds(self.control[task])
        ]
        return ArmResult(
            **_totals(runs, by_task, costs),
            ratio=estimate.overall_ratio(every),
            ci95=ci95,
            long_ratio=estimate.overall_ratio(long),
            long_ci95=estimate.ratio_interval(long),
            weighted_ratio=estimate.weighted_ratio(every),
            context_ratio=estimate.overall_ratio(list(contexts.values())),
            verdict=verdict,
            reason=reason,
            tasks_compared=len(costs),
            losing_tasks=sorted(
                (task for task in costs if round(costs[task].ratio, 9) > 1),
                key=lambda task: -costs[task].ratio,
            ),
            flipped_to_fail=[task for task in flipped if not _succeeds(by_task[task])],
            flipped_to_pass=[task for task in flipped if _succeeds(by_task[task])],
        )

    def pairings(
        self, arm: ByTask, quantity: Callable[[RunRow], float | None]
    ) -> dict[str, Pairing]:
        found = {
            task: estimate.pair(control, arm[task], quantity, drop_failures=self.drop_failures)
            for task, control in self.control.items()
            if task in arm
        }
        return {task: pairing for task, pairing in found.items() if pairing}


def _verdict(ci95: Interval | None, tasks: int, label: Label) -> tuple[CostVerdict, str]:
    if label is Label.REHEARSAL:
        return "cannot tell", "a rehearsal shows that the trial works, not what it saves"
    if not tasks:
        return "cannot tell", "no task has a cost in both this arm and the control"
    if ci95 is None:
        return "cannot tell", f"too few tasks: an interval needs {MIN_TASKS}, not {tasks}"
    # Rounding keeps a floating-point speck from passing for an effect.
    if round(ci95.high, 9) < 1:
        return "saves", "the whole interval is below 1"
    if round(ci95.low, 9) > 1:
        return "costs more", "the whole interval is above 1"
    return "cannot tell", "the interval includes 1"


def _control(name: str, runs: list[RunRow], by_task: ByTask) -> Control:
    costs = [
        [run.cost_usd for run in task_runs if run.passed and run.cost_usd]
        for task_runs in by_task.values()
    ]
    median_cv, halves = estimate.noise_floor(costs)
    return Control(**_totals(runs, by_task, {}), name=name, median_cv=median_cv, halves_ci95=halves)


def _totals(runs: list[RunRow], by_task: ByTask, pairings: dict[str, Pairing]) -> dict[str, Any]:
    tasks = {task: _task(task_runs, pairings.get(task)) for task, task_runs in by_task.items()}
    counted = sum(task.runs for task in tasks.values())
    passed = sum(task.passed for task in tasks.values())
    spent = [run.cost_usd for run in runs if run.cost_usd is not None]
    return {
        "runs": counted,
        "passed": passed,
        "pass_rate": passed / counted if counted else None,
        "spent_usd": sum(spent) if spent else None,
        "tokens": _mean_tokens(by_task),
        "left_out": dict(Counter(run.status for run in runs if run.status != OK)),
        "tasks": tasks,
    }


def _task(runs: list[RunRow], pairing: Pairing | None) -> TaskTotals:
    costs = [run.cost_usd for run in runs if run.cost_usd is not None]
    return TaskTotals(
        ratio=pairing.ratio if pairing else None,
        runs=len(runs),
        passed=sum(bool(run.passed) for run in runs),
        median_usd=median(costs) if costs else None,
        min_usd=min(costs, default=None),
        max_usd=max(costs, default=None),
    )


def _mean_tokens(by_task: ByTask) -> dict[str, float] | None:
    tasks = [[counts for run in runs if (counts := run.tokens)] for runs in by_task.values()]
    if not any(tasks):
        return None
    return {
        bucket: fmean(fmean(counts[bucket] for counts in task) for task in tasks if task)
        for bucket in BUCKETS
    }


def _counted(runs: list[RunRow], without: set[str]) -> ByTask:
    counted = (run for run in runs if run.status == OK and run.task not in without)
    return grouped(counted, lambda run: run.task)


def _short_tasks(control: ByTask, min_turns: int) -> set[str]:
    """Judged by the control alone: an arm that needs fewer turns must keep its gain."""
    turns = {task: _mean(runs, lambda run: run.turns) for task, runs in control.items()}
    if min_turns and all(mean is None for mean in turns.values()):
        raise UserError("The control's runs have no turn counts.", "Leave --min-turns out.")
    return {task for task, mean in turns.items() if mean is not None and mean < min_turns}


def _mean(runs: Sequence[RunRow], quantity: Callable[[RunRow], float | None]) -> float | None:
    known = [value for run in runs if (value := quantity(run)) is not None]
    return fmean(known) if known else None


def _all_tokens(run: RunRow) -> int | None:
    return sum(tokens.values()) if (tokens := run.tokens) else None


def _succeeds(runs: list[RunRow]) -> bool:
    return 2 * sum(bool(run.passed) for run in runs) > len(runs)
