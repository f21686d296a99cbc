"""Opens what earlier releases stored, as the record of a run in today's format.

The Node program's files have no format number, and each knows one run only. In format 1, the
record of a run holds every installation, changed or not.
"""

from collections.abc import Iterator, Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any

from tokenmax.engine.state import manifest
from tokenmax.engine.state.manifest import Installation, Installations, Site
from tokenmax.engine.state.slots import slots
from tokenmax.engine.state.stored import differing, expand, portable, typed
from tokenmax.recipes import AGENTS, SHARED
from tokenmax.recipes.recipe import recipe

HASH_KEYS = {"block": "blockHash", "file": "contentHash"}


def is_nodes(document: Mapping[str, Any]) -> bool:
    return "format" not in document and "results" in document


def everything(run: Mapping[str, Any], home: Path) -> Installations | None:
    """All that was installed after the run, if its record says."""
    return manifest.from_json(run["after"], home).installations if run.get("format") == 1 else None


def upgraded(run: Mapping[str, Any], earlier: Installations, home: Path) -> Mapping[str, Any]:
    """`earlier` is what the runs before it left. The format number stays as it was."""
    if run.get("format") == 1:
        key, sides = itemgetter("agent", "scope", "root"), (run["before"], run["after"])
        old, new = ({key(e): e for e in side} for side in (sides[0], sides[1]["installations"]))
        kept = differing(old, new, {key(move["site"]) for move in run["moves"]})
        return {**run, "before": [*kept[0].values()], "after": [*kept[1].values()]}
    if "format" in run:
        return run
    agents = [result["agent"] for result in run["results"]]
    before, after = differing(earlier, _after_node_run(earlier, run, home), set())
    changed = {"before": "", "after": "", "backup": None}
    return {
        "format": 0,
        "command": f"install {agents[0] if len(agents) == 1 else 'all'}",
        "scope": str(run.get("scope", "user")),
        "time": str(run.get("installedAt", "")),
        "files": [{"paths": [str(path)], **changed} for _, path, _ in _node_files(run, home)],
        "moves": [],
        "before": manifest.installations_to_json(before, home),
        "after": manifest.installations_to_json(after, home),
    }


def _node_files(
    run: Mapping[str, Any], home: Path
) -> Iterator[tuple[str, Path, Mapping[str, Any]]]:
    """Each agent's files in a run, in today's home."""
    results = [*run["results"], {"agent": SHARED, "changes": run.get("sharedAssets", [])}]
    for result in results:
        for change in result.get("changes", []):
            name = portable(Path(change["path"]), Path(run.get("homeDir", home)))
            yield result["agent"], expand(name, home), change


def _after_node_run(before: Installations, run: Mapping[str, Any], home: Path) -> Installations:
    installations = dict(before)
    outcomes = {result["agent"]: result.get("status") for result in run["results"]}
    for agent, path, change in _node_files(run, home):
        if agent not in (*AGENTS, SHARED) or outcomes.get(agent) in ("failed", "dry-run"):
            continue
        site = _site(agent, path, home)
        slot = next((s for s in slots(site).values() if s.path == path), None) if site else None
        if site is None or slot is None:
            continue
        if outcomes.get(agent) == "removed":
            installations.pop(site, None)
            continue
        # Its hook needs no record: the recipe knows it by its command.
        records = dict(installations[site].records) if site in installations else {}
        if part_hash := change.get(HASH_KEYS.get(slot.part.kind, "")):
            records[slot.part.id] = slot.assumed_record(typed(part_hash, str), home)
        installations[site] = Installation(records)
    return installations


def _site(agent: str, path: Path, home: Path) -> Site | None:
    """It wrote the same names below the agent's default folder, or below the project."""
    for part in recipe(agent).parts("user").values():
        depth = len(Path(part.user).parts)
        if path.parts[-depth:] == Path(part.user).parts:
            root = path.parents[depth - 1]
            at_home = root == home / recipe(agent).root.default
            return Site(agent, "user" if at_home else "project", root)
    return None
