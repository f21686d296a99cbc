"""The one look of every command. All text is printed as it is, never read as markup."""

import io
import json
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from tokenmax.errors import UserError
from tokenmax.report.formats import cell_text, printable
from tokenmax.report.tables import Cell as Cell
from tokenmax.report.tables import Table

if TYPE_CHECKING:
    from rich.console import Console


def prepare_streams() -> None:
    for stream in ("stdin", "stdout", "stderr"):
        if getattr(sys, stream) is None:  # closed by the caller, as some schedulers do
            setattr(sys, stream, open(os.devnull, "r+"))  # noqa: SIM115
    for out in (sys.stdout, sys.stderr):
        # A pipe would get Windows' legacy code page, which lacks most of the world's letters.
        if isinstance(out, io.TextIOWrapper):
            out.reconfigure(encoding=None if out.isatty() else "utf-8", errors="backslashreplace")


def print_json(
    command: str, document: Mapping[str, object], failure: UserError | None = None
) -> None:
    result = {"command": command, "status": "ok", **document}
    if failure:
        result["status"] = "partial" if failure.code == "rollback_failed" else "failed"
        result.update(errorCode=failure.code, error=failure.message, recoveryHint=failure.hint)
    print(json.dumps(result, indent=2, default=str), flush=True)


@cache
def _console(stderr: bool) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def _print(*parts: tuple[str, str], err: bool = False, wrap: bool = True) -> None:
    """A line of (text, style). A pipe gets no style and no line breaks of ours."""
    stream = sys.stderr if err else sys.stdout
    if not stream.isatty():
        print("".join(text for text, _ in parts), file=stream, flush=True)
        return
    from rich.text import Text

    line = Text.assemble(*parts)
    _console(err).print(line, overflow="fold" if wrap else "ignore", soft_wrap=not wrap)


def say(text: str = "", style: str | None = None, *, to_copy: bool = False) -> None:
    """One line, with any blank lines around it: a line break inside is shown, as a name's would be.

    A command, path or diff is `to_copy`: it gets no line breaks of ours.
    """
    line = text.strip("\n")
    _print((text.replace(line, printable(line)), style or ""), wrap=not to_copy)


def heading(text: str) -> None:
    say(text, "bold")


def note(*lines: str) -> None:
    for line in lines:
        say(line, "dim")


def warn(*warnings: str) -> None:
    for text in warnings:
        _print(("warning: ", "yellow"), (printable(text), ""), err=True)


def error(failure: UserError) -> None:
    for line in failure.message.split("\n"):
        _print(("error: ", "bold red"), (printable(line), ""), err=True)
    for line in filter(None, failure.hint.split("\n")):
        _print(("hint: ", "cyan"), (printable(line), ""), err=True)


def listing(title: str, style: str, items: Iterable[str]) -> None:
    """A group of warnings, on stderr. In a pipe each is one line."""
    is_terminal = sys.stderr.isatty()
    _print(("\n" * is_terminal + f"{title}:", style), err=True)
    for text in (f"- {printable(item)}" for item in items):
        if is_terminal:  # Paths and commands stay in one piece, to be copied.
            from textwrap import TextWrapper  # slow to import

            whole = TextWrapper(min(_console(True).width, 100), subsequent_indent="  ")
            whole.break_long_words = whole.break_on_hyphens = False
            text = whole.fill(text)
        _print((text, ""), err=True, wrap=False)


def table(headers: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    show(Table(headers, rows))


def show(figures: Table) -> None:
    headers, rows, right = figures
    styled = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
    if not sys.stdout.isatty():
        texts = [[text for text, _ in row] for row in styled]
        _plain_table([headers, *texts] if any(headers) else texts, right)
        return
    from rich.table import Table as Grid
    from rich.text import Text

    grid = Grid(box=None, pad_edge=False, header_style="dim", show_header=any(headers))
    for position, header in enumerate(headers):
        justify_right = position in right
        grid.add_column(
            Text(cell_text(header)), justify="right" if justify_right else "left", overflow="fold"
        )
    for row in styled:
        grid.add_row(*(Text(cell_text(text), style) for text, style in row))
    _console(False).print(grid)


def _plain_table(rows: Sequence[Sequence[str]], right: Collection[int]) -> None:
    """For a pipe: one line a row, and no import of rich."""
    rows = [[cell_text(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    for row in rows:
        cells = (
            cell.rjust(widths[position]) if position in right else cell.ljust(widths[position])
            for position, cell in enumerate(row)
        )
        _print(("  ".join(cells).rstrip(), ""))


def on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """A passing bar on a terminal's stderr. Yields `update(advance=, completed=, total=, ...)`."""
    if not sys.stderr.isatty():
        yield lambda **fields: None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=_console(True), transient=True) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda **fields: bar.update(task, **fields)


@contextmanager
def reading(description: str = "Reading transcripts") -> Iterator[Callable[[int, int], None]]:
    """Yields `update(done, total)`. The bar appears only once there is something to read."""
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress(description)))
        yield lambda done, total: bar()(completed=done, total=total)
