"""What the report finds. The structs are the keys of results.json."""

from typing import Literal

from msgspec import Struct

from tokenmax.report.stats import Interval, Label

CostVerdict = Literal["saves", "costs more", "cannot tell"]


class TaskTotals(Struct):
    """The costs are those of every counted run, passed or not."""

    ratio: float | None
    runs: int
    passed: int
    median_usd: float | None
    min_usd: float | None
    max_usd: float | None


class Totals(Struct):
    runs: int
    passed: int
    pass_rate: float | None
    spent_usd: float | None  # with the runs that are left out
    tokens: dict[str, float] | None  # in a run, by bucket; each task weighs the same
    left_out: dict[str, int]  # runs, by reason
    tasks: dict[str, TaskTotals]


class Control(Totals):
    name: str
    median_cv: float | None
    halves_ci95: Interval | None


class ArmResult(Totals):
    ratio: float | None
    ci95: Interval | None
    long_ratio: float | None
    long_ci95: Interval | None
    weighted_ratio: float | None
    context_ratio: float | None
    verdict: CostVerdict
    reason: str
    tasks_compared: int
    losing_tasks: list[str]
    flipped_to_fail: list[str]
    flipped_to_pass: list[str]


class Results(Struct):
    label: Label
    campaign: str | None
    failures: str
    min_turns: int
    seed: int
    tasks: list[str]
    long_tasks: list[str]
    short_tasks_removed: list[str]
    control: Control
    arms: dict[str, ArmResult]
    warnings: list[str]
