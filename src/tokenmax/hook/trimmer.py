"""Cuts a log down to its failures, its two ends and what is unusual in it. Pure."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice, zip_longest
from typing import NamedTuple, TypeVar

from tokenmax.hook import THRESHOLD
from tokenmax.hook.findings import LogFindings
from tokenmax.hook.screen import Screen
from tokenmax.hook.signals import (
    ERROR,
    FINDING,
    MENTION,
    VERDICT,
    WARNING,
    is_detail,
    is_pass,
    is_routine,
    logged_message,
    signal,
)

# Characters for the whole result, and for the ends that it always has.
BUDGET, HEAD, TAIL, ENDING = 8000, 300, 600, 2000
# What the agent shows of a long success, which we must not show less of.
BEGINNING = 2000
# About what a failure needs for its name, its message and its place.
CORE = 250
LINE_WIDTH, FAILURE_WIDTH = 400, 1200
# No more than this many findings could ever fit.
MAX_FINDINGS = 300
# How far from the end lines that report nothing are still considered.
MAX_UNUSUAL_LINES = 20_000
# Past these, the output is left to the agent's own cut.
MAX_BYTES, MAX_LINES = 32 * 2**20, 1_000_000

NOTE = "[tokenmax: trimmed."
_GAP_WIDTH = len("[lines 100-200 left out]\n")

_NAME = re.compile(r"\w{6,}")
_RULE = re.compile(r"([_=-])\1{7,}")

_Item = TypeVar("_Item")


class Claim(NamedTuple):
    rows: Iterable[int]  # in the order in which they are wanted
    share: float  # of the room, beside the other claims
    waits: float = 0  # until the others have had this many characters


def is_trimmable(text: str) -> bool:
    return len(text) > THRESHOLD and text.count("\n") <= MAX_LINES


class Excerpt:
    """The rows of a log that are shown."""

    def __init__(self, screen: Screen, findings: LogFindings, head: int = HEAD) -> None:
        self.screen, self.lines, self.findings = screen, screen.lines, findings
        self.is_crowded = len(findings.rows(VERDICT)) > BUDGET // CORE * 2
        self.kept: set[int] = set()
        self.size = 0
        rows = range(len(self.lines))
        # Without colours and repeats, it may all fit.
        if len(rows) < BUDGET and sum(map(len, self.lines)) + len(rows) < BUDGET // 3:
            self._keep(rows, BUDGET)
            return
        self._keep(rows, head)
        self._keep(reversed(rows), self.size + TAIL)
        if not findings.rows(VERDICT, ERROR):
            self._keep(findings.wanted, self.size + BEGINNING)
        self._keep(self._shared(self._claims()), BUDGET)
        # Many lines of one form are not noise for that: a test's prints are, too.
        self._keep(_from_both_ends(findings.wanted), BUDGET)

    def text(self, full_output: str) -> str:
        parts, expected = [], 0
        for row in sorted(self.kept):
            parts += [*self._gap(expected, row), self._show(row)]
            expected = row + 1
        counts = {"error": self._unseen(VERDICT, ERROR), "warning": self._unseen(FINDING, WARNING)}
        counts["skipped-test"] = len(self.findings.skips.keys() - self.kept)
        missing = "".join(
            f" {count} more {name} lines are not shown." for name, count in counts.items() if count
        )
        return "\n".join([*parts, f"{NOTE}{missing} Full output: {full_output}]"])

    def hides(self, row: int) -> bool:
        """Whether the row is left out, or shown only in part."""
        return row not in self.kept or len(self._show(row)) < len(self.lines[row])

    def _claims(self) -> list[Claim]:
        findings = self.findings
        failures = findings.kinds(VERDICT, ERROR)
        # Where nothing failed, a linter's warnings are what it was run for.
        repeats = 2 if failures else MAX_FINDINGS
        found = [rows if len(rows) < 30 else rows[:repeats] for rows in findings.kinds(FINDING)]
        warnings = [rows[:repeats] for rows in findings.kinds(WARNING)]
        mentions = [rows[:1] for rows in findings.kinds(MENTION)]
        return [
            Claim(self._shared(self._blocks(failures)), 10),
            Claim(self._diffs(), 10),
            Claim(self._shared(self._blocks(found)), 3),
            Claim(self._shared(self._blocks(warnings)), 0.5),
            Claim(self._shared(self._blocks(mentions)), 0.5),
            Claim(findings.skips, 1),
            Claim(chain(self._ending(), self._unusual()), 4),
        ]

    def _blocks(self, kinds: list[list[int]]) -> Iterator[Claim]:
        """The first of each kind comes before any second, and kinds are taken from both ends."""
        findings = self.findings
        kinds = sorted(_from_both_ends(kinds), key=lambda rows: findings.ranks[rows[0]])
        turns = zip_longest(*(rows[:MAX_FINDINGS] for rows in kinds[:MAX_FINDINGS]))
        rows = ((turn, row) for turn, rows in enumerate(turns) for row in rows if row is not None)
        chosen = list(islice(rows, MAX_FINDINGS))
        names = {row: set(_NAME.findall(self.lines[row][:LINE_WIDTH])) for _, row in chosen}
        uses = Counter(chain.from_iterable(names.values()))
        for turn, row in chosen:
            if findings.ranks[row] != VERDICT:
                yield Claim(findings.block(row), 0.5 / (1 + turn))
            else:
                # Runners name a failed test up to three times. The one with the details goes first.
                is_echo = findings.is_bare(row) and any(1 < uses[name] < 4 for name in names[row])
                yield Claim(findings.block(row), 1, waits=CORE * is_echo)

    def _diffs(self) -> Iterator[int]:
        """What changed, however far below its failure. Then the line on each side of that."""
        diffs = list(islice(self.findings.changes.items(), MAX_FINDINGS))
        yield from self._shared(Claim([row, *rows], 1) for row, rows in diffs)
        beside = (row + step for _, rows in diffs for row in rows for step in (-1, 1))
        yield from (row for row in beside if row < len(self.lines) and not is_pass(self.lines[row]))

    def _ending(self) -> Iterator[int]:
        """More of the end, where a failure that we do not recognise is most likely to be."""
        room = ENDING
        for row in reversed(range(len(self.lines))):
            line = self.findings.lines[row]
            room -= len(line) + 1
            if room < 0 or is_pass(line[:LINE_WIDTH]):
                return
            is_plain = self.findings.ranks.get(row) not in (FINDING, WARNING)
            if (
                is_plain
                and not is_routine(line)
                and logged_message(line) is None
                and _NAME.search(line)
            ):
                yield row

    def _unusual(self) -> Iterator[int]:
        """From the end upwards, what is neither noise nor part of a lesser finding."""
        findings = self.findings
        details: list[int] = []
        for row in reversed(range(len(self.lines))[-MAX_UNUSUAL_LINES:]):
            is_lesser = findings.ranks.get(row) in (FINDING, WARNING)
            if is_lesser or findings.is_noise(row) or findings.heads_noise(row):
                details = []
            elif is_detail(findings.lines[row]) and row and len(details) < 30:
                details.append(row)
            else:
                yield from (*details, row)
                details = []

    def _shared(self, claims: Iterable[Claim]) -> Iterator[int]:
        """Takes each next row from the claim that has had the least of its share."""
        queue = [(c.waits, turn, c.share, iter(c.rows)) for turn, c in enumerate(claims)]
        heapq.heapify(queue)
        while queue:
            used, turn, share, rows = heapq.heappop(queue)
            row = next(filter(self._is_new, rows), None)
            if row is not None:
                heapq.heappush(queue, (used + len(self._show(row)) / share, turn, share, rows))
                yield row

    def _keep(self, rows: Iterable[int], limit: int) -> None:
        """Keep the first of `rows`, and more until the excerpt has reached that size."""
        for count, row in enumerate(filter(self._is_new, rows)):
            # A row alone opens a gap, and one between two kept rows closes one.
            gaps = 1 - sum(self._neighbour(row, step) in self.kept for step in (1, -1))
            blank = self._neighbour(row, 1) - row - 1
            cost = len(self._show(row)) + 1 + blank + gaps * _GAP_WIDTH
            if count and self.size + cost > limit:
                return
            self.kept.add(row)
            self.size += cost

    def _is_new(self, row: int) -> bool:
        """Empty lines are not chosen: they are shown between rows that are."""
        return row not in self.kept and bool(self.lines[row])

    def _neighbour(self, row: int, step: int) -> int:
        near = row + step
        return near + step if 0 <= near < len(self.lines) and not self.lines[near] else near

    def _gap(self, start: int, end: int) -> list[str]:
        """The rows between two kept ones, if they are shorter than saying that they are not."""
        rows, starts = range(start, end), self.screen.starts
        if len(rows) < 4 and sum(len(self._show(row)) + 1 for row in rows) < _GAP_WIDTH:
            return list(map(self._show, rows))
        # An empty line goes with what it ends.
        blank = [""] * (not self.lines[start] and self.screen.count(start) == 1)
        first = starts[start + len(blank)]
        return [*blank, f"[lines {first}-{max(first, starts[end] - 1)} left out]"]

    def _show(self, row: int) -> str:
        line = self.lines[row]
        if len(line) > LINE_WIDTH:
            # A diff says better what the long line above it does.
            is_wide = self.findings.is_telling(row) and row not in self.findings.changes
            others = (*self.lines[max(row - 2, 0) : row], *self.lines[row + 1 : row + 3])
            line = _clip(line, FAILURE_WIDTH if is_wide else LINE_WIDTH, others)
        line = _RULE.sub(r"\1\1\1", line) if self.is_crowded else line
        count = self.screen.count(row)
        return f"{line} [{count} times]" if count > 1 and line else line

    def _unseen(self, *ranks: int) -> int:
        shown = {self.lines[row] for row in self.kept}
        return len({self.lines[row] for row in self.findings.rows(*ranks)} - shown)


def _from_both_ends(items: list[_Item]) -> Iterator[_Item]:
    """A compiler's first error is the cause, and a script's last."""
    return islice(chain.from_iterable(zip(reversed(items), items, strict=True)), len(items))


def _parting(line: str, other: str) -> int:
    """Where two values that begin alike, after labels like `left:` and `right:`, first differ."""
    start = other.find(line[40:100], 0, 140)
    pairs = zip(line[40:], other[start:], strict=False) if start >= 0 else ()
    return next((at for at, (one, two) in enumerate(pairs, 40) if one != two), 0)


@lru_cache
def _clip(line: str, width: int, others: tuple[str, ...]) -> str:
    """An over-long line keeps its ends, and its failure or where it parts from a line near it."""
    if len(line) <= width:
        return line
    end = width // 4
    _, position = signal(line) or (MENTION, 0)
    position = max([position, *(_parting(line, other) for other in others)])
    start = min(max(end, position - end // 2), len(line) - 3 * end)
    pieces = [line[:end], line[start : start + 2 * end], line[-end:]]
    before, after = start > end, start + 3 * end < len(line)
    return pieces[0] + "[…]" * before + pieces[1] + "[…]" * after + pieces[2]
