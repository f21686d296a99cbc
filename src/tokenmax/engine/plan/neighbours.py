"""Finds the few installations that can have a say in one file, without following every link."""

import os
from collections import defaultdict
from functools import cache
from pathlib import Path

from tokenmax.engine.state.manifest import Installations, Site
from tokenmax.engine.state.slots import Slot, find_part, location
from tokenmax.recipes.recipe import Part

Identity = tuple[int, int] | None


def identity(path: Path | str) -> Identity:
    """The same by whatever link or spelling the file is reached. None: there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


class Neighbours:
    def __init__(self, installations: Installations) -> None:
        self._users: list[Site] = []
        self._by_root: dict[Path, list[Site]] = defaultdict(list)
        self._projects: list[tuple[Site, frozenset[str]]] = []
        self._by_file: dict[str, dict[Identity, list[Site]]] = {}
        for site, installation in installations.items():
            if site.scope == "project":
                self._by_root[site.root].append(site)
                self._projects.append((site, frozenset(installation.records)))
            else:
                self._users.append(site)

    def of(self, slot: Slot) -> list[Site]:
        """Every site with a recorded part in that file or a project around it, and a few more."""
        if (sort := _sort(slot.part, slot.site.scope)) not in self._by_file:
            self._by_file[sort] = self._index(sort)
        around = (site for folder in slot.target.parents for site in self._by_root.get(folder, ()))
        return [*self._users, *around, *self._by_file[sort].get(identity(slot.target), ())]

    def _index(self, sort: str) -> dict[Identity, list[Site]]:
        sites = defaultdict(list)
        for site, part_ids in self._projects:
            for name in _files(site.agent, part_ids, sort):
                found = identity(location(site.root, name))
                # A missing file may be a link to one that is yet to be written.
                if found or os.path.lexists(site.root):
                    sites[found].append(site)
        return sites


def _sort(part: Part, scope: str) -> str:
    """Only files of one sort are linked to each other: instructions, JSON, a skill and so on."""
    path = part.path(scope)
    return os.path.basename(path) if part.kind == "file" else os.path.splitext(path)[1]


@cache
def _files(agent: str, part_ids: frozenset[str], sort: str) -> set[str]:
    parts = filter(None, (find_part(agent, "project", name) for name in part_ids))
    return {part.project for part in parts if _sort(part, "project") == sort}
