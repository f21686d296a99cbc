"""The results as rows and sentences, the same on the terminal and on the page."""

from collections.abc import Iterator

from tokenmax.report.formats import MISSING, compact, dollars, percent, plural
from tokenmax.report.stats import Interval
from tokenmax.report.tables import Cell, Table
from tokenmax.trial.report.results import ArmResult, Results, Totals
from tokenmax.trial.report.runs import BUCKETS

TONES = {"saves": "green", "costs more": "red", "cannot tell": "dim"}


def ratio(value: float | None) -> str:
    return MISSING if value is None else f"{value:.3f}"


def span(interval: Interval | None) -> str:
    return f"{interval.low:.2f}–{interval.high:.2f}" if interval else MISSING


def scope(results: Results) -> str:
    runs = sum(arm.runs for arm in _every_arm(results).values())
    campaign = f", campaign {results.campaign}" if results.campaign else ""
    tasks = f"{plural(len(results.tasks), 'task')} ({len(results.long_tasks)} long)"
    return f"{plural(runs, 'run')} on {tasks}{campaign}"


def costs(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            ratio(arm.ratio),
            span(arm.ci95),
            ratio(arm.long_ratio),
            ratio(arm.weighted_ratio),
            f"{arm.passed}/{arm.runs}",
            (arm.verdict, TONES[arm.verdict]),
        ]
        for name, arm in results.arms.items()
    ]
    control = results.control
    rows.append([control.name, "", "", "", "", f"{control.passed}/{control.runs}", ""])
    return Table(("Arm", "Ratio", "95%", "Long", "Total", "Passed", "Verdict"), rows, range(1, 6))


def tokens(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            *(compact(arm.tokens[bucket] if arm.tokens else None) for bucket in BUCKETS),
            ratio(arm.context_ratio) if isinstance(arm, ArmResult) else "",
        ]
        for name, arm in _every_arm(results).items()
    ]
    headers = ("Arm", "Fresh", "Cache read", "Cache write", "Output", "Input ratio")
    return Table(headers, rows, range(1, 6))


def task(results: Results, name: str) -> Table:
    rows: list[list[Cell]] = []
    for arm_name, arm in _every_arm(results).items():
        if found := arm.tasks.get(name):
            loses = isinstance(arm, ArmResult) and name in arm.losing_tasks
            rows.append(
                [
                    arm_name,
                    (ratio(found.ratio), "red" * loses) if isinstance(arm, ArmResult) else "",
                    *map(dollars, (found.median_usd, found.min_usd, found.max_usd)),
                    f"{found.passed}/{found.runs}",
                ]
            )
    return Table(("Arm", "Ratio", "Median", "Minimum", "Maximum", "Passed"), rows, range(1, 6))


def remarks(results: Results) -> Iterator[str]:
    """What the terminal has room for."""
    undecided = (it for it in results.arms.values() if results.label == "rehearsal" or not it.ci95)
    yield from dict.fromkeys(f"No verdict: {arm.reason}." for arm in undecided)
    for name, arm in results.arms.items():
        # With many arms the page lists them all, and here only a winner's losses matter.
        if arm.losing_tasks and (arm.verdict == "saves" or len(results.arms) <= 3):
            yield f"Losing tasks of {name}: {', '.join(arm.losing_tasks)}."
    yield from flips(results)


def flips(results: Results) -> Iterator[str]:
    for name, arm in results.arms.items():
        if arm.flipped_to_fail:
            yield f"{name} fails where the control passes: {', '.join(arm.flipped_to_fail)}."
        if arm.flipped_to_pass:
            yield f"{name} passes where the control fails: {', '.join(arm.flipped_to_pass)}."


def notes(results: Results) -> Iterator[str]:
    control = results.control
    if results.failures == "drop":
        yield "Failed runs are dropped."
    else:
        yield "A failed run counts as no saving."
    if removed := results.short_tasks_removed:
        yield f"Removed, as under {results.min_turns} turns: {', '.join(removed)}."
    if control.halves_ci95:
        yield (
            f"Noise floor: the control's cost varies by {percent(control.median_cv, 0)} from run "
            f"to run, and half of its runs against the other half gives "
            f"{span(control.halves_ci95)}."
        )
    else:
        yield "Noise floor: unknown, because the control has no task with two priced passes."


def _every_arm(results: Results) -> dict[str, Totals]:
    return {**results.arms, results.control.name: results.control}
