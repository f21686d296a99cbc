"""Where each lever stands: whose its settings are, and what outranks them. It only reads."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.edits.base import Unsafe
from tokenmax.engine.plan import sites
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.state.manifest import NOTHING, Installation, Site
from tokenmax.engine.state.stored import digest
from tokenmax.recipes import visibility
from tokenmax.recipes.levers import Lever, levers_of
from tokenmax.recipes.recipe import SETTINGS, Part
from tokenmax.recipes.roots import below
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host


class Standing(NamedTuple):
    value: Any
    state: str  # set, user, overridden or unset
    outranked_by: str = ""


class InForce(NamedTuple):
    name: str
    value: Any
    since: float
    project: Path | None


def standings(
    site: Site, installation: Installation, view: View, names: Collection[str] | None = None
) -> dict[str, Standing]:
    """Of the levers in `names`, or of all."""
    if not (levers := levers_of(site.agent)):
        return {}
    own_file = view.settings_path(site.agent, site.scope)
    real = os.path.realpath(own_file)
    above = visibility.settings_above(site.agent, view) if installation.records else ()
    above = [p for p in above if view.read(p) is not None and os.path.realpath(p) != real]
    return {
        name: _standing(lever, site, installation, view, above)
        for name, lever in levers.items()
        if names is None or name in names
    }


def standings_here(draft: Draft, agent: str, scope: str) -> dict[str, Standing]:
    site = sites.locate(draft, agent, scope)
    return standings(site, draft.installations.get(site, NOTHING), View(draft.host, scope))


def in_force(host: Host, agent: str) -> list[InForce]:
    """The levers that `tune` set and that still hold, for the user and in each project."""
    found = []
    for site, installation in _installations(host, agent):
        project = site.root if site.scope == "project" else None
        view = View(host._replace(cwd=project or host.home), site.scope)
        for name, (value, state, _) in standings(site, installation, view).items():
            with suppress(KeyError, ValueError):  # the cap of aggressive mode has no date
                since = datetime.fromisoformat(installation.tuned_at[name]).timestamp()
                found += [InForce(name, value, since, project)] * (state == "set")
    return found


def switched_off(host: Host, agent: str) -> set[str]:
    """The features of `lean` that the user's file drops, as it does when synced from elsewhere."""
    view = View(host, "user")
    data = view.read(view.settings_path(agent, "user")) if levers_of(agent) else None

    def holds(part: Part) -> bool:
        return part.value in map(json.loads, _contents(part, data))

    features = (pair for lever in levers_of(agent).values() for pair in lever.features.items())
    return {name for name, feature in features if all(map(holds, feature.sets))}


def is_in_file(lever: Lever, site: Site, view: View) -> bool:
    """Whether the site's file has one of the lever's settings, whoever wrote it."""
    data = view.read(view.settings_path(site.agent, site.scope))
    return any(_contents(it, data) for it in lever.parts() if it.kind in SETTINGS)


def _installations(host: Host, agent: str) -> Iterator[tuple[Site, Installation]]:
    draft = Draft(host)
    here = sites.locate(draft, agent, "user")
    for site, installation in draft.installations.items():
        if installation.levers and (site == here or site[:2] == (agent, "project")):
            yield site, installation


def _standing(
    lever: Lever, site: Site, installation: Installation, view: View, above: list[Path]
) -> Standing:
    """`above` are the settings files that outrank this scope's."""

    def contents(part: Part) -> list[str]:
        return _contents(part, view.read(below(site.root, part.path(site.scope))))

    main, chosen = lever.main, installation.levers.get(lever.name)
    parts = (lever.part(name) for name in installation.records)
    recorded = {part.id: part for part in parts if part and (main or chosen is not None)}
    ours = {
        name: content
        for name, part in recorded.items()
        for content in contents(part)
        if digest(content) == installation.records[name].hash
    }
    if not main:
        state, value = ("set", chosen) if ours else ("user" if recorded else "unset", None)
    elif main.id in ours:
        state, value = "set", lever.value_of(json.loads(ours[main.id]))
    elif found := contents(main):
        state, value = "user", lever.value_of(json.loads(found[-1]))
    else:
        state, value = "user" if main.id in recorded else "unset", None
    if main and (rival := _rival(site.agent, lever, view)):
        if state == "set" and rival[1] != value:
            return Standing(value, "overridden", rival[0])
        if state != "set" and site.scope == "user":  # one person's switch is not the team's value
            return Standing(rival[1], "user")
    for name, content in ours.items() if state == "set" and not lever.is_ceiling else ():
        if source := _outranked_by(recorded[name], content, view, above):
            return Standing(value, "overridden", source)
    return Standing(value, state)


def _contents(part: Part | None, data: bytes | None) -> list[str]:
    with suppress(Unsafe):
        return part.edit.read(data) if part else []
    return []


def _rival(agent: str, lever: Lever, view: View) -> tuple[str, Any] | None:
    """The switch or variable that decides in this lever's place, and the value it amounts to."""
    switch = visibility.switch_for(agent, lever.name, view)
    if switch or not (name := lever.variable):
        return switch
    own_files = (view.settings_path(agent, scope) for scope in (view.scope, "user"))
    paths = dict.fromkeys((*visibility.settings_above(agent, view), *own_files))
    places = [(f"env.{name} in {path}", view.setting(path, "env", name)) for path in paths]
    for place, found in (*places, (f"the variable {name}", view.host.env.get(name))):
        if found:
            is_number = re.fullmatch(r"[0-9]{1,12}", str(found))
            return place, lever.value_of(int(found) if is_number else found)
    return None


def _outranked_by(setting: Part, ours: str, view: View, above: list[Path]) -> str | None:
    for path in above if setting.kind in ("json_value", "toml_key") else ():
        if (theirs := view.setting(path, *setting.key)) is not None:
            return None if theirs == json.loads(ours) else f"{'.'.join(setting.key)} in {path}"
    return None
