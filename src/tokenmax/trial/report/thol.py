"""Reads the results.sqlite of THOL, a public benchmark of token optimizers for Claude Code."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

import msgspec

from tokenmax.errors import UserError
from tokenmax.trial.report.cells import LARGEST
from tokenmax.trial.report.runs import RunRow, imported

# Follows the number in its column of versions.
VERSION_SUFFIX = " (Claude Code)"

_Count = Annotated[int, msgspec.Meta(ge=0)] | None
_Amount = Annotated[float, msgspec.Meta(ge=0, le=LARGEST)] | None


class _Row(msgspec.Struct):
    competitor: str
    task: str
    status: str
    success: bool | None
    total_cost_usd: _Amount
    rep: _Count = None
    claude_version: str | None = None
    model: str | None = None
    started_at: str | None = None
    input_tokens: _Count = None
    cache_read_tokens: _Count = None
    cache_creation_tokens: _Count = None
    output_tokens: _Count = None
    num_turns: _Count = None
    wall_ms: _Amount = None


def read(path: Path) -> list[RunRow]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            rows = [
                msgspec.convert(dict(row), _Row, strict=False)
                for row in database.execute("SELECT * FROM runs")
            ]
    except (sqlite3.Error, msgspec.ValidationError) as error:
        raise UserError(
            f"{path} is not a results.sqlite of tokenmax or THOL: {error}.",
            "Export the runs as a CSV with the columns arm, task, passed and cost_usd.",
        ) from None
    return [imported(_run(row)) for row in rows]


def _run(row: _Row) -> RunRow:
    return RunRow(
        campaign=row.claude_version or "",
        arm=row.competitor,
        task=row.task,
        rep=row.rep,
        status=row.status,
        passed=row.success,
        cost_usd=row.total_cost_usd,
        input_tokens=row.input_tokens,
        cache_read_tokens=row.cache_read_tokens,
        cache_write_tokens=row.cache_creation_tokens,
        output_tokens=row.output_tokens,
        turns=row.num_turns,
        seconds=None if row.wall_ms is None else row.wall_ms / 1000,
        model=row.model or "",
        started_at=row.started_at or "",
    )
