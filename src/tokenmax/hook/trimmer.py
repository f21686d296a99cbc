"""Cuts long output down to its head, its tail and the lines that report failures. Pure."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby, takewhile, zip_longest

from tokenmax.hook import THRESHOLD
from tokenmax.hook.signals import ERROR, MENTION, VERDICT, is_pass, signal

# Characters for each part of the result.
HEAD, TAIL, FAILURES, MENTIONS = 600, 1000, 2000, 400
LINE_WIDTH = 400
# How many lines below a failure can be its details, and how far above it its heading can be.
DETAIL_LINES, HEADING_LINES = 30, 1000
# Past these, the output is left to the agent's own cut.
MAX_BYTES, MAX_LINES = 32 * 2**20, 1_000_000

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NUMBER = re.compile(r"\d+")
# Blank, indented, or source code after its line number.
_DETAIL = re.compile(r"$|\s|\d+ +\|")
_GAP_WIDTH = len("[lines 1000-2000 left out]\n")


def is_trimmable(text: str) -> bool:
    return len(text) > THRESHOLD and text.count("\n") <= MAX_LINES


def trim(text: str, full_output: str) -> str:
    """The short form of `text`, ending in a note that names the file `full_output`."""
    excerpt = _Excerpt(text)
    every_row = range(len(excerpt.lines))
    failures, mentions = _find_signals(excerpt.lines)
    # Without colours and repeats, it may all fit.
    if len(every_row) < THRESHOLD and excerpt.fits(HEAD + TAIL + FAILURES):
        excerpt.kept.update(every_row)
    else:
        excerpt.keep(every_row, HEAD)
        excerpt.keep(reversed(every_row), TAIL)
        excerpt.keep(_by_importance(failures, excerpt.lines), FAILURES)
        excerpt.keep(_first_of_each_shape(mentions, excerpt.lines), MENTIONS)
    shown = {excerpt.lines[row] for row in excerpt.kept}
    unseen = {excerpt.lines[row] for rows in failures for row in rows} - shown
    warning = f" {len(unseen)} more error lines are not shown." if unseen else ""
    return f"{excerpt.render()}\n[tokenmax: trimmed.{warning} Full output: {full_output}]"


class _Excerpt:
    """The rows of the output, a row being a line and its repeats, and those chosen to be shown."""

    def __init__(self, text: str) -> None:
        self.lines: list[str] = []
        # Row N covers the line numbers from starts[N] up to starts[N + 1].
        self.starts = [1]
        self.kept: set[int] = set()
        plain = _COLOUR.sub("", text).removesuffix("\n")
        for line, repeats in groupby(map(str.rstrip, plain.split("\n"))):
            self.lines.append(line)
            self.starts.append(self.starts[-1] + len(list(repeats)))

    def fits(self, budget: int) -> bool:
        return sum(len(self._show(row)) + 1 for row in range(len(self.lines))) <= budget

    def keep(self, rows: Iterable[int], budget: int) -> None:
        """Keep `rows`, in that order, until the budget is spent."""
        for row in rows:
            if row in self.kept or not 0 <= row < len(self.lines):
                continue
            opens_gap = self.kept.isdisjoint((row - 1, row + 1))
            budget -= len(self._show(row)) + 1 + opens_gap * _GAP_WIDTH
            if budget < 0:
                return
            self.kept.add(row)

    def render(self) -> str:
        parts = []
        expected = 0
        for row in sorted(self.kept):
            if row > expected:
                parts.append(f"[lines {self.starts[expected]}-{self.starts[row] - 1} left out]")
            parts.append(self._show(row))
            expected = row + 1
        return "\n".join(parts)

    def _show(self, row: int) -> str:
        line, count = _clip(self.lines[row]), self.starts[row + 1] - self.starts[row]
        return f"{line} [{count} times]" if count > 1 and line else line


@lru_cache
def _clip(line: str) -> str:
    """An over-long line keeps its two ends, and what stands around a failure in it."""
    if len(line) <= LINE_WIDTH:
        return line
    end = LINE_WIDTH // 4
    _, position = signal(line) or (MENTION, 0)
    start = min(max(end, position - end // 2), len(line) - 3 * end)
    pieces = [line[:end], line[start : start + 2 * end], line[-end:]]
    before, after = start > end, start + 3 * end < len(line)
    return pieces[0] + "[…]" * before + pieces[1] + "[…]" * after + pieces[2]


def _find_signals(lines: list[str]) -> tuple[list[list[int]], list[int]]:
    """The rows that report a failure, by rank, and those that only mention one."""
    ranked: dict[int, list[int]] = {VERDICT: [], ERROR: [], MENTION: []}
    for row, found in enumerate(map(signal, lines)):
        if found:
            ranked[found[0]].append(row)
    return [ranked[VERDICT], ranked[ERROR]], ranked[MENTION]


def _by_importance(failures: list[list[int]], lines: list[str]) -> Iterator[int]:
    """Each kind of failure once, then its neighbours, then its look-alikes, then more context."""
    firsts = []
    for rows in failures:
        for row in _first_of_each_shape(rows, lines):
            firsts.append(row)
            yield row
    yield from (row + step for row in firsts for step in (1, -1))
    yield from _first_of_each(failures[VERDICT], lines)
    yield from (heading for row in firsts for heading in _heading(row, lines))
    yield from (row + step for step in (2, -2, 3, 4) for row in firsts)
    # A line for each failure in turn, so that a long one does not use up the room of the others.
    details = zip_longest(*(_details(row, lines) for row in firsts))
    yield from filter(None, chain.from_iterable(details))
    yield from _first_of_each(failures[ERROR], lines)


def _heading(row: int, lines: list[str]) -> list[int]:
    """The line that an indented failure stands under: linters name the file only there."""
    upwards = range(row, max(row - HEADING_LINES, -1), -1)
    return next(([above] for above in upwards if not _DETAIL.match(lines[above])), [])


def _details(row: int, lines: list[str]) -> Iterator[int]:
    """The diff, source or stack below a failure."""
    downwards = range(row + 1, min(row + 1 + DETAIL_LINES, len(lines)))
    return takewhile(lambda r: _DETAIL.match(lines[r]) and not is_pass(lines[r]), downwards)


def _first_of_each(rows: list[int], lines: list[str]) -> Iterable[int]:
    return sorted({lines[row]: row for row in reversed(rows)}.values())


def _first_of_each_shape(rows: list[int], lines: list[str]) -> Iterator[int]:
    """Lines that differ only in their numbers have one shape."""
    seen = set()
    for row in rows:
        shape = _NUMBER.sub("", lines[row])
        if shape not in seen:
            seen.add(shape)
            yield row
