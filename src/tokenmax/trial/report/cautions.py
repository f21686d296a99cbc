"""Warnings about what a reader of the ratios alone would miss."""

from collections import Counter
from collections.abc import Iterator

from tokenmax.report.formats import percent, plural
from tokenmax.trial.report.results import Results
from tokenmax.trial.report.runs import OK, RunRow


def about_runs(runs: list[RunRow]) -> Iterator[str]:
    if reasons := Counter(run.status for run in runs if run.status != OK):
        listed = "; ".join(f"{reason.rstrip('.')} ({n})" for reason, n in reasons.most_common(5))
        yield f"{plural(reasons.total(), 'run')} not counted: {listed}. runs.csv has them all."
    unpriced = [run for run in runs if run.status == OK and run.passed and run.cost_usd is None]
    if unpriced:
        models = ", ".join(sorted({run.model for run in unpriced}))
        yield (
            f"{plural(len(unpriced), 'run')} without a cost: {models} is unpriced. "
            "Give its rates with --prices FILE."
        )


def about_arms(results: Results) -> Iterator[str]:
    control = results.control
    if not results.arms:
        yield f"There is no arm to compare with {control.name}."
    solved = {task for task, result in control.tasks.items() if result.passed}
    if unsolved := [task for task in results.tasks if task not in solved]:
        yield f"The control has no pass on {', '.join(unsolved)}, so no ratio there."
    partial = [
        f"{name} ({arm.tasks_compared})"
        for name, arm in results.arms.items()
        if 0 < arm.tasks_compared < len(solved)
    ]
    if partial:
        yield (
            f"Compared on fewer than all {len(solved)} tasks, so not to be ranked against the "
            f"other arms: {', '.join(partial)}."
        )
    for name, arm in results.arms.items():
        if arm.verdict == "saves" and (arm.pass_rate or 0) < (control.pass_rate or 0):
            yield (
                f"{name} saves, but passes {percent(arm.pass_rate)} of its runs against the "
                f"control's {percent(control.pass_rate)}."
            )
