"""The list of what a run is about to change, and the way back from any point in that run."""

import errno
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.engine.state import runs, stored
from tokenmax.engine.state.stored import expand, file_digest, portable, typed
from tokenmax.system import disk
from tokenmax.system.host import Host


class JournalEntry(NamedTuple):
    target: Path
    before: str | None  # hashes; None: no such file
    after: str | None
    backup: str | None


class Journal(NamedTuple):
    run_id: str
    entries: Sequence[JournalEntry]
    new_folders: Sequence[Path]  # outermost first

    def temporary(self, position: int) -> Path:
        """Beside the target, since a rename is atomic only within one file system."""
        return self.entries[position].target.with_name(f".tokenmax-{self.run_id}-{position}.tmp")


class Undone(NamedTuple):
    warnings: list[str]
    failures: list[str]  # if any, the journal stays, and the next run tries again


def write(host: Host, journal: Journal) -> None:
    home = disk.resolve(host.home)
    document = {
        "runId": journal.run_id,
        "entries": [e._asdict() | {"target": portable(e.target, home)} for e in journal.entries],
        "newFolders": [portable(folder, home) for folder in journal.new_folders],
    }
    disk.write_private(runs.journal_path(host), stored.dump(document))
    disk.sync_folder(host.state_dir)


def read(host: Host) -> Journal | None:
    home = disk.resolve(host.home)

    def build(document: dict[str, Any]) -> Journal:
        run_id = typed(document["runId"], str)
        if not run_id.strip(".") or run_id != Path(run_id).name:
            raise ValueError("not a run id")
        return Journal(
            run_id,
            [
                JournalEntry(**e)._replace(target=expand(e["target"], home))
                for e in document["entries"]
            ],
            [expand(folder, home) for folder in document["newFolders"]],
        )

    if (data := disk.read(runs.journal_path(host))) is None:
        return None
    way_out = (
        f"Compare your files with the newest folder in {host.state_dir / 'backups'}, "
        "then delete the journal and retry."
    )
    return stored.load(runs.journal_path(host), data, build, way_out)


def undo(host: Host, journal: Journal) -> Undone:
    """Put back the old bytes. It can be cut off anywhere and be run again."""
    backups = runs.backup_folder(host, journal.run_id)
    outcome = Undone([], [])
    for position in range(len(journal.entries)):
        _attempt(outcome, journal.temporary(position), _delete)  # first, to free their space
    for position, entry in reversed(list(enumerate(journal.entries))):
        try:
            if warning := _restore(entry, backups, journal.temporary(position)):
                outcome.warnings.append(warning)
        except OSError as error:
            outcome.failures.append(f"{entry.target}: {error.strerror}")
    if outcome.failures:
        return outcome
    for folder in reversed(journal.new_folders):
        _attempt(outcome, folder, remove_if_empty)
    if not outcome.warnings and backups.exists():
        _attempt(outcome, backups, shutil.rmtree)
    if not outcome.failures:
        _attempt(outcome, runs.journal_path(host), _delete)
    return outcome


def remove_if_empty(folder: Path) -> None:
    try:
        if not os.listdir(folder):
            folder.rmdir()
    except OSError as error:
        # Gone, filled meanwhile, or not ours to remove: none is worth failing for.
        if error.errno in (errno.ENOSPC, errno.EIO):
            raise


def _restore(entry: JournalEntry, backups: Path, temporary: Path) -> str | None:
    now = file_digest(disk.read(entry.target))
    if now == entry.before:
        return None
    backup = backups / entry.backup if entry.backup else None
    old = disk.read(backup) if backup else None
    has_copy = file_digest(old) == entry.before
    if now != entry.after or not has_copy:
        copy = f" Its earlier text is in {backup}." if backup and has_copy else ""
        return f"{entry.target} was changed by another program meanwhile, and was left alone.{copy}"
    if old is None:
        disk.delete(entry.target)
    else:
        for folder in disk.missing_folders(entry.target):
            disk.make_folder(folder)
        disk.create(temporary, old, like=backup)
        disk.replace(temporary, entry.target)
    disk.sync_folder(entry.target.parent)
    return None


def _delete(file: Path) -> None:
    if os.path.lexists(file):
        disk.delete(file)


def _attempt(outcome: Undone, subject: Path, action: Callable[[Path], None]) -> None:
    try:
        action(subject)
    except OSError as error:
        outcome.failures.append(f"{subject}: {error.strerror}")
