"""Deletes the user's text that old runs kept. Their records stay, so the history does."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.edits.toml_lines import UNENDED
from tokenmax.edits.whole_file import REPLACED
from tokenmax.engine.state import manifest, runs, stored
from tokenmax.engine.write import transaction
from tokenmax.system import disk
from tokenmax.system.host import Host


class Prunable(NamedTuple):
    run_id: str
    size: int  # the bytes that pruning it frees
    record: bytes | None  # a shorter one


def prunable(host: Host, keep: int) -> list[Prunable]:
    """Never the Node program's backups, which may be the only copy of what it reformatted."""
    history = runs.history(host)[0]
    # A lost manifest is rebuilt from the newest record of format 1, so that one stays whole.
    whole = next((run for run in history if run.format == 1), None)
    now = runs.read_manifest(host, disk.read(runs.manifest_path(host)))
    owed = {(name, facts[name]) for facts, name in _texts(manifest.to_json(now, host.home))}
    found = []
    for run in (run for run in history[keep:] if run.format):
        folder, old = runs.backup_folder(host, run.id), runs.record_path(host, run.id).read_bytes()
        is_long = run.format == 1 and run is not whole
        record = _without_texts(runs.dump_run(run, host.home) if is_long else old, owed)
        if record != old:
            found.append(Prunable(run.id, _size(folder) + len(old) - len(record), record))
        elif folder.exists():
            found.append(Prunable(run.id, _size(folder), None))
    left = (it for it in _left_by_undone_runs(host) if all(it.name < r.id for r in history[:keep]))
    return [*found, *(Prunable(folder.name, _size(folder), None) for folder in left)]


def prune(host: Host, keep: int, on_wait: Callable[[], None]) -> tuple[list[Prunable], list[str]]:
    """What was pruned, and the warnings of taking the lock."""
    with transaction.locked(host, on_wait) as warnings:
        for run in (pruned := prunable(host, keep)):
            try:
                transaction.drop_backups(host, run.run_id)
                if run.record:
                    disk.write_private(runs.record_path(host, run.run_id), run.record)
            except OSError as error:
                raise disk.failure(error, host.state_dir, "write_failed") from None
    return pruned, warnings


def _without_texts(record: bytes, owed: Collection[tuple[str, str]]) -> bytes:
    """What an uninstall has yet to give back stays, for a lost manifest is rebuilt from these."""
    document = json.loads(record)
    spent = [(it, name) for it, name in _texts(document) if (name, it[name]) not in owed]
    if any(n != UNENDED and (n, it[n]) not in owed for it, n in _texts(document["before"])):
        document["pruned"] = True  # a rollback would lose what it could no longer give back
    for facts, name in spent:
        del facts[name]
    return stored.dump(document) if spent else record


def _texts(value: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """The facts that hold text of the user's, in a stored document of any format."""
    if isinstance(value, dict) and isinstance(facts := value.get("facts"), dict):
        yield from ((facts, name) for name in facts if name.split()[0] in (REPLACED, UNENDED))
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _left_by_undone_runs(host: Host) -> list[Path]:
    """Backups without a record. Only ours have numbered names."""
    return [
        folder
        for folder in sorted(host.state_dir.glob("backups/*/"))
        if not runs.record_path(host, folder.name).exists()
        and all(re.match(r"\d\d+-", name) for name in os.listdir(folder))
    ]


def _size(folder: Path) -> int:
    return sum(
        os.lstat(os.path.join(parent, name)).st_size
        for parent, _, names in os.walk(folder)
        for name in names
    )
