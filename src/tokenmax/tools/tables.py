"""The scorecards as tables, for the terminal and the HTML report alike."""

from collections.abc import Iterator
from typing import Any

from tokenmax.report.formats import MISSING, change, count, percent
from tokenmax.report.tables import Cell, Table

Card = dict[str, Any]
VERDICTS = {
    "tool_wins": ("tool wins", "green"),
    "only_tool_passes": ("stock fails", "green"),
    "bytes_only": ("bytes only", ""),
    "tie": ("tie", ""),
    "stock_wins": ("stock wins", "red"),
    "fails_check": ("tool fails", "red"),
}
STATUSES = {"not_installed": ("not installed", "dim"), "invalid": ("invalid", "yellow")}
UNANSWERED = {"too_long": ("too long", "yellow"), "error": ("error", "red")}


def verdict(task: Card) -> tuple[str, str]:
    return STATUSES.get(task["status"]) or VERDICTS[task["verdict"]]


def sizes_by_task(card: Card, unit: str = "bytes") -> Table:
    rows: list[list[Cell]] = [
        [name + "*" * task["unverified"], *_sizes(task, unit), verdict(task)]
        for name, task in card["tasks"].items()
    ]
    return Table(
        ["Task", "Raw", "Stock", "Tool", "vs raw", "vs stock", "Verdict"], rows, range(1, 6)
    )


def size_notes(card: Card) -> Iterator[str]:
    tasks = card["tasks"].values()
    yield "Raw: reading everything. Stock: the smallest right output of sed, grep, ls..."
    if runs := max(task["runs"] for task in tasks):
        yield f"Means of {runs} runs ({card['label']}). Less output is not yet a lower bill."
    if any(task["verdict"] == "bytes_only" for task in tasks):
        yield "bytes only: fewer bytes than the stock command, but not fewer tokens."
    if any(task["unverified"] for task in tasks):
        yield "* unverified: the task was written without its real inputs at hand."


def sizes_by_tool(card: Card) -> Table:
    rows: list[list[Cell]] = [
        [
            f"{name} {tool['version'] or ''}",
            *_sizes(tool, "bytes"),
            *(count(tool[key]) for key in ("tasks", "runs")),
            STATUSES.get(tool["status"]) or percent(tool["pass_rate"], 0),
        ]
        for name, tool in card["tools"].items()
    ]
    headers = ["Program", "Raw", "Stock", "Tool", "vs raw", "vs stock", "Tasks", "Runs", "Passed"]
    return Table(headers, rows, range(1, 9))


def _sizes(card: Card, unit: str) -> list[Cell]:
    if not card["runs"]:
        return [""] * 5
    suffix = "_tokens" if unit == "tokens" else ""
    return [
        *(count(card[f"{side}_{unit}"]) for side in ("raw", "baseline", "reduced")),
        *(change(card[f"change_vs_{side}{suffix}"]) for side in ("raw", "baseline")),
    ]


def scores_by_task(card: Card) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            *(
                UNANSWERED.get(task[f"{side}_status"]) or str(task[f"{side}_score"])
                for side in ("raw", "reduced")
            ),
            _delta(task["delta"]),
            task["model"] + " (escalated)" * bool(task["escalation"]),
        ]
        for name, task in card["tasks"].items()
    ]
    rows += [[name, "", "", "", ("not asked", "dim")] for name in card["not_asked"]]
    return Table(["Task", "Raw", "Reduced", "Delta", "Model"], rows, range(1, 4))


def scores_by_tool(card: Card) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            f"{tool['pairs']} of {tool['tasks']}",
            *(
                MISSING if tool[k] is None else f"{tool[k]:.2g}"
                for k in ("raw_score", "reduced_score")
            ),
            _delta(tool["delta"]),
            *(count(tool[key]) for key in ("model_calls", "escalations")),
        ]
        for name, tool in card["tools"].items()
    ]
    headers = ["Program", "Pairs", "Raw", "Reduced", "Delta", "Calls", "Escalations"]
    return Table(headers, rows, range(1, 7))


def _delta(delta: float | None) -> Cell:
    if not delta:
        return MISSING if delta is None else "0"
    return f"{delta:+.2g}", "green" if delta > 0 else "red"
