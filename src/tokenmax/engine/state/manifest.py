"""The record of everything that is installed: ~/.tokenmax/current.json.

It names parts, never the files to change: those come from the recipes. So no manifest, however
damaged, can point us at a file that is not ours.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax import __version__
from tokenmax.config.choices import MODES
from tokenmax.edits.base import Facts
from tokenmax.engine.state.stored import expand, portable, typed
from tokenmax.recipes import SHARED
from tokenmax.recipes.content import in_order
from tokenmax.recipes.probes import Probe

SCOPES = ("user", "project")


class Site(NamedTuple):
    """One agent in one place: a config folder, or a project."""

    agent: str
    scope: str
    root: Path

    @property
    def inode(self) -> int | None:
        return self.root.stat().st_ino if self.scope == "project" else None


class Record(NamedTuple):
    hash: str  # of our part alone
    facts: Facts
    target: str  # where the path led; if that changes, we no longer claim the file or its folders
    folders: int  # how many of the folders above the file we created
    inherited: bool = False  # found in place, as another machine's tokenmax would have left it


class Installation(NamedTuple):
    records: Mapping[str, Record]
    mode: str = "stable"
    hooks: bool = True
    tools: tuple[str, ...] | None = None  # pinned by --tools
    active: bool = True  # False: only levers, or parts that the user had edited, are there
    inode: int | None = None  # of a project's folder, by which it is known after a move
    rtk_hook: bool = True
    levers: Mapping[str, Any] = {}  # their values; they need no active installation
    tuned_at: Mapping[str, str] = {}  # when each lever got its value


Installations = Mapping[Site, Installation]
NOTHING = Installation({}, active=False)


class Manifest(NamedTuple):
    installations: Installations
    probes: Mapping[str, Probe]  # spares `status` from starting programs

    def active_sites(self) -> list[Site]:
        installed = self.installations.items()
        return [site for site, found in installed if found.active and site.agent != SHARED]


def to_json(manifest: Manifest, home: Path) -> dict[str, object]:
    return {
        "version": __version__,
        "installations": installations_to_json(manifest.installations, home),
        "probes": {name: probe._asdict() for name, probe in manifest.probes.items()},
    }


def from_json(document: Mapping[str, Any], home: Path) -> Manifest:
    probes = {name: Probe(**probe) for name, probe in document["probes"].items()}
    return Manifest(installations_from_json(document["installations"], home), probes)


def site_to_json(site: Site, home: Path) -> dict[str, object]:
    return {"agent": site.agent, "scope": site.scope, "root": portable(site.root, home)}


def site_from_json(entry: Any, home: Path) -> Site:
    if entry["scope"] not in SCOPES:
        raise ValueError("an unknown scope")
    return Site(typed(entry["agent"], str), entry["scope"], expand(entry["root"], home))


def installations_to_json(installations: Installations, home: Path) -> list[dict[str, object]]:
    """Most projects have the same records, so the later ones give the first one's root instead."""
    entries = []
    texts: dict[int, str] = {}  # by identity, for those that were read as one
    firsts: dict[tuple[str, str, str], object] = {}
    for site, found in installations.items():
        entry = site_to_json(site, home) | found._asdict()
        if id(found.records) not in texts:
            texts[id(found.records)] = repr(found.records)
        if (key := (site.agent, site.scope, texts[id(found.records)])) in firsts:
            entry["records"] = firsts[key]
        else:
            firsts[key], entry["records"] = entry["root"], _records_to_json(found.records)
        entries.append(entry)
    return entries


def installations_from_json(entries: Any, home: Path) -> Installations:
    installations: dict[Site, Installation] = {}
    for entry in typed(entries, list):
        site = site_from_json(entry, home)
        if isinstance(first := entry["records"], str):
            records = installations[Site(site.agent, site.scope, expand(first, home))].records
        else:
            records = _records(entry["records"])
        choices = {name: read(entry[name]) for name, read in _CHOICES.items() if name in entry}
        installations[site] = Installation(records, **choices)
    return installations


def _records_to_json(records: Mapping[str, Record]) -> dict[str, object]:
    """The parts in one file share its facts, so only the first of them spells these out."""
    entries: dict[str, object] = {}
    facts: dict[str, Facts] = {}
    for part, record in records.items():
        entries[part] = entry = record._asdict()
        if not record.inherited:
            del entry["inherited"]
        if facts.get(record.target) == record.facts:
            del entry["facts"]
        facts[record.target] = record.facts
    return entries


def _records(entries: Any) -> dict[str, Record]:
    records = {}
    facts: dict[str, Facts] = {}
    for part, entry in entries.items():
        target = typed(entry["target"], str)
        if "facts" in entry or target not in facts:
            facts[target] = typed(entry["facts"], dict)
        folders, inherited = typed(entry["folders"], int), entry.get("inherited") is True
        records[part] = Record(typed(entry["hash"], str), facts[target], target, folders, inherited)
    return records


def _mode(value: Any) -> str:
    if value not in MODES:
        raise ValueError("an unknown mode")
    return str(value)


# How each field of an Installation is read back. An older file lacks the newer ones, which then
# have their defaults.
_CHOICES: Mapping[str, Callable[[Any], Any]] = {
    "mode": _mode,
    "hooks": lambda value: typed(value, bool),
    "tools": lambda value: None if value is None else in_order(typed(value, list)),
    "active": lambda value: typed(value, bool),
    "inode": lambda value: value and typed(value, int),
    "rtk_hook": lambda value: typed(value, bool),
    "levers": lambda value: typed(value, dict),
    "tuned_at": lambda value: {name: typed(time, str) for name, time in value.items()},
}
