"""The state folder as readers see it: the manifest, and one record for each past run."""

import os
from collections.abc import Iterator, Mapping, Sequence, Set
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tokenmax.engine.state import manifest, node_homes, stored
from tokenmax.engine.state.changes import Change, Move
from tokenmax.engine.state.manifest import Installation, Installations, Manifest, Site
from tokenmax.engine.state.slots import find_part
from tokenmax.engine.state.stored import expand, file_digest, portable, typed
from tokenmax.errors import UserError
from tokenmax.system import disk
from tokenmax.system.host import Host

REBUILD = "Move that file aside, then retry: tokenmax rebuilds it from the records of its runs."
MOVE_ASIDE = "Move that file aside, then retry."

Changed = Mapping[Site, Installation | None]  # None: forgotten
K = TypeVar("K")
V = TypeVar("V")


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
    before: Installations  # this and `after` hold only the sites that the run touched
    after: Manifest | None  # None: a run of the Node program
    format: int = stored.FORMAT  # of its record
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


def backup_name(position: int, change: Change) -> str | None:
    return None if change.before is None else f"{position:02}-{change.paths[0].name}"


def has_backups(host: Host, run: Run) -> bool:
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
        before, after = _touched(document, host.home)
        return Run(
            run_id,
            typed(document["command"], str),
            typed(document["scope"], str),
            typed(document["time"], str),
            files=tuple(_run_file(entry, host.home) for entry in document["files"]),
            moves=[_move(entry, host.home) for entry in document["moves"]],
            before=before,
            after=Manifest(after, {}),
            format=document["format"],
            pruned=bool(document.get("pruned")),
        )

    return stored.load(path, path.read_bytes(), build, MOVE_ASIDE)


def dump_run(run: Run, home: Path) -> bytes:
    files = [f._asdict() | {"paths": [portable(p, home) for p in f.paths]} for f in run.files]
    after = run.after.installations if run.after else {}
    before, after = _differing(run.before, after, {move.site for move in run.moves})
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


def changes(host: Host) -> Iterator[tuple[str, Changed]]:
    """Each run's time and what it made of the sites that it touched, oldest first."""
    installations: dict[Site, Installation] = {}

    def build(document: dict[str, Any]) -> tuple[str, Changed]:
        time = document["time"] if "format" in document else document.get("installedAt", "")
        return typed(time, str), _play(document, installations, host.home)

    for path in (record_path(host, run_id) for run_id in run_ids(host)):
        yield stored.load(path, path.read_bytes(), build, MOVE_ASIDE)


def _differing(
    before: Mapping[K, V], after: Mapping[K, V], also: Set[K]
) -> tuple[Mapping[K, V], Mapping[K, V]]:
    return (
        {key: value for key, value in before.items() if key in also or after.get(key) != value},
        {key: value for key, value in after.items() if key in also or before.get(key) != value},
    )


def _touched(document: Mapping[str, Any], home: Path) -> tuple[Installations, Installations]:
    """The sites that a run touched, before and after it."""
    sides = document["before"], document["after"]
    if document["format"] == 1:
        key = itemgetter("agent", "scope", "root")
        old, new = ({key(e): e for e in side} for side in (sides[0], sides[1]["installations"]))
        kept = _differing(old, new, {key(move["site"]) for move in document["moves"]})
        sides = list(kept[0].values()), list(kept[1].values())
    before, after = (manifest.installations_from_json(side, home) for side in sides)
    return before, after


def _play(
    document: Mapping[str, Any], installations: dict[Site, Installation], home: Path
) -> Changed:
    """Do to the installations what the run did."""
    if "format" in document:
        before, after = _touched(document, home)
    else:
        after = node_homes.after_run(installations, document, home)
        before, after = _differing(installations, after, set())
    for site in before.keys() - after.keys():
        installations.pop(site, None)
    installations.update(after)
    return {site: after.get(site) for site in (*before, *after)}


def _run_file(entry: Any, home: Path) -> RunFile:
    backup = entry["backup"] and Path(entry["backup"]).name
    paths = tuple(expand(name, home) for name in entry["paths"])
    return RunFile(paths, entry["before"], entry["after"], backup)


def _move(entry: Any, home: Path) -> Move:
    move = Move(**entry)._replace(site=manifest.site_from_json(entry["site"], home))
    if not find_part(move.site.agent, move.site.scope, move.part_id):
        raise ValueError(f"no part is called {move.part_id}")
    return move


def _node_run(host: Host, run_id: str, document: Mapping[str, Any]) -> Run:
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
        format=0,
    )


def _manifest_from_runs(host: Host, node_current: bytes | None) -> Manifest:
    """From the newest record of format 1, which holds everything, or else from the first run."""
    paths = [record_path(host, run_id) for run_id in run_ids(host)]
    paths += [manifest_path(host)] if node_current else []
    start = next((n for n in reversed(range(len(paths))) if _holds_everything(paths[n])), 0)
    installations: dict[Site, Installation] = {}

    def replay(document: dict[str, Any]) -> None:
        if document.get("format") == 1:
            installations.update(manifest.from_json(document["after"], host.home).installations)
        else:
            _play(document, installations, host.home)

    for path in paths[start:]:
        stored.load(path, disk.read(path) or b"", replay, MOVE_ASIDE)
    return Manifest(installations, {})


def _holds_everything(record: Path) -> bool:
    return stored.load(record, disk.read(record) or b"", lambda d: d.get("format") == 1, MOVE_ASIDE)
