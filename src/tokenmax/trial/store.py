"""results.sqlite: one row for each run of a trial, saved as the run ends."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from tokenmax.errors import UserError, refuse_newer

FILE_NAME = "results.sqlite"
FORMAT = 1
# "tkmx" in the SQLite header tells our files from other programs' results.sqlite.
APPLICATION_ID = 0x746B6D78

RunLabel = Literal["benchmark_counterfactual", "rehearsal"]
Stop = Literal["finished", "turn_cap", "cost_cap", "timeout", "error", "interrupted"]


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """One agent session. Counts are None where the agent left no provider counters."""

    arm: str
    task: str
    rep: int  # from 1
    attempt: int = 1  # above 1 when earlier attempts were cut off; those are kept, as invalid
    is_control: bool
    # Hashes of what the arm and the task were. Runs are comparable only where these agree.
    arm_digest: str = ""
    task_digest: str = ""
    agent: str
    agent_version: str
    model: str
    effort: str | None = None
    label: RunLabel
    valid: bool
    reason: str = ""  # why the run is not valid
    passed: bool | None  # None: the verifier gave no answer
    stop: Stop = "finished"
    cost_usd: float | None  # at list prices; None for a model with no known price
    input: int | None  # fresh input alone
    cache_read: int | None
    cache_write: int | None
    output: int | None  # reasoning included
    turns: int | None  # model requests, those of subagents included
    wall_seconds: float
    started_at: str  # ISO 8601, UTC

    @property
    def slot(self) -> tuple[str, str, int]:
        return self.arm, self.task, self.rep


_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE trial_runs (
    arm TEXT NOT NULL, task TEXT NOT NULL, rep INTEGER NOT NULL, attempt INTEGER NOT NULL,
    is_control INTEGER NOT NULL, arm_digest TEXT NOT NULL, task_digest TEXT NOT NULL,
    agent TEXT NOT NULL, agent_version TEXT NOT NULL, model TEXT NOT NULL, effort TEXT,
    label TEXT NOT NULL, valid INTEGER NOT NULL, reason TEXT NOT NULL, passed INTEGER,
    stop TEXT NOT NULL, cost_usd REAL, input INTEGER, cache_read INTEGER, cache_write INTEGER,
    output INTEGER, turns INTEGER, wall_seconds REAL NOT NULL, started_at TEXT NOT NULL,
    PRIMARY KEY (arm, task, rep, attempt)
);
COMMIT;
"""


def application_id(path: Path) -> int | None:
    """From the header alone. None for a file that is not SQLite's."""
    with path.open("rb") as file:
        header = file.read(72)
    return int.from_bytes(header[68:]) if header.startswith(b"SQLite format 3\0") else None


def is_ours(path: Path) -> bool:
    return application_id(path) == APPLICATION_ID


def create(path: Path) -> None:
    """Make an empty store, unless there is one. It appears whole or not at all."""
    if not path.exists():
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        with closing(sqlite3.connect(draft)) as database:
            database.executescript(_SCHEMA)
        draft.replace(path)


def save(path: Path, run: Run) -> None:
    row = msgspec.structs.asdict(run)
    names, slots = ", ".join(row), ", ".join(f":{name}" for name in row)
    with _opened(path) as database, database:
        database.execute(f"INSERT INTO trial_runs ({names}) VALUES ({slots})", row)


def read(path: Path) -> list[Run]:
    """Every run, invalid ones too, in the order in which they ended."""
    with _opened(path) as database:
        rows = [dict(row) for row in database.execute("SELECT * FROM trial_runs ORDER BY rowid")]
        return msgspec.convert(rows, list[Run], strict=False)


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    if not is_ours(path):
        raise UserError(
            f"{path} was not written by `tokenmax trial run`.", "Choose another folder."
        )
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database:
            database.row_factory = sqlite3.Row
            refuse_newer(path, database.execute("PRAGMA user_version").fetchone()[0], FORMAT)
            yield database
    except (sqlite3.Error, msgspec.ValidationError) as error:
        raise UserError(
            f"{path}: {error}.", "Check the free disk space, or restore the file from a copy."
        ) from None
