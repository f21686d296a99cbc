"""What the user's own files add to a lever's value: the features in use, the skills that exist."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from pathlib import Path
from typing import Any

from tokenmax.engine.state.manifest import Site
from tokenmax.recipes import visibility
from tokenmax.recipes.levers import NAME, Feature, Lever, kept, levers_of, named
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.settings import dig
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host

FRONT_MATTER = r"(?ms)\A\s*+---.*?^---"
NAMING = r"(?m)^(?:name|tools|allowed-tools|skills):(.*(?:\n[ \t-].*)*)"
HEAD_CHARACTERS, MOST_ENTRIES = 8192, 200
SHARED_FOLDER = ".agents"  # several agents read skills there


def completed(
    lever: Lever, value: Any, earlier: Any, site: Site, host: Host, by_file: bool = False
) -> Any:
    """The value to record: with all that the settings decide, so that it stays the same later."""
    if lever.kind == "features":
        keep = kept(earlier if value is True and not by_file else value)
        keep = sorted({*keep, *configured_features(host, site.agent, site.scope, by_file=by_file)})
        return {"keep": keep} if keep else True
    if lever.kind == "names":
        view = View(host, site.scope)
        names = visibility.unused_skills(site.agent, view) if value is True else value
        return [name for name in names if not other_owner(site.agent, lever, name)]
    return value


def other_owner(agent: str, lever: Lever, name: str) -> str | None:
    """Another lever that sets the key for that name."""
    key, others = named(lever.sets[0], name).key, levers_of(agent).values()
    return next((it.name for it in others if any(part.key == key for part in it.parts())), None)


def missing_names(host: Host, agent: str, lever: Lever, names: Iterable[str]) -> list[str]:
    """Those for which the user has no file, here or in any project that we know of."""
    view = View(host, "user")
    folders = [view.settings_path(agent, "user").parent, *_project_folders(agent, view)]

    def exists(name: str) -> bool:
        files = [pattern.replace(NAME, name.replace(":", "/")) for pattern in lever.files]
        return any(os.path.exists(folder / file) for folder in folders for file in files)

    return [name for name in names if not exists(name)]


def configured_features(
    host: Host, agent: str, scope: str = "user", *, by_file: bool = False
) -> set[str]:
    """Those of `lean` that are in use. A team's choice rests on the project's files alone.

    `by_file`: a config file names the lever. Another value in one of its keys is then drift, and
    the answer must not depend on the current folder.
    """
    view = View(host, scope)
    own_file, found = view.settings_path(agent, scope), set[str]()
    folders = [
        own_file.parent,
        *(_project_folders(agent, view, by_file) if scope == "user" else ()),
    ]
    used = visibility.used_skills(agent, view) if scope == "user" else ()
    for lever in (it for it in levers_of(agent).values() if it.features):
        paths = _matches(folders, [own_file.name, *(lever.files if scope == "user" else ())])
        documents = {path: view.document(agent, path) for path in paths}
        ours = {} if by_file else documents.get(own_file)
        everyone = [*documents.values(), *[{"env": host.env}] * (scope == "user" and not by_file)]
        profiles = (dig(one, "profiles") for one in everyone)
        everyone += [it for table in profiles if isinstance(table, dict) for it in table.values()]
        rules = [dig(one, *key.split(".")) for one in everyone for key in lever.rules]
        text = json.dumps(rules, default=str)
        words = set(re.findall(r"[\w-]+", text))
        declared = {word for path in _matches(folders, lever.texts) for word in _declared(path)}
        found |= {
            name
            for name, feature in lever.features.items()
            if not words.isdisjoint(feature.tools)
            or not declared.isdisjoint((*feature.tools, *feature.skills))
            or any(skill in used or f"Skill({skill}" in text for skill in feature.skills)
            or any(_configures(one, feature) for one in everyone)
            or any(_matches(folders, feature.files))
            or any(
                part.kind != "json_item" and dig(ours, *part.key) not in (None, part.value)
                for part in feature.sets
            )
        }
    return found


def _project_folders(agent: str, view: View, recorded_only: bool = False) -> list[Path]:
    """The agent's config folder in each project that we know of, and in the folders around it."""
    name = Path(recipe(agent).settings["project"]).parent
    places = visibility.known_projects(agent, view, with_history=not recorded_only)
    places += [] if recorded_only else [str(view.host.cwd)]
    projects = {Path(it) for it in places if isinstance(it, str) and os.path.isabs(it)}
    around = {up for it in projects for up in (it, *it.parents)} - {view.host.home}
    if not recorded_only:  # a monorepo's packages, which `status` has no time for
        inner = _subfolders(it for it in projects if not view.host.home.is_relative_to(it))
        around.update(inner, _subfolders(inner))
    used = (it for it in around if any(os.path.isdir(it / own) for own in (name, SHARED_FOLDER)))
    return sorted(it / name for it in used)


def _subfolders(folders: Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for folder in folders:
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            own = (it for it in entries if not it.name.startswith((".", "node_modules")))
            found += [Path(it) for it in islice(own, MOST_ENTRIES) if it.is_dir()]
    return found


def _matches(folders: Iterable[Path], patterns: Sequence[str]) -> Iterator[Path]:
    """`../` is beside the folder, also where that is a link or is not there."""
    for folder, pattern in product(folders, patterns):
        below = pattern.removeprefix("../")
        yield from (folder if below == pattern else folder.parent).glob(below)


def _declared(path: Path) -> list[str]:
    """The name that a skill or subagent gives itself, and the tools and skills that it asks for."""
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                head = re.match(FRONT_MATTER, file.read(min(path.stat().st_size, HEAD_CHARACTERS)))
            return re.findall(r"[\w:-]+", " ".join(re.findall(NAMING, head[0] if head else "")))
    return []


def _configures(document: Any, feature: Feature) -> bool:
    for entry in feature.keys:
        key, _, wanted = entry.partition("=")
        value = dig(document, *key.split("."))
        if isinstance(value, dict):
            value = value.keys() - {
                it.key[-1] for it in feature.sets if it.key[:-1] == key.split(".")
            }
        if value and (not wanted or value == wanted):
            return True
    return False
