"""Frees the space that old runs take. Their records stay, so the history does."""

import os
from pathlib import Path
from typing import NamedTuple

from tokenmax.engine.state import runs
from tokenmax.engine.state.runs import Run
from tokenmax.engine.write import transaction
from tokenmax.system import disk
from tokenmax.system.host import Host


class Prunable(NamedTuple):
    run_id: str
    size: int  # the bytes that pruning it frees
    record: bytes | None  # a shorter one, in place of a record of format 1


def prunable(host: Host, history: list[Run], keep: int) -> list[Prunable]:
    """Never the Node program's backups, which may be the only copy of what it reformatted."""
    # A lost manifest is rebuilt from the newest record of format 1, so that one stays whole.
    whole = next((run for run in history if run.format == 1), None)
    found = []
    for run in history[keep:]:
        folder = runs.backup_folder(host, run.id)
        record = runs.dump_run(run, host.home) if run.format == 1 and run is not whole else None
        if run.after and (record or folder.exists()):
            shorter = runs.record_path(host, run.id).stat().st_size - len(record) if record else 0
            found.append(Prunable(run.id, _size(folder) + shorter, record))
    return found


def prune(host: Host, run: Prunable) -> None:
    """For the holder of the lock."""
    try:
        transaction.drop_backups(host, run.run_id)
        if run.record:
            disk.write_private(runs.record_path(host, run.run_id), run.record)
    except OSError as error:
        raise disk.failure(error, Path(error.filename or host.state_dir), "write_failed") from None


def _size(folder: Path) -> int:
    return sum(
        os.lstat(os.path.join(parent, name)).st_size
        for parent, _, names in os.walk(folder)
        for name in names
    )
