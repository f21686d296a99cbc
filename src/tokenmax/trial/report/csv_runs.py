"""Reads runs from a CSV file, also after a spreadsheet has saved it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.errors import UserError
from tokenmax.report.formats import FORMULA_STARTS
from tokenmax.report.stats import Label
from tokenmax.trial.report import cells
from tokenmax.trial.report.runs import OK, RunRow, imported

MAX_BYTES = 50_000_000
HEADER_WITHIN = 50
REQUIRED = ("arm", "task", "cost_usd")
DECIMALS = ("cost_usd", "seconds")
COUNTS = ("rep", "turns", *(name for name in RunRow._fields if name.endswith("_tokens")))
# Headers are compared by their letters alone. The extra names are those of THOL's own table.
COLUMNS = {name.replace("_", ""): name for name in RunRow._fields} | {
    "competitor": "arm",
    "claudeversion": "campaign",
    "success": "passed",
    "cost": "cost_usd",
    "totalcostusd": "cost_usd",
    "cachecreationtokens": "cache_write_tokens",
    "numturns": "turns",
}
RAN = ("", OK, "done", "completed", "finished", "valid")
COLUMNS_HINT = "A CSV of runs needs the columns arm, task and cost_usd, and should have passed."


class CsvRow(NamedTuple):
    place: str
    cells: dict[str, str]

    def text(self, column: str) -> str:
        cell = self.cells.get(column, "")
        # Undo the apostrophe that kept our own runs.csv from holding a formula.
        return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell

    def error(self, column: str, cause: str, hint: str) -> UserError:
        return UserError(f"{self.place}: {column} is `{self.cells[column][:40]}`, {cause}.", hint)

    def number(self, column: str, marks: set[str]) -> float | None:
        """`marks` are the decimal marks that the file is known to use."""
        if cells.is_blank(cell := self.cells.get(column, "")):
            return None
        found = cells.readings(cell, whole=column in COUNTS)
        if not found:
            kind = "a whole number" if column in COUNTS else "a number"
            hint = "Correct that cell, or empty it." + " Costs are in dollars." * ("usd" in column)
            raise self.error(column, f"not {kind} from 0 up", hint)
        values = set(found.values())
        if len(values) > 1:
            values = {found[mark] for mark in marks}
        if len(values) != 1:
            cause = f"which may be {min(found.values()):g} or {max(found.values()):g}"
            hint = "Save the file without thousands separators, and with four or more decimals."
            raise self.error(column, cause, hint)
        return int(values.pop()) if column in COUNTS else values.pop()

    def answer(self, column: str) -> bool | None:
        if cells.is_blank(cell := self.cells.get(column, "")):
            return None
        if (answer := cells.yes_or_no(cell)) is None:
            raise self.error(column, "neither yes nor no", "Write 1 or 0 there.")
        return answer


def read(path: Path, warnings: list[str]) -> list[RunRow]:
    text = _text(path)
    delimiter = _delimiter(path, text)
    rows = list(_rows(path, text, delimiter, warnings))
    if rows and "passed" not in rows[0].cells:
        warnings.append(f"{path} has no column `passed`, so every run is taken to have passed.")
    marks = _decimal_marks(rows) or ({"."} if delimiter == "," else set())
    return [imported(_run(row, marks)) for row in rows]


def _text(path: Path) -> str:
    with path.open("rb") as file:
        raw = file.read(MAX_BYTES + 1)
    if len(raw) > MAX_BYTES:
        raise UserError(
            f"{path} is larger than {MAX_BYTES // 1_000_000} MB.", "Keep one campaign to a file."
        )
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(
            f"{path} is neither a results.sqlite nor UTF-8 text.",
            'In a spreadsheet, save it as "CSV UTF-8".',
        ) from None


def _records(
    path: Path, text: str, delimiter: str, *, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not empty, with the line on which it starts."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for record in reader:
            if any(tidy := [_tidy(cell) for cell in record]):
                yield line, tidy
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}:{line} is not valid CSV: {error}.", "Check its quotes.") from None


def _tidy(cell: str) -> str:
    """Without the differences that nobody sees, or means."""
    return " ".join(unicodedata.normalize("NFKC", cell).replace("\0", "").split())


def _columns(record: list[str]) -> list[str]:
    return [COLUMNS.get(re.sub("[^a-z]", "", cell.lower()), "") for cell in record]


def _missing(record: list[str]) -> list[str]:
    columns = _columns(record)
    return [name for name in REQUIRED if name not in columns]


def _delimiter(path: Path, text: str) -> str:
    """The one under which some early line is the header."""
    attempts = (
        (_missing(record), delimiter)
        for delimiter in ",;\t|"
        for _, record in islice(
            _records(path, text[:100_000], delimiter, strict=False), HEADER_WITHIN
        )
    )
    missing, delimiter = min(attempts, key=lambda pair: len(pair[0]), default=([*REQUIRED], ""))
    if missing:
        raise UserError(f"{path} has no column {' or '.join(missing)}.", COLUMNS_HINT)
    return delimiter


def _rows(path: Path, text: str, delimiter: str, warnings: list[str]) -> Iterator[CsvRow]:
    # Unless strict, a quote left open swallows the rest of the file in silence.
    records = _records(path, text, delimiter, strict=True)
    header = next(record for _, record in records if not _missing(record))
    columns = _columns(header)
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise UserError(f"{path} has two columns for {twice[0]}.", "Remove or rename one.")
    for line, record in records:
        place = f"{path}:{line}"
        if record[1:] == header[1:]:
            continue
        if any(record[len(header) :]):
            raise UserError(
                f"{place} has more cells than the header.",
                f"Put quotes around a cell that holds {delimiter!r}.",
            )
        padded = record + [""] * len(header)
        row = CsvRow(place, dict(zip(columns, padded, strict=False)))
        unnamed = [name for name in ("arm", "task") if not row.cells[name]]
        if not unnamed:
            yield row
        elif _is_remark([cell for cell in record if cell]):
            warnings.append(f"{place} is a note or a total, not a run, and was skipped.")
        else:
            raise UserError(f"{place} has no {unnamed[0]}.", "Fill it in on every row.")


def _is_remark(filled: list[str]) -> bool:
    """A footnote, a row of units, or a total."""
    has_number = any(cells.readings(cell, whole=False) for cell in filled)
    return not has_number or bool(re.match(r"(grand |sub)?total|sum\b", filled[0], re.IGNORECASE))


def _decimal_marks(rows: list[CsvRow]) -> set[str]:
    """The marks shown by numbers that only one of them can read, such as 0,25."""
    marks: set[str] = set()
    for row in rows:
        for column in DECIMALS:
            if len(found := cells.readings(row.cells.get(column, ""), whole=False)) == 1:
                marks.update(found)
    return marks


def _run(row: CsvRow, marks: set[str]) -> RunRow:
    fields: dict[str, Any] = {name: row.text(name) for name in RunRow._fields}
    fields |= {name: row.number(name, marks) for name in (*COUNTS, *DECIMALS)}
    is_rehearsal = fields["label"].lower() == Label.REHEARSAL
    return RunRow(**fields)._replace(
        status=OK if fields["status"].lower().rstrip(".") in RAN else fields["status"],
        passed=row.answer("passed") if "passed" in row.cells else True,
        is_control=bool(row.answer("is_control")),
        label=Label.REHEARSAL if is_rehearsal else Label.BENCHMARK_COUNTERFACTUAL,
    )
