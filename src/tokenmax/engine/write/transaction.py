"""The one writer of users' files.

1. Only the holder of the lock writes, and it first undoes any journal that a dead run left.
2. The journal and a copy of every old file are on the disk before the first file changes.
3. A file changes by one rename or unlink, so it is always whole: old or new.
4. A file is replaced only if it still holds the bytes that the plan was made from.
5. Deleting the journal is the commit. Until then any failure, or the next run, restores every
   file, except one that is by then neither old nor new.
"""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from tokenmax.edits import toml_key
from tokenmax.edits.base import Unsafe, decode
from tokenmax.engine.plan.changes import Change, Plan
from tokenmax.engine.state import manifest, runs, stored
from tokenmax.engine.write import journal
from tokenmax.engine.write.journal import Journal, JournalEntry
from tokenmax.errors import UserError
from tokenmax.system import disk
from tokenmax.system.host import Host
from tokenmax.timestamps import iso_millis

QUIET_SECONDS, LOCK_SECONDS = 0.5, 30


class Execution(NamedTuple):
    plan: Plan
    run_id: str | None = None  # None: nothing was written
    warnings: Sequence[str] = ()
    failure: UserError | None = None


def execute(
    host: Host,
    make_plan: Callable[[], Plan],
    *,
    confirm: Callable[[Plan], bool],
    keep_backups: bool,
    on_wait: Callable[[], None],
) -> Execution:
    """Plan without the lock, so that a refusal writes nothing and a prompt holds up nobody."""
    warnings: list[str] = []
    plan = make_plan()
    if runs.journal_path(host).exists():
        with locked(host, on_wait) as warnings:
            plan = make_plan()
    if plan.problems or plan.is_empty:
        return Execution(plan, warnings=warnings)
    if not confirm(plan):
        return Execution(plan, failure=UserError("Nothing was changed.", code="cancelled"))
    with locked(host, on_wait) as recovered:
        warnings += recovered
        if any(disk.read(path) != data for path, data in plan.inputs.items()):
            plan = make_plan()
        if plan.problems or plan.is_empty:
            return Execution(plan, warnings=warnings)
        outcome = _apply(host, plan, keep_backups)
    return outcome._replace(warnings=[*warnings, *outcome.warnings])


@contextmanager
def locked(host: Host, on_wait: Callable[[], None]) -> Iterator[list[str]]:
    """Hold the lock, with any dead run undone. Yields what to tell the user about that."""
    path, held = host.state_dir / "lock", ExitStack()
    try:
        folder = disk.resolve(host.state_dir)
        for parent in disk.missing_folders(folder):
            disk.make_folder(parent)
        disk.make_folder(folder, disk.PRIVATE_FOLDER)
        lock = FileLock(path, mode=disk.PRIVATE_FILE)
        try:
            held.enter_context(lock.acquire(QUIET_SECONDS))
        except Timeout:
            on_wait()
            held.enter_context(lock.acquire(LOCK_SECONDS))
    except Timeout:
        message = f"Another tokenmax has held {path} for {LOCK_SECONDS} seconds."
        raise UserError(message, "Let it finish, then retry.", code="preflight_failed") from None
    except OSError as error:
        raise disk.failure(error, path, "preflight_failed") from None
    with held:
        disk.adopt_parents_owner(path)
        yield _recover(host)


def drop_backups(host: Host, run_id: str) -> None:
    if (folder := runs.backup_folder(host, run_id)).exists():
        shutil.rmtree(folder)


def _recover(host: Host) -> list[str]:
    if (dead := journal.read(host)) is None:
        return []
    undone = journal.undo(host, dead)
    if undone.failures:
        raise _unfinished(host, dead, "An earlier run was cut off.", undone.failures)
    return [f"Run {dead.run_id} was cut off, so its changes were undone.", *undone.warnings]


def _apply(host: Host, plan: Plan, keep_backups: bool) -> Execution:
    time = _next_time(host)
    run_id = time.replace(":", "-")
    changes = [*plan.changes, *_bookkeeping(host, plan, run_id, time)]
    files = _run_files(changes)
    entries = [JournalEntry(c.target, *file[1:]) for c, file in zip(changes, files, strict=True)]
    needed = (disk.missing_folders(change.target) for change in changes if change.after is not None)
    record = Journal(run_id, entries, list(dict.fromkeys(f for found in needed for f in found)))
    try:
        with _failing_as("backup_failed", host.state_dir):
            journal.write(host, record)
            _back_up(host, record, changes)
        _write(record, changes, plan.empty_folders)
        _validate(plan, changes)
        with _failing_as("write_failed", runs.journal_path(host)):
            disk.sync_folder(host.state_dir, drive=True)
            disk.delete(runs.journal_path(host))
    except BaseException as cause:
        # Ctrl-C can land just after the commit.
        undone = journal.undo(host, record) if runs.journal_path(host).exists() else None
        if undone and undone.failures:
            reason = cause.message if isinstance(cause, UserError) else "The run was interrupted."
            return Execution(plan, failure=_unfinished(host, record, reason, undone.failures))
        if not isinstance(cause, UserError):
            raise
        cause.message += " The run was rolled back."
        return Execution(plan, warnings=undone.warnings if undone else (), failure=cause)
    with suppress(OSError):  # at worst, a power cut then undoes the run
        disk.sync_folder(host.state_dir)
        # Only the journal needed the old manifest, which grows with every project.
        for name in filter(None, (file.backup for file in files[len(plan.changes) :])):
            (runs.backup_folder(host, run_id) / name).unlink()
    if not keep_backups:
        try:
            drop_backups(host, run_id)
        except OSError as error:
            return Execution(plan, run_id, [f"{error.filename} was not deleted: {error.strerror}."])
    return Execution(plan, run_id)


