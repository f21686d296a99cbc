"""Reads the results.sqlite of THOL, a public benchmark of token optimizers for Claude Code."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import field

from tokenmax.errors import UserError
from tokenmax.trial.report.cells import LARGEST
from tokenmax.trial.report.runs import RunRow, imported

# Follows the number in its column of versions.
VERSION_SUFFIX = " (Claude Code)"

_Count = Annotated[int, msgspec.Meta(ge=0)] | None
_Amount = Annotated[float, msgspec.Meta(ge=0, le=LARGEST)] | None


class _TholRun(msgspec.Struct):
    """Its columns, under the names of a `RunRow`."""

    arm: str = field(name="competitor")
    task: str
    status: str
    passed: bool | None = field(name="success")
    cost_usd: _Amount = field(name="total_cost_usd")
    rep: _Count = None
    campaign: str | None = field(default=None, name="claude_version")
    model: str | None = None
    started_at: str | None = None
    input_tokens: _Count = None
    cache_read_tokens: _Count = None
    cache_write_tokens: _Count = field(default=None, name="cache_creation_tokens")
    output_tokens: _Count = None
    turns: _Count = field(default=None, name="num_turns")
    wall_ms: _Amount = None


def read(path: Path) -> list[RunRow]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            rows = [
                msgspec.convert(dict(row), _TholRun, strict=False)
                for row in database.execute("SELECT * FROM runs")
            ]
    except (sqlite3.Error, msgspec.ValidationError) as error:
        raise UserError(
            f"{path} is not a results.sqlite of tokenmax or THOL: {error}.",
            "Export the runs as a CSV with the columns arm, task, passed and cost_usd.",
        ) from None
    return [imported(_run(row)) for row in rows]


def _run(row: _TholRun) -> RunRow:
    fields = msgspec.structs.asdict(row)
    fields |= {name: fields[name] or "" for name in ("campaign", "model", "started_at")}
    wall_ms = fields.pop("wall_ms")
    return RunRow(**fields, seconds=None if wall_ms is None else wall_ms / 1000)
