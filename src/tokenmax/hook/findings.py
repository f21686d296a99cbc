"""Finds the failures and warnings of a log, and the block of lines that belongs to each. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from tokenmax.hook.signals import (
    ERROR,
    FINDING,
    MENTION,
    VERDICT,
    WARNING,
    is_detail,
    is_pass,
    is_routine,
    is_skip,
    logged_message,
    message_of,
    signal,
)

# How far a block can reach, and how far above it its heading can be.
LINES_BELOW, LINES_ABOVE, HEADING_LINES = 300, 12, 1000
# More unindented lines than this, and what follows is not the failure's diff.
LINES_OF_MESSAGE = 8
# Lines of one form that add up to more characters than this are the log's bulk.
BULK = 2000

_VARIABLE = re.compile(r"""(?<!\w)['"`‘“»«][^'"`’”»«]{0,80}['"`’”»«]|[^\s\d/\\_.]*[\d/\\_.]\S*""")
_STEM = re.compile(r"\W{0,3}[A-Za-z]{1,4}|\W{1,3}")
# What CI, docker, compose, turbo and sbt put before each line of the program that they run.
_LABEL = re.compile(
    r"\d{4}-\d\d-\d\dT[\d:]+\.\d{7}Z |#\d+ \d+\.\d+ |[a-z][\w.-]{0,60}[_-]\d+ +\| ?"
    r"|[@\w/.-]{1,60}:(?:test|build|lint|typecheck): |\[info\] (?= )"
)
_TABLE_ROW = re.compile(r"(?:[|│,\t]|  ) *[-+$]?\d[\d.]*(?:%| ?[a-zµ/]{1,5})? *(?:[|│,\t]|  ) *\S")
# A failure's message, its diff and its place.
_TELLING = re.compile(
    r"(?i)expect|actual|receiv|\bgot\b|\bwant|assert|\b(?:left|right):|error|exception|differ"
    r"|^\s*(?:[-+] ?\S|[-+]  |[>E?] |-->)|\.[a-z]\w{0,5}(?:[:(]\[?\d|\", line \d| line \d)"
)
# A diff's changed line, from its indent to its sign, and how pytest sums a diff up.
_CHANGE = re.compile(r"(?:E |#)?\s*[-+?](?![-+]{2}|-\s|>|$)")
_DIFFERENCE = re.compile(
    r"E +(?:Differing|At index|Extra items|(?:Left|Right) contains|\{.{0,300} != )"
)
_FRAME = re.compile(r"\s*(?:> \d+ \||(?:at|#|❯) .*:\d)")
# Below these a runner quotes a test or gives a report, up to its next heading.
_QUOTE = re.compile(r"[-=]{3,} (?:Captured |live log |short test summary |\S+ stdout -)")
_HEADING = re.compile(r"[_=]{3,} \S|failures:$")
_LIBRARY_FRAME = re.compile(
    r"node_modules|[( ]node:|site-packages|/lib/(?:python|ruby)|/gems/|/vendor/|/rustc/|<frozen"
    r"|/usr/(?:lib|local/go|share|include)|\bat (?:java|jdk|sun|scala|kotlin|System|Microsoft"
    r"|org\.(?:junit|apache|gradle|springframework|scalatest|testng))\."
)


class LogFindings:
    def __init__(self, lines: list[str], *, has_steps: bool = True) -> None:
        self.has_steps = has_steps
        self.lines = lines = [line[_label_width(line) :] for line in lines]
        self.ranks = {row: found[0] for row, found in enumerate(map(signal, lines)) if found}
        # The lines of one pytest explanation are one failure.
        for row in [row for row in self.ranks if row and lines[row][:2] == "E "]:
            if lines[row - 1][:2] in ("E ", "E"):
                del self.ranks[row]

    def rows(self, *ranks: int) -> list[int]:
        return [row for row, rank in self.ranks.items() if rank in ranks]

    def kinds(self, *ranks: int) -> list[list[int]]:
        """The rows of those ranks, grouped by what they say apart from names and figures."""
        groups = defaultdict(list)
        for row in self.rows(*ranks):
            rank, line = self.ranks[row], self.lines[row]
            words = _VARIABLE.sub("", message_of(line)[:200]).split()
            if line.startswith("{"):
                words = re.findall(r"[A-Za-z]{2,}\b", line[:300])
            groups[rank, *words[: 2 if rank == FINDING else 30]].append(row)
        return list(groups.values())

    def is_noise(self, row: int) -> bool:
        """Whether the row is one of many, and reports nothing."""
        line = self.lines[row]
        if self.ranks.get(row, MENTION) < MENTION or not line:
            return False
        if is_routine(line):
            return True
        form = _form(line)
        if logged_message(line) is not None:
            return self._forms[form][0] > 2
        return self._forms[form][1] > BULK and not _TABLE_ROW.search(line[:200])

    @cached_property
    def wanted(self) -> list[int]:
        """The rows that the command may have been run for: all but those known to be routine."""
        has_failed = bool(self.rows(VERDICT, ERROR))
        rows, is_quote, is_warning = [], False, False
        for row, line in enumerate(self.lines):
            rank = self.ranks.get(row, MENTION)
            is_quote = bool(_QUOTE.match(line) or (is_quote and not _HEADING.match(line)))
            is_warning = rank == WARNING or (is_warning and rank == MENTION and is_detail(line))
            is_dull = (has_failed and (is_warning or self.counts_on(row))) or (
                rank == MENTION
                and (is_routine(line, steps=self.has_steps) or logged_message(line) is not None)
            )
            if line and (is_quote or not is_dull or row in self.skips):
                rows.append(row)
        return rows

    @cached_property
    def skips(self) -> dict[int, str]:
        """The tests that did not run or were expected to fail. A logger's records are no tests."""
        rows = ((row, line) for row, line in enumerate(self.lines) if is_skip(line))
        return {row: line for row, line in rows if logged_message(line) is None}

    def counts_on(self, row: int) -> bool:
        """Whether it is the next figure of a counter."""
        line = self.lines[row]
        return line.isdecimal() and len(line) < 10 and str(int(line) - 1) == self.lines[row - 1]

    def is_telling(self, row: int) -> bool:
        return self.ranks.get(row, MENTION) <= FINDING or bool(
            _TELLING.search(self.lines[row][:300])
        )

    def is_bare(self, row: int) -> bool:
        return not any(self.lines[near] for near in self._reach(row, 1, 4))

    def heads_noise(self, row: int) -> bool:
        """Whether it only names the group of passes or warnings below it."""
        if row + 1 == len(self.lines) or _indent(self.lines[row + 1]) <= _indent(self.lines[row]):
            return False
        return self.is_noise(row + 1) or self.ranks.get(row + 1) in (FINDING, WARNING)

    def block(self, row: int) -> Iterator[int]:
        """The row and what belongs to it, the most telling first."""
        yield row
        yield from self.heading(row)
        distances = {}
        for steps, near in enumerate(self._reach(row, 1, LINES_BELOW), 1):
            distances[near] = steps * self._dullness(near)
        if self.ranks[row] <= ERROR:
            for steps, near in enumerate(self._reach(row, -1, LINES_ABOVE), 1):
                distances[near] = 3 * steps * self._dullness(near)
        yield from sorted(distances, key=distances.__getitem__)

    @cached_property
    def changes(self) -> dict[int, list[int]]:
        """For each failure with a diff below it, the changed rows and the place that follows."""
        changes = {}
        failures = self.rows(VERDICT, ERROR)
        for row, end in pairwise([*failures, len(self.lines)]):
            signs, summary, frames, prose = {}, [], [], 0
            for near in range(row + 1, end):
                line = self.lines[near][:400]
                if found := _CHANGE.match(line):
                    signs[near] = found.end()
                elif _DIFFERENCE.match(line):
                    summary.append(near)
                elif signs and _FRAME.match(line) and not _LIBRARY_FRAME.search(line):
                    frames.append(near)
                elif not is_detail(line) and not line.startswith("@@"):
                    prose += 1
                    if prose > LINES_OF_MESSAGE or is_routine(line):
                        break
            # A dash further right than the diff's own signs is text that both sides have.
            column = min(signs.values(), default=0)
            if rows := summary + [near for near, at in signs.items() if at == column]:
                changes[row] = (rows[:4] + frames[:2] + rows[4:])[:LINES_BELOW]
        return changes

    def heading(self, row: int) -> list[int]:
        """The line that an indented finding stands under: linters name the file only there."""
        upwards = range(row, max(row - HEADING_LINES, -1), -1)
        found = next((above for above in upwards if not is_detail(self.lines[above])), row)
        return [] if found == row or self.is_noise(found) else [found]

    def _reach(self, row: int, step: int, limit: int) -> Iterator[int]:
        """The rows from here to the next pass, the next finding, or the return of the noise."""
        is_failure, noise = self.ranks[row] <= ERROR, 0
        for near in range(row + step, min(max(row + step * limit, -1), len(self.lines)), step):
            line = self.lines[near]
            rank = self.ranks.get(near, MENTION)
            if is_pass(line) and rank == MENTION:
                return
            if not is_failure and (not is_detail(line) or rank < MENTION):
                return
            if rank == VERDICT or (rank < MENTION and step < 0 and self.ranks[row] != VERDICT):
                return
            if rank not in (FINDING, MENTION) and not (rank == ERROR and is_detail(line)):
                yield from [near] * (rank == ERROR and step > 0)
                return
            if self.is_noise(near):
                is_record = is_routine(line) or logged_message(line) is not None
                if is_record and not is_detail(line):
                    return
                noise += 0 if self.is_telling(near) else 1 if is_detail(line) else 4
                if noise > 12:
                    return
            yield near

    def _dullness(self, row: int) -> float:
        if _LIBRARY_FRAME.search(self.lines[row][:300]):
            return 6
        return 0.25 if self.is_telling(row) else 4 if self.is_noise(row) else 1

    @cached_property
    def _forms(self) -> dict[str, list[int]]:
        """How many lines each form has, and how many characters."""
        totals: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        for line in self.lines:
            total = totals[_form(line)]
            total[0] += 1
            total[1] += min(len(line), 200) + 1
        return totals


def _label_width(line: str) -> int:
    return found.end() if (found := _LABEL.match(line)) else 0


def _stem(word: str) -> str:
    return found[0] if (found := _STEM.match(word)) else "_"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _form(line: str) -> str:
    """How a line begins, apart from names and figures."""
    message = logged_message(line)
    words = (line[:120] if message is None else message).split()
    start = [word if word.isalpha() else _stem(word) for word in words[:2] if message is None]
    return " ".join([*start, next(filter(str.isalpha, words), "")])
