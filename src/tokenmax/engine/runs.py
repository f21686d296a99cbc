"""The state folder as readers see it: the manifest, and one record for each past run."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.engine import disk, manifest, stored
from tokenmax.engine.manifest import Installations, Manifest
from tokenmax.engine.plan import Change, Move
from tokenmax.engine.slots import slots
from tokenmax.engine.stored import expand, file_digest, portable, typed
from tokenmax.errors import UserError
from tokenmax.host import Host

REBUILD = "Move that file aside, then retry: tokenmax rebuilds it from the record of its last run."


class RunFile(NamedTuple):
    paths: tuple[Path, ...]
    before: str | None  # hashes; None: no such file
    after: str | None
    backup: str | None


class Run(NamedTuple):
    id: str
    command: str
    scope: str
    time: str
    files: tuple[RunFile, ...]
    moves: Sequence[Move]
    before: Installations
    after: Manifest | None  # None: a run of the Node program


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


def backup_name(position: int, change: Change) -> str | None:
    return None if change.before is None else f"{position:02}-{change.paths[0].name}"


def has_backups(host: Host, run: Run) -> bool:
    folder = backup_folder(host, run.id)
    return all((folder / file.backup).is_file() for file in run.files if file.backup)


def run_ids(host: Host) -> list[str]:
    """Oldest first."""
    folder = host.state_dir / "manifests"
    names = os.listdir(folder) if folder.is_dir() else []
    return sorted(name.removesuffix(".json") for name in names if name.endswith(".json"))


def read_manifest(host: Host, data: bytes | None) -> Manifest:
    """From current.json, whose bytes are `data`; without one of ours, from the runs."""

    def build(document: dict[str, Any]) -> Manifest | None:
        if "format" not in document and "results" in document:
            return None
        return manifest.from_json(document, host.home)

    if data is not None and (found := stored.load(manifest_path(host), data, build, REBUILD)):
        return found
    return _manifest_from_runs(host, data)


def read_run(host: Host, run_id: str) -> Run:
    path = record_path(host, run_id)

    def build(document: dict[str, Any]) -> Run:
        if "format" not in document:
            return _node_run(host, run_id, document)
        return Run(
            run_id,
            typed(document["command"], str),
            typed(document["scope"], str),
            typed(document["time"], str),
            files=tuple(_run_file(entry, host.home) for entry in document["files"]),
            moves=[_move(entry, host.home) for entry in document["moves"]],
            before=manifest.installations_from_json(document["before"], host.home),
            after=manifest.from_json(document["after"], host.home),
        )

    return stored.load(path, path.read_bytes(), build, "Move that file aside, then retry.")


def dump_run(run: Run, home: Path) -> bytes:
    files = [f._asdict() | {"paths": [portable(p, home) for p in f.paths]} for f in run.files]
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
            "before": manifest.installations_to_json(run.before, home),
            "after": run.after and manifest.to_json(run.after, home),
        }
    )


def run_files(changes: Sequence[Change]) -> tuple[RunFile, ...]:
    return tuple(
        RunFile(c.paths, file_digest(c.before), file_digest(c.after), backup_name(position, c))
        for position, c in enumerate(changes)
    )


def history(host: Host) -> tuple[list[Run], list[str]]:
    """The runs, newest first, and a warning for each record that cannot be read."""
    runs, warnings = [], []
    for run_id in reversed(run_ids(host)):
        try:
            runs.append(read_run(host, run_id))
        except UserError as error:
            warnings.append(error.message)
    return runs, warnings


def _run_file(entry: Any, home: Path) -> RunFile:
    backup = entry["backup"] and Path(entry["backup"]).name
    paths = tuple(expand(name, home) for name in entry["paths"])
    return RunFile(paths, entry["before"], entry["after"], backup)


def _move(entry: Any, home: Path) -> Move:
    move = Move(**entry)._replace(site=manifest.site_from_json(entry["site"], home))
    if move.part_id not in slots(move.site):
        raise ValueError(f"no part is called {move.part_id}")
    return move


def _node_run(host: Host, run_id: str, document: Mapping[str, Any]) -> Run:
    from tokenmax.engine import node_homes

    files = list(node_homes.files(document, host.home))
    agents = [result["agent"] for result in document["results"]]
    return Run(
        run_id,
        f"install {agents[0] if len(agents) == 1 else 'all'}",
        str(document.get("scope", "user")),
        str(document.get("installedAt", "")),
        tuple(RunFile((path,), "", "", None) for _, path, _ in files),
        moves=(),
        before={},
        after=None,
    )


def _manifest_from_runs(host: Host, node_current: bytes | None) -> Manifest:
    if not (ids := run_ids(host)) and node_current is None:
        return Manifest({}, {})
    if node_current is None and (last := read_run(host, ids[-1]).after):
        return last

    from tokenmax.engine import node_homes

    installations: Installations = {}

    def replay(document: dict[str, Any]) -> Installations:
        if "format" in document:
            return manifest.from_json(document["after"], host.home).installations
        return node_homes.after_run(installations, document, host.home)

    paths = [record_path(host, run_id) for run_id in ids]
    for path in paths + ([manifest_path(host)] if node_current else []):
        way_out = "Move that file aside, then retry."
        installations = stored.load(path, disk.read(path) or b"", replay, way_out)
    return Manifest(installations, {})
