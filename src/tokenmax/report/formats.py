"""What every report shares: number formats, and the writing of HTML, CSV and JSON files."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TextIO

from tokenmax import __version__
from tokenmax.resources import resource

MISSING = "n/a"
KIND_TITLES = {
    "input": "Fresh input",
    "cache_read": "Cache reads",
    "cache_write": "Cache writes",
    "output": "Output",
}
# A spreadsheet runs a cell that begins with one of these as a formula.
FORMULA_STARTS = ("=", "+", "-", "@")
# Controls but the tab, the marks that break or reverse a line, and undecodable bytes.
UNPRINTABLE = r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    return re.sub(UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text)


def cell_text(text: str) -> str:
    return printable(text).replace("\t", r"\t")


def count(value: float | None) -> str:
    """12,345"""
    return MISSING if value is None else f"{round(value):,}"


def compact(value: float | None) -> str:
    """950, 12.3k, 4.56M"""
    if value is None:
        return MISSING
    rounded = float(f"{value:.3g}")
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(rounded) >= size:
            return f"{rounded / size:g}{suffix}"
    return count(value)


def dollars(value: float | None) -> str:
    """$1,234.50, or $0.0796 below a dollar. None is a model without a price."""
    if value is None:
        return "unpriced"
    digits = 4 if 0 < abs(value) < 1 else 2
    return f"{'-' * (round(value, digits) < 0)}${abs(value):,.{digits}f}"


def percent(share: float | None, digits: int = 1) -> str:
    """0.755 is 75.5%"""
    return MISSING if share is None else f"{share:z,.{digits}%}"


def change(share: float | None, digits: int = 1) -> str:
    """-0.232 is -23.2%, 0.05 is +5.0%"""
    return MISSING if share is None else f"{share:+z,.{digits}%}"


def plural(number: int, noun: str) -> str:
    """1 task, 1,200 tasks"""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(names: Sequence[object], most: int) -> str:
    """a, b and 3 more"""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def write_text(path: Path, text: str) -> None:
    with _create(path) as file:
        file.write(text)


def write_json(path: Path, document: object) -> None:
    write_text(path, json.dumps(document, indent=2, allow_nan=False) + "\n")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Pass numbers as numbers and None for an empty cell: every `str` is kept as text."""
    with _create(path) as file:
        writer = csv.writer(file)
        writer.writerow(map(_as_text, header))
        # Most text repeats from row to row.
        guard = lru_cache(maxsize=4096)(_as_text)
        writer.writerows(
            [guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


def _as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return "'" * cell.lstrip().startswith(FORMULA_STARTS) + cell_text(cell)


def write_html(path: Path, template: str, context: Mapping[str, object]) -> None:
    """Render templates/reports/`template`. The number formats above are its filters."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("templates/reports")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    for number_format in (count, compact, dollars, percent, change, plural):
        environment.filters[number_format.__name__] = number_format
    write_text(path, environment.get_template(template).render(context, version=__version__))


def _create(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    # A file name that is not valid Unicode may be part of the text.
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")