def _next_time(host: Host) -> str:
    """Now, as the Node program spells it; but later than the last run if the clock went back."""
    now = datetime.now(UTC)
    for last in runs.run_ids(host)[-1:]:
        with suppress(ValueError, TypeError, OverflowError):
            then = datetime.fromisoformat(last[:10] + last[10:].replace("-", ":"))
            now = max(now, then + timedelta(milliseconds=1))
    return iso_millis(now)


def _bookkeeping(host: Host, plan: Plan, run_id: str, time: str) -> list[Change]:
    files = _run_files(plan.changes)
    run = runs.PastRun(
        run_id,
        plan.command,
        plan.scope,
        time,
        files,
        plan.moves,
        plan.before.installations,
        plan.after.installations,
    )
    contents = {
        runs.record_path(host, run_id): runs.dump_run(run, host.home),
        runs.manifest_path(host): stored.dump(manifest.to_json(plan.after, host.home)),
    }
    marker = host.state_dir / "installed_at"
    if plan.after.active_sites() and not marker.exists():
        contents[marker] = f"{time}\n".encode()
    return [
        Change((path,), disk.resolve(path), disk.read(path), data, disk.PRIVATE_FILE)
        for path, data in contents.items()
    ]


def _run_files(changes: Sequence[Change]) -> tuple[runs.RunFile, ...]:
    def described(position: int, change: Change) -> runs.RunFile:
        backup = None if change.before is None else f"{position:02}-{change.paths[0].name}"
        before, after = map(stored.file_digest, (change.before, change.after))
        return runs.RunFile(change.paths, before, after, backup)

    return tuple(starmap(described, enumerate(changes)))


def _back_up(host: Host, record: Journal, changes: Sequence[Change]) -> None:
    folder = runs.backup_folder(host, record.run_id)
    disk.make_folder(folder.parent, disk.PRIVATE_FOLDER)
    disk.make_folder(folder, disk.PRIVATE_FOLDER)
    for entry, change in zip(record.entries, changes, strict=True):
        if entry.backup and change.before is not None:
            disk.create(folder / entry.backup, change.before, like=change.target)
    for written in (folder, folder.parent, host.state_dir):
        disk.sync_folder(written, drive=written == host.state_dir)


def _write(record: Journal, changes: Sequence[Change], empty_folders: Sequence[Path]) -> None:
    for folder in record.new_folders:
        with _failing_as("write_failed", folder):
            disk.make_folder(folder)
    # All new bytes first: a full disk then stops the run before any file has changed.
    for position, change in enumerate(changes):
        if change.after is not None:
            like = change.like if change.before is None else change.target
            with _failing_as("write_failed", change.paths[0]):
                disk.create(record.temporary(position), change.after, like=like, mode=change.mode)
    for position, change in enumerate(changes):
        with _failing_as("write_failed", change.paths[0]):
            if disk.read(change.target) != change.before:
                message = f"{change.paths[0]} was changed by another program during the run."
                raise UserError(message, "Run the command again.", code="write_failed")
            if change.after is None:
                disk.delete(change.target)
            else:
                disk.replace(record.temporary(position), change.target)
    touched = (*record.new_folders, *(change.target for change in changes))
    for folder in dict.fromkeys(path.parent for path in touched):
        with _failing_as("write_failed", folder):
            disk.sync_folder(folder)
    for folder in empty_folders:
        with _failing_as("write_failed", folder):
            journal.remove_if_empty(folder)


def _validate(plan: Plan, changes: Sequence[Change]) -> None:
    """Read each file back by the name that the agent uses, and parse it as the agent would."""
    for change in changes:
        path = change.paths[0]
        with _failing_as("validation_failed", path):
            data = disk.read(path)
            if data != change.after:
                raise Unsafe("it does not hold what was written", "")
            for step in plan.steps:
                if step.slot.target == change.target and step.content is not None:
                    if step.content not in step.slot.part.edit.read(data):
                        raise Unsafe(f"the {step.slot.part.id} cannot be read back", "")
                    if path.suffix == ".toml":
                        toml_key.parse(decode(data))


@contextmanager
def _failing_as(code: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise disk.failure(error, path, code) from None
    except Unsafe as refusal:
        hint = "Close programs that write this file, then retry."
        raise UserError(f"{path}: {refusal.cause}.", hint, code=code) from None


def _unfinished(host: Host, record: Journal, reason: str, failures: Sequence[str]) -> UserError:
    return UserError(
        f"{reason} It could not be undone in full ({'; '.join(failures)}).",
        "Mend that cause and run the command again: it first finishes the undoing. "
        f"The old files are in {runs.backup_folder(host, record.run_id)}{os.sep}.",
        code="rollback_failed",
    )
