"""Totals per task and per tool. They hold counts only, never a file's or a model's text."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from tokenmax.report import formats
from tokenmax.report.stats import Label
from tokenmax.tools import results, tables
from tokenmax.tools.results import Bench, Judged, Judgement, Measurement, Size, TaskResult
from tokenmax.tools.tables import Card

SIDES = ("raw", "baseline", "reduced")
SIZE_KEYS = [f"{side}_{unit}" for unit in Size.__struct_fields__ for side in SIDES]
# A smaller difference from the stock command is a tie.
TIE = 0.05


def efficacy(bench: Bench) -> Card:
    tasks = {task.name: _task_card(task) for task in bench.tasks}
    tools = {
        tool: _tool_card(version, [card for card in tasks.values() if card["tool"] == tool])
        for tool, version in bench.tool_versions.items()
    }
    return {
        "format": results.FORMAT,
        "suite": bench.suite,
        "source": bench.source,
        "started_at": bench.started_at,
        "label": Label.INFERRED,
        "tokenizer": bench.tokenizer,
        "tools": tools,
        "tasks": tasks,
    }


def _task_card(task: TaskResult) -> Card:
    runs = task.runs if task.status == "measured" else []
    sizes = {key: _mean_size(runs, key) for key in SIZE_KEYS}
    card = {
        "tool": task.tool,
        "title": task.title,
        "status": task.status,
        "unverified": task.unverified,
        "runs": len(runs),
        **sizes,
        "pass_rate": _mean(run.passed for run in runs),
        "seconds": _mean(run.seconds for run in runs),
        "command": runs[0].command if runs else None,
        "baseline_command": runs[0].baseline.command if runs else None,
        "baseline_passed": not runs[0].baseline.faults if runs else None,
    }
    card |= _changes(card)
    return card | {"verdict": _verdict(card) if runs else None}


def _mean_size(runs: Sequence[Measurement], key: str) -> int | None:
    side, unit = key.split("_")
    sizes = [run.baseline.size if side == "baseline" else getattr(run, side) for run in runs]
    mean = _mean(getattr(size, unit) for size in sizes)
    return None if mean is None else round(mean)


def _verdict(card: Card) -> str:
    if card["pass_rate"] < 1:
        return "fails_check"
    if not card["baseline_passed"]:
        return "only_tool_passes"
    difference = card["reduced_bytes"] - card["baseline_bytes"]
    if abs(difference) <= TIE * card["baseline_bytes"]:
        return "tie"
    if difference > 0:
        return "stock_wins"
    # Tokens are what is billed, and a rule of 70 dashes is about one of them.
    in_tokens = card["change_vs_baseline_tokens"]
    return "tool_wins" if in_tokens is None or in_tokens < -TIE else "bytes_only"


def _tool_card(version: str | None, tasks: Sequence[Card]) -> Card:
    """Sizes are sums over the measured tasks, failed checks included."""
    measured = [task for task in tasks if task["runs"]]
    tried = any(task["status"] == "invalid" for task in tasks)
    sizes = {
        key: sum(task[key] for task in measured)
        if measured and all(task[key] is not None for task in measured)
        else None
        for key in SIZE_KEYS
    }
    card = {
        "status": "measured" if measured else "invalid" if tried else "not_installed",
        "version": version,
        "tasks": len(measured),
        "runs": sum(task["runs"] for task in measured),
        **sizes,
        "pass_rate": _mean(task["pass_rate"] for task in measured),
        "baseline_passed": all(task["baseline_passed"] for task in measured) if measured else None,
    }
    return card | _changes(card)


def _changes(card: Card) -> Card:
    """-0.25 is a quarter less. A wrong output saves nothing, and a wrong baseline is no measure."""
    right = card["pass_rate"] == 1
    changes = {}
    for unit, suffix in (("bytes", ""), ("tokens", "_tokens")):
        for side, fair in (("raw", right), ("baseline", right and card["baseline_passed"])):
            other = card[f"{side}_{unit}"]
            change = round(card[f"reduced_{unit}"] / other - 1, 6) if fair and other else None
            changes[f"change_vs_{side}{suffix}"] = change
    return changes


def quality(bench: Bench, judgement: Judgement | None) -> Card:
    tool_of = {task.name: task.tool for task in bench.tasks}
    judged = [task for task in judgement.tasks if task.task in tool_of] if judgement else []
    tasks = {task.task: _judged_card(task, tool_of[task.task]) for task in judged}
    tools = {
        tool: _scores([card for card in tasks.values() if card["tool"] == tool])
        for tool in dict.fromkeys(card["tool"] for card in tasks.values())
    }
    return {
        "format": results.FORMAT,
        "judged": judgement is not None,
        "label": judgement and Label.BENCHMARK_COUNTERFACTUAL,
        "through": judgement and judgement.through,
        "model": judgement and judgement.model,
        "larger_model": judgement and judgement.larger_model,
        "not_asked": [
            task.name for task in bench.tasks if task.question and task.name not in tasks
        ],
        "tools": tools,
        "tasks": tasks,
    }


def _judged_card(task: Judged, tool: str) -> Card:
    raw, reduced = task.answers[-2:]
    return {
        "tool": tool,
        "model": raw.model,
        "raw_status": raw.status,
        "reduced_status": reduced.status,
        "raw_score": raw.score,
        "reduced_score": reduced.score,
        "delta": None if raw.score is None or reduced.score is None else reduced.score - raw.score,
        "model_calls": sum(answer.called for answer in task.answers),
        "escalation": task.escalation,
    }


def _scores(tasks: Sequence[Card]) -> Card:
    """Means over the tasks that were answered from both texts."""
    pairs = [task for task in tasks if task["delta"] is not None]
    means = {key: _mean(t[key] for t in pairs) for key in ("raw_score", "reduced_score", "delta")}
    return {
        "tasks": len(tasks),
        "pairs": len(pairs),
        **means,
        "model_calls": sum(task["model_calls"] for task in tasks),
        "escalations": sum(bool(task["escalation"]) for task in tasks),
    }


def _mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return round(fmean(present), 4) if present else None


def write_reports(folder: Path, bench: Bench, sizes: Card, scores: Card) -> list[Path]:
    paths = [folder / name for name in results.REPORT_FILES]
    data = {
        "format": results.FORMAT,
        "tokenmax_version": bench.tokenmax_version,
        "platform": bench.platform,
        "warnings": bench.warnings,
        "efficacy": sizes,
        "quality": scores,
    }
    for path, document in zip(paths, (sizes, scores, data), strict=False):
        formats.write_json(path, document)
    formats.write_html(paths[-1], "tools.html", data | {"tables": tables})
    return paths
