"""Reads what the Node program recorded. Each of its manifests knows one run only."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tokenmax.engine.state.manifest import Installation, Installations, Site
from tokenmax.engine.state.slots import slots
from tokenmax.engine.state.stored import expand, portable, typed
from tokenmax.recipes import AGENTS, SHARED
from tokenmax.recipes.recipe import recipe

HASH_KEYS = {"block": "blockHash", "file": "contentHash"}


def files(run: Mapping[str, Any], home: Path) -> Iterator[tuple[str, Path, Mapping[str, Any]]]:
    """Each agent's files in a run, in today's home."""
    results = [*run["results"], {"agent": SHARED, "changes": run.get("sharedAssets", [])}]
    for result in results:
        for change in result.get("changes", []):
            name = portable(Path(change["path"]), Path(run.get("homeDir", home)))
            yield result["agent"], expand(name, home), change


def after_run(before: Installations, run: Mapping[str, Any], home: Path) -> Installations:
    installations = dict(before)
    outcomes = {result["agent"]: result.get("status") for result in run["results"]}
    for agent, path, change in files(run, home):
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
