"""A live check's result as tables."""

import os
from collections.abc import Iterator
from pathlib import Path

from tokenmax.doctor.verdict import LiveResult
from tokenmax.report.tables import Cell, Table

FILES_SHOWN = 8
STYLES = {"ok": "green", "fired": "green", "obeyed": "green", "not_shown": "dim"}
STYLES |= dict.fromkeys(("failed", "larger", "ignored"), "red")
WORDS = {"not_shown": "set; a first request cannot show its effect"}
PARTS = {"system": "system prompt", "other": "the rest"}


def findings(live: LiveResult, home: Path) -> Table:
    rows: list[list[Cell]] = []
    for label, cell in _rows(live):
        text, style = (cell, "") if isinstance(cell, str) else cell
        rows.append([label.ljust(10), (text.replace(f" {home}{os.sep}", f" ~{os.sep}"), style)])
    return Table(("", ""), rows)


def request_sizes(live: LiveResult) -> Table:
    sides = [side for side in (live.request, live.request_without_levers) if side]
    rows = [
        [PARTS.get(part, part.replace("_", " ")), *(f"{side[part]:,}" for side in sides)]
        for part in sides[0]
    ]
    headers = [f"First request, {live.model}", "Bytes", "Without our levers"]
    return Table(headers[: 1 + len(sides)], rows, (1, 2))


def _rows(live: LiveResult) -> Iterator[tuple[str, Cell]]:
    yield "result", _state(live.status)
    if live.status == "not_checked":
        yield "reason", live.reason or ""
    yield from (("problem", problem) for problem in live.problems)
    if live.shell_works is None:
        return
    if live.guidance_loaded or not live.levers or live.problems:
        yield "guidance", "in the request" if live.guidance_loaded else "not in the request"
    yield "shell", "works" if live.shell_works else "broken"
    for hook in live.hooks:
        text, style = _state(hook.status)
        yield "hook", (f"{hook.name}: {text}", style)
    for name, lever in live.levers.items():
        text, style = _state(str(lever["status"]))
        change = f", {lever['bytes']:+,} bytes" if lever["bytes"] else ""
        yield "lever", (f"{name}: {text}{change}", style)
    for other in live.hooks_not_run:
        yield "not run", (f"{other['program']} ({other['event']} hook in {other['path']})", "dim")
    yield "we add", f"{live.added_bytes:>7,} bytes to every request"
    files = live.instruction_files
    for position, file in enumerate(files[:FILES_SHOWN]):
        yield "" if position else "your files", f"{file['bytes']:>7,} bytes in {file['path']}"
    if rest := files[FILES_SHOWN:]:
        yield "", f"{sum(int(file['bytes']) for file in rest):>7,} bytes in {len(rest)} more"
    yield from (("note", note) for note in live.notes)


def _state(status: str) -> tuple[str, str]:
    return WORDS.get(status, status.replace("_", " ")), STYLES.get(status, "yellow")
