"""The `--live` part of `doctor`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tokenmax.cli import output
from tokenmax.recipes.recipe import recipe
from tokenmax.report.tables import Table
from tokenmax.system.host import Host

FILES_SHOWN = 8
STYLES = {"ok": "green", "fired": "green", "obeyed": "green", "not_shown": "dim"}
STYLES |= dict.fromkeys(("failed", "larger", "ignored"), "red")
WORDS = {"not_shown": "set; a first request cannot show its effect"}
PARTS = {"system": "system prompt", "other": "the rest"}


def check_agents(
    host: Host, agents: Sequence[str], *, show_progress: bool, timeout: float
) -> dict[str, dict[str, object]]:
    """Each agent's `live` object. `timeout` is in seconds, for each start of an agent."""
    from dataclasses import asdict

    from tokenmax.doctor.run import check_all

    if show_progress:
        with output.progress("Starting the agents", total=len(agents)) as update:
            results = check_all(host, agents, timeout, lambda: update(advance=1))
    else:
        results = check_all(host, agents, timeout, lambda: None)
    return {agent: asdict(result) for agent, result in results.items()}


def show(host: Host, results: Mapping[str, Mapping[str, Any]]) -> None:
    for agent, live in results.items():
        output.heading(f"{recipe(agent).title}, live")
        rows = [(label.ljust(10), _shortened(host, cell)) for label, cell in _rows(live)]
        output.table(("", ""), rows)
        if live["request"]:
            output.say()
            output.show(_request_table(live))
        output.say()
    output.note("Run on copies of your files against a scripted model. No tokens were spent.")


def _rows(live: Mapping[str, Any]) -> Iterator[tuple[str, output.Cell]]:
    yield "result", _state(live["status"])
    if live["status"] == "not_checked":
        yield "reason", live["reason"]
    yield from (("problem", problem) for problem in live["problems"])
    if live["shell_works"] is None:
        return
    if live["guidance_loaded"] or not live["levers"] or live["problems"]:
        yield "guidance", "in the request" if live["guidance_loaded"] else "not in the request"
    yield "shell", "works" if live["shell_works"] else "broken"
    for hook in live["hooks"]:
        text, style = _state(hook["status"])
        yield "hook", (f"{hook['name']}: {text}", style)
    for name, lever in live["levers"].items():
        text, style = _state(lever["status"])
        change = f", {lever['bytes']:+,} bytes" if lever["bytes"] else ""
        yield "lever", (f"{name}: {text}{change}", style)
    for hook in live["hooks_not_run"]:
        yield "not run", (f"{hook['program']} ({hook['event']} hook in {hook['path']})", "dim")
    yield "we add", f"{live['added_bytes']:>7,} bytes to every request"
    files = live["instruction_files"]
    for position, file in enumerate(files[:FILES_SHOWN]):
        yield "" if position else "your files", f"{file['bytes']:>7,} bytes in {file['path']}"
    if rest := files[FILES_SHOWN:]:
        yield "", f"{sum(file['bytes'] for file in rest):>7,} bytes in {len(rest)} more"
    yield from (("note", note) for note in live["notes"])


def _request_table(live: Mapping[str, Any]) -> Table:
    sides = [side for side in (live["request"], live["request_without_levers"]) if side]
    rows = [
        [PARTS.get(part, part.replace("_", " ")), *(f"{side[part]:,}" for side in sides)]
        for part in live["request"]
    ]
    headers = [f"First request, {live['model']}", "Bytes", "Without our levers"]
    return Table(headers[: 1 + len(sides)], rows, (1, 2))


def _state(status: str) -> tuple[str, str]:
    return WORDS.get(status, status.replace("_", " ")), STYLES.get(status, "yellow")


def _shortened(host: Host, cell: output.Cell) -> output.Cell:
    text, style = (cell, "") if isinstance(cell, str) else cell
    return text.replace(f" {host.home}{os.sep}", f" ~{os.sep}"), style
