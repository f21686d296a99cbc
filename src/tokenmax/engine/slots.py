"""Where a part of a recipe lies on this disk."""

import os
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tokenmax.agents import AGENTS, SHARED
from tokenmax.agents.recipes import Part, recipe
from tokenmax.edits.base import CREATED_FILE
from tokenmax.engine import disk
from tokenmax.engine.manifest import Record, Site
from tokenmax.engine.stored import portable


class Slot(NamedTuple):
    site: Site
    part: Part
    path: Path  # as the agent knows it
    target: Path  # with links followed

    def is_same_place(self, other: "Slot") -> bool:
        """Two agents, or two scopes, can own one part through a link."""
        return self.target == other.target and _place(self.part) == _place(other.part)

    def target_name(self, home: Path) -> str:
        """The target, spelled so that moving the home or the project does not change it."""
        anchor = self.site.root if self.site.scope == "project" else home
        return portable(self.target, disk.resolve(anchor))

    def assumed_record(self, part_hash: str, home: Path) -> Record:
        """For a part that we find in place. Behind a link we claim neither file nor folders."""
        name = PurePosixPath(self.part.path(self.site.scope))
        facts, folders = dict(self.part.edit.assumed_facts()), len(name.parts) - 1
        if self.target != disk.resolve(self.site.root) / name:
            facts.pop(CREATED_FILE, None)
            folders = 0
        return Record(part_hash, facts, self.target_name(home), folders)


def slots(site: Site) -> dict[str, Slot]:
    """By part id. An agent that a later release added has none."""
    if site.agent not in (*AGENTS, SHARED):
        return {}
    found = {}
    for part in recipe(site.agent).parts(site.scope).values():
        path = Path(os.path.normpath(site.root / part.path(site.scope)))
        found[part.id] = Slot(site, part, path, disk.resolve(path))
    return found


def _place(part: Part) -> tuple[object, ...]:
    return part.kind, tuple(part.key), part.pattern
