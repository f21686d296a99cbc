"""Where a part of a recipe lies on this disk."""

import os
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tokenmax.edits.base import CREATED_FILE
from tokenmax.engine.state.manifest import Record, Site
from tokenmax.engine.state.stored import portable
from tokenmax.recipes import AGENTS, SHARED
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.recipe import Part, recipe
from tokenmax.system import disk, git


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
    parts = recipe(site.agent).parts(site.scope) if site.agent in (*AGENTS, SHARED) else {}
    return _slots(site, parts.values())


def slots_called(site: Site, part_ids: Iterable[str]) -> dict[str, Slot]:
    """Levers have many parts, and the user names some, so theirs are made only when asked for."""
    return _slots(site, [part for name in part_ids if (part := find_part(*site[:2], name))])


def location(root: Path, name: str) -> str:
    """A path in `.git/` is in the repository's own folder, wherever git keeps that."""
    if name.startswith(".git/") and (top := git.top(root)):
        return f"{git.common_dir(top) or top / '.git'}/{name.removeprefix('.git/')}"
    return f"{root}/{name}"


def _slots(site: Site, parts: Collection[Part]) -> dict[str, Slot]:
    names = {part.path(site.scope) for part in parts}
    paths = {name: Path(os.path.normpath(location(site.root, name))) for name in names}
    places = {name: (path, disk.resolve(path)) for name, path in paths.items()}
    return {part.id: Slot(site, part, *places[part.path(site.scope)]) for part in parts}


@cache
def find_part(agent: str, scope: str, part_id: str) -> Part | None:
    if agent not in (*AGENTS, SHARED):
        return None
    if part := recipe(agent).parts(scope).get(part_id):
        return part
    lever = levers_of(agent).get(part_id.partition(" ")[0])
    return lever and lever.part(part_id)


def _place(part: Part) -> tuple[object, ...]:
    return (
        part.kind,
        tuple(part.key),
        part.pattern,
        part.kind in ("json_item", "line") and part.value,
    )
