"""Finds result files and merges their runs into one trial, refusing what cannot be compared."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from tokenmax.errors import UserError
from tokenmax.history.pricing.prices import PriceList, Tokens
from tokenmax.recipes import AGENTS
from tokenmax.report.formats import plural
from tokenmax.report.stats import Label
from tokenmax.trial import store
from tokenmax.trial.report import csv_runs, thol
from tokenmax.trial.report.runs import BUCKETS, OK, RunRow

APART = "Report on them one at a time."


class MergedRuns(NamedTuple):
    runs: list[RunRow]
    control: str
    campaign: str
    label: Label
    warnings: list[str]


def find(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for its results.sqlite, or for those of the shards in it."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = [path] if path.exists() else []
        if path.is_dir():
            depths = (sorted(path.glob("*/" * depth + store.FILE_NAME)) for depth in range(3))
            found = next(filter(None, depths), [])
        if not found:
            cause = f"holds no {store.FILE_NAME}" if path.is_dir() else "does not exist"
            raise UserError(
                f"{path} {cause}.",
                "Name the --out folder of `tokenmax trial run`, or a CSV file itself.",
            )
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def load(files: Sequence[Path], *, campaign: str | None, control: str | None) -> MergedRuns:
    warnings: list[str] = []
    by_file = _read(files, warnings)
    merged: Counter[RunRow] = Counter()
    for runs in by_file.values():
        # Equal rows in one file are separate runs; in two files they are copies.
        merged |= Counter(runs)
    if copies := sum(map(len, by_file.values())) - merged.total():
        warnings.append(f"{plural(copies, 'run')} found in two files counted once.")
    if not merged:
        raise UserError(
            f"There are no runs in {', '.join(map(str, files))}.",
            "Let `tokenmax trial run` finish some, then retry.",
        )
    labels = {run.label: file for file, runs in by_file.items() for run in runs}
    if len(labels) > 1:
        raise UserError(
            f"{labels[Label.REHEARSAL]} holds a rehearsal and "
            f"{labels[Label.BENCHMARK_COUNTERFACTUAL]} real runs, which are never mixed.",
            APART,
        )
    runs = _one_spelling(_of_campaign(list(merged.elements()), campaign))
    runs.sort(key=lambda run: (run.arm, run.task, run.rep or 0, run.started_at, run.cost_usd or 0))
    control = _control(runs, control)
    runs = [run._replace(is_control=run.arm == control) for run in runs]
    return MergedRuns(runs, control, runs[0].campaign, runs[0].label, warnings + _mixtures(runs))


def priced(trial: MergedRuns, prices: PriceList) -> MergedRuns:
    """Fill in the cost of runs that have token counts but had no price when they ran."""

    def with_cost(run: RunRow) -> RunRow:
        if run.cost_usd is not None or not (counts := run.tokens):
            return run
        tokens = Tokens(cache_write_5m=counts.pop("cache_write"), **counts)
        own = prices.of(run.agent) if run.agent in AGENTS else prices
        return run._replace(cost_usd=own.cost(run.model, tokens, requests=run.turns or 1))

    runs = [with_cost(run) for run in trial.runs]
    unused = ["--prices changed nothing: it prices only runs that have tokens and no cost."]
    warnings = trial.warnings + prices.file_warnings + unused * (runs == trial.runs)
    return trial._replace(runs=runs, warnings=warnings)


def _read(files: Sequence[Path], warnings: list[str]) -> dict[Path, list[RunRow]]:
    by_file, ours = {}, {}
    for file in files:
        # A pipe can be read only once, and can only hold a CSV.
        if not file.is_file() or store.application_id(file) is None:
            by_file[file] = csv_runs.read(file, warnings)
        elif store.is_ours(file):
            ours[file] = store.read(file)
            by_file[file] = [_from_store(run) for run in ours[file]]
        else:
            by_file[file] = thol.read(file)
    _check_same_trial(ours)
    return by_file


def _check_same_trial(by_file: dict[Path, list[store.Run]]) -> None:
    first: dict[str, tuple[Path, object]] = {}
    for file, runs in by_file.items():
        for run in runs:
            for name, definition in (
                (f"arm {run.arm}", (run.arm_digest, run.agent, run.model)),
                (f"task {run.task}", run.task_digest),
            ):
                other, known = first.setdefault(name, (file, definition))
                if known != definition and other != file:
                    raise UserError(
                        f"{other} and {file} are different trials: the {name} is not the same.",
                        APART,
                    )


def _from_store(run: store.Run) -> RunRow:
    saved = msgspec.structs.asdict(run)
    return RunRow(
        **{name: saved[name] for name in RunRow._fields if name in saved and name != "label"},
        **{f"{bucket}_tokens": saved[bucket] for bucket in BUCKETS},
        campaign="",
        status=OK if run.valid else run.reason or "invalid",
        seconds=run.wall_seconds,
        label=Label(run.label),
    )


def _of_campaign(runs: list[RunRow], wanted: str | None) -> list[RunRow]:
    def short(campaign: str) -> str:
        return campaign.removesuffix(thol.VERSION_SUFFIX)

    campaigns = defaultdict(list)
    for run in runs:
        campaigns[short(run.campaign).casefold()].append(run._replace(campaign=short(run.campaign)))
    if wanted is None and len(campaigns) == 1:
        return campaigns.popitem()[1]
    if wanted is not None and (chosen := campaigns.get(short(wanted).casefold())):
        return chosen
    names = ", ".join(
        f"{found[0].campaign or 'unnamed'} ({plural(len(found), 'run')})"
        for _, found in sorted(campaigns.items())
    )
    cause = "There are several campaigns" if wanted is None else f"There is no campaign {wanted}"
    hint = "Pick one with --campaign NAME." if any(campaigns) else "Leave --campaign out."
    raise UserError(f"{cause}. Found: {names}.", hint)


def _one_spelling(runs: list[RunRow]) -> list[RunRow]:
    """In a typed file `Control` and `control` are one arm. The commonest spelling names it."""

    def usual(names: list[str]) -> dict[str, str]:
        return {name.casefold(): name for name, _ in reversed(Counter(names).most_common())}

    arms, tasks = usual([run.arm for run in runs]), usual([run.task for run in runs])
    return [
        run._replace(arm=arms[run.arm.casefold()], task=tasks[run.task.casefold()]) for run in runs
    ]


def _control(runs: list[RunRow], wanted: str | None) -> str:
    arms = {run.arm.casefold(): run.arm for run in runs}
    marked = sorted({run.arm for run in runs if run.is_control})
    hint = f"Name the arm to compare with: --control NAME. The arms: {', '.join(arms.values())}."
    if not wanted and len(marked) > 1:
        raise UserError(f"Several arms are marked as the control: {', '.join(marked)}.", hint)
    name = wanted or (marked[0] if marked else "control")
    if name.casefold() not in arms:
        raise UserError(f"The runs have no arm named {name}.", hint)
    return arms[name.casefold()]


def _mixtures(runs: list[RunRow]) -> list[str]:
    """Warnings about what changed during the trial, and may pass for an arm's effect."""
    found = defaultdict(set)
    for run in runs:
        if run.status == OK:
            found[f"The runs used several versions of {run.agent}"].add(run.agent_version)
            found[f"The arm {run.arm} used several models"].add(run.model)
    return [
        f"{what} ({', '.join(sorted(values - {''}))}), which can move the cost by itself."
        for what, values in found.items()
        if len(values - {""}) > 1
    ]
