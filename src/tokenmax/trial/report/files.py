"""Writes a trial's report folder."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tokenmax.report import folders, formats
from tokenmax.trial import store
from tokenmax.trial.report import tables
from tokenmax.trial.report.compare import LONG_TOKENS
from tokenmax.trial.report.estimate import MIN_TASKS
from tokenmax.trial.report.results import Results
from tokenmax.trial.report.runs import RunRow

FORMAT = 1
PAGE = "report.html"
OWN_TEXT = '"label": "(benchmark_counterfactual|rehearsal)"'
NAMES = (PAGE, "results.json", "runs.json", "runs.csv")


def folder_for(out: Path | None, paths: Sequence[Path], inputs: Sequence[Path]) -> Path:
    """`out`; else the one result folder of ours that was named; else ./trial-report."""
    if out is None:
        own = paths[0] / store.FILE_NAME
        is_one_of_ours = len(paths) == 1 and own.is_file() and store.is_ours(own)
        out = paths[0] if is_one_of_ours else Path("trial-report")
    folders.check_free(out, NAMES, inputs, OWN_TEXT)
    return out


def document(results: Results) -> dict[str, Any]:
    return {"format": FORMAT, **msgspec.to_builtins(results)}


def write(folder: Path, results: Results, runs: list[RunRow]) -> None:
    formats.write_json(folder / "results.json", document(results))
    formats.write_json(
        folder / "runs.json",
        {"format": FORMAT, "label": results.label, "runs": [run._asdict() for run in runs]},
    )
    rows = ([int(cell) if isinstance(cell, bool) else cell for cell in run] for run in runs)
    formats.write_csv(folder / "runs.csv", RunRow._fields, rows)
    page = {"results": results, "tables": tables, "axis": _axis(results)}
    limits = {"long_tokens": LONG_TOKENS, "min_tasks": MIN_TASKS}
    formats.write_html(folder / PAGE, "trial.html", page | limits)


class _LogAxis(NamedTuple):
    """Logarithmic, so that half and double lie equally far from 1."""

    low: float
    high: float

    def x(self, ratio: float) -> str:
        return f"{math.log(ratio / self.low) / math.log(self.high / self.low):.2%}"

    @property
    def ticks(self) -> list[float]:
        """Round values, far enough apart to be read on a phone."""
        ticks, least = [1.0], math.log(self.high / self.low) / 8
        for power in range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high))):
            for leading in (1, 5, 2, 1.5, 7, 3, 8, 1.2, 9, 1.1):
                tick = leading * 10.0**power
                is_clear = all(abs(math.log(tick / other)) > least for other in ticks)
                if is_clear and self.low <= tick <= self.high:
                    ticks.append(tick)
        return sorted(ticks)


def _axis(results: Results) -> _LogAxis:
    shown = [0.8, 1.25, *(results.control.halves_ci95 or ())]
    for arm in results.arms.values():
        shown += [arm.ratio or 1, arm.long_ratio or 1, *(arm.ci95 or ()), *(arm.long_ci95 or ())]
    margin = (max(shown) / min(shown)) ** 0.04
    return _LogAxis(min(shown) / margin, max(shown) * margin)
