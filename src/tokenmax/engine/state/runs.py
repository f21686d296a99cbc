"""The state folder as readers see it: the manifest, and one record for each past run."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tokenmax.engine.state import manifest, older_formats, stored
from tokenmax.engine.state.manifest import Installation, Installations, Manifest, Site
from tokenmax.engine.state.slots import find_part
from tokenmax.engine.state.stored import expand, portable, typed
from tokenmax.errors import UserError
from tokenmax.system.host import Host

REBUILD = "Move that file aside, then retry: tokenmax rebuilds it from the records of its runs."

T = TypeVar("T")


class Move(NamedTuple):
    """One part's change, by its hashes; None: absent. It lets `rollback` undo just that part."""

    site: Site
    part_id: str
    before: str | None
    after: str | None


class RunFile(NamedTuple):
    paths: tuple[Path, ...]
    before: str | None  # hashes; None: no such file
    after: str | None
    backup: str | None

    @property
    def action(self) -> str:
        return "created" if self.before is None else "removed" if self.after is None else "changed"


class PastRun(NamedTuple):
    id: str
    command: str
    scope: str
    time: str
    files: tuple[RunFile, ...]
    moves: Sequence[Move]
    before: Installations  # this and `after` hold only the sites that the run touched
    after: Installations
    format: int = stored.FORMAT  # of its record; 0: by the Node program
    pruned: bool = False  # `before` has lost text that a rollback would need


def manifest_path(host: Host) -> Path:
    return host.state_dir / "current.json"


def journal_path(host: Host) -> Path:
    return host.state_dir / "journal.json"


def cut_off_warning(host: Host) -> list[str]:
    """For the commands that only read: they report a left-over journal, and leave it."""
    if not journal_path(host).exists():
        return []
    return [
        f"A run is under way or was cut off (its journal is {journal_path(host)}). "
        "The next install, repair, uninstall or rollback first undoes an interrupted run."
    ]


def record_path(host: Host, run_id: str) -> Path:
    return host.state_dir / "manifests" / f"{run_id}.json"


def backup_folder(host: Host, run_id: str) -> Path:
    return host.state_dir / "backups" / run_id


def has_backups(host: Host, run: PastRun) -> bool:
    folder = backup_folder(host, run.id)
    copies = (folder / file.backup for file in run.files if file.backup)
    return not run.pruned and all(map(Path.is_file, copies))


def run_ids(host: Host) -> list[str]:
    """Oldest first."""
    folder = host.state_dir / "manifests"
    names = os.listdir(folder) if folder.is_dir() else []
    return sorted(name.removesuffix(".json") for name in names if name.endswith(".json"))


def read_manifest(host: Host, data: bytes | None) -> Manifest:
    """From current.json, whose bytes are `data`; without one of ours, from the runs."""

    def build(document: dict[str, Any]) -> Manifest | None:
        return None if older_formats.is_nodes(document) else manifest.from_json(document, host.home)

    if data is not None and (found := stored.load(manifest_path(host), data, build, REBUILD)):
        return found
    paths = [record_path(host, run_id) for run_id in run_ids(host)]
    paths += [manifest_path(host)] if data else []
    later: list[Path] = []
    everything = partial(older_formats.everything, home=host.home)
    while (known := _load(paths[-1], everything) if paths else {}) is None:
        later.append(paths.pop())
    list(replay(host, reversed(later), installations := dict(known)))
    return Manifest(installations, {})


def read_run(host: Host, run_id: str) -> PastRun:
    def build(stored_run: dict[str, Any]) -> PastRun:
        document = older_formats.upgraded(stored_run, {}, host.home)
        before, after = _touched(document, host.home)
        return PastRun(
            run_id,
            typed(document["command"], str),
            typed(document["scope"], str),
            typed(document["time"], str),
            files=tuple(_run_file(entry, host.home) for entry in document["files"]),
            moves=[_move(entry, host.home) for entry in document["moves"]],
            before=before,
            after=after,
            format=document["format"],
            pruned=bool(document.get("pruned")),
        )

    return _load(record_path(host, run_id), build)


def dump_run(run: PastRun, home: Path) -> bytes:
    files = [f._asdict() | {"paths": [portable(p, home) for p in f.paths]} for f in run.files]
    before, after = stored.differing(run.before, run.after, {move.site for move in run.moves})
    return stored.dump(
        {
            "runId": run.id,
            "command": run.command,
            "scope": run.scope,
            "time": run.time,
            "files": files,
            "moves": [
                m._asdict() | {"site": manifest.site_to_json(m.site, home)} for m in run.moves
            ],
            "before": manifest.installations_to_json(before, home),
            "after": manifest.installations_to_json(after, home),
        }
        | ({"pruned": True} if run.pruned else {})
    )


def history(host: Host) -> tuple[list[PastRun], list[str]]:
    """The runs, newest first, and a warning for each record that cannot be read."""
    runs, warnings = [], []
    for run_id in reversed(run_ids(host)):
        try:
            runs.append(read_run(host, run_id))
        except UserError as error:
            warnings.append(error.message)
    return runs, warnings


def described(host: Host, run: PastRun) -> dict[str, object]:
    """As `history --json` lists it."""
    folder = backup_folder(host, run.id)
    return {
        "runId": run.id,
        "command": run.command,
        "scope": run.scope,
        "time": run.time,
        "changed_files": sorted(str(path) for file in run.files for path in file.paths),
        "files": [{"path": p, "action": file.action} for file in run.files for p in file.paths],
        "backup": folder if folder.is_dir() else None,
        "can_roll_back": bool(run.format) and has_backups(host, run),
    }


def replay(
    host: Host, paths: Iterable[Path], installations: dict[Site, Installation]
) -> Iterator[tuple[str, list[Site]]]:
    """Do to the installations what each run did. Yields its time, and the sites that it touched."""

    def play(stored_run: dict[str, Any]) -> tuple[str, list[Site]]:
        document = older_formats.upgraded(stored_run, installations, host.home)
        before, after = _touched(document, host.home)
        for site in before.keys() - after.keys():
            installations.pop(site, None)
        installations.update(after)
        return typed(document["time"], str), [*before, *after]

    return (_load(path, play) for path in paths)


def _load(path: Path, build: Callable[[dict[str, Any]], T]) -> T:
    return stored.load(path, path.read_bytes(), build, "Move that file aside, then retry.")


def _touched(document: Mapping[str, Any], home: Path) -> Iterator[Installations]:
    return (manifest.installations_from_json(document[side], home) for side in ("before", "after"))


def _run_file(entry: Any, home: Path) -> RunFile:
    backup = entry["backup"] and Path(entry["backup"]).name
    paths = tuple(expand(name, home) for name in entry["paths"])
    return RunFile(paths, entry["before"], entry["after"], backup)


def _move(entry: Any, home: Path) -> Move:
    move = Move(**entry)._replace(site=manifest.site_from_json(entry["site"], home))
    if not find_part(move.site.agent, move.site.scope, move.part_id):
        raise ValueError(f"no part is called {move.part_id}")
    return move
