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
from tokenmax.engine.state.slots import find_part
from tokenmax.engine.state.stored import digest
from tokenmax.recipes import visibility
from tokenmax.recipes.levers import Feature, Lever, Setting, kept, levers_of
from tokenmax.recipes.recipe import Part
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
    data, real = view.read(own_file), os.path.realpath(own_file)
    above = visibility.settings_above(site.agent, view) if installation.records else ()
    above = [p for p in above if view.read(p) is not None and os.path.realpath(p) != real]
    return {
        name: _standing(lever, site, installation, view, data, above)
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


def configured_features(
    host: Host, agent: str, scope: str = "user", *, by_our_keys: bool = True
) -> set[str]:
    """Those of `lean` that the settings show in use. A team's choice rests on its files alone."""
    view = View(host, scope)
    path = view.settings_path(agent, scope)
    found: set[str] = set()
    for lever in levers_of(agent).values():
        rules = json.dumps([view.setting(path, *it.split(".")) for it in lever.rules], default=str)
        features = lever.features.items()
        found |= {name for name, it in features if _configures(view, path, rules, it, by_our_keys)}
    return found


def switched_off(host: Host, agent: str) -> set[str]:
    """The features of `lean` that the user's file drops, as it does when synced from elsewhere."""
    view = View(host, "user")
    data = view.read(view.settings_path(agent, "user")) if levers_of(agent) else None

    def holds(setting: Setting) -> bool:
        found = _contents(find_part(agent, "user", setting.id), data)
        return setting.content(True) in map(json.loads, found)

    features = (pair for lever in levers_of(agent).values() for pair in lever.features.items())
    return {name for name, feature in features if all(map(holds, feature.sets))}


def completed(
    lever: Lever, value: Any, earlier: Any, site: Site, host: Host, from_file: bool = False
) -> Any:
    """The value to record: with all that the settings decide, so that it stays the same later."""
    if lever.features:
        # Where the config file names the lever, another value in one of its keys is drift.
        keep = kept(earlier if value is True and not from_file else value)
        in_use = configured_features(host, site.agent, site.scope, by_our_keys=not from_file)
        keep = sorted({*keep, *in_use})
        return {"keep": keep} if keep else True
    if lever.takes_names:
        view = View(host, site.scope)
        names = visibility.unused_skills(site.agent, view) if value is True else value
        taken = {it.key for other in levers_of(site.agent).values() for it in other.settings()}
        return [name for name in names if lever.sets[0].named(name).key not in taken]
    return value


def is_in_file(lever: Lever, site: Site, view: View) -> bool:
    """Whether the site's file has one of the lever's settings, whoever wrote it."""
    data = view.read(view.settings_path(site.agent, site.scope))
    return any(_contents(find_part(*site[:2], it.id), data) for it in lever.settings())


def _installations(host: Host, agent: str) -> Iterator[tuple[Site, Installation]]:
    draft = Draft(host)
    here = sites.locate(draft, agent, "user")
    for site, installation in draft.installations.items():
        if installation.levers and (site == here or site[:2] == (agent, "project")):
            yield site, installation


def _standing(
    lever: Lever,
    site: Site,
    installation: Installation,
    view: View,
    data: bytes | None,
    above: list[Path],
) -> Standing:
    """`data` is this scope's settings file, and `above` are those that outrank it."""
    chosen = installation.levers.get(lever.name)
    is_many = bool(lever.features or lever.takes_names)
    parts = {name: find_part(*site[:2], name) for name in installation.records}
    names = (name for name, part in parts.items() if part and part.lever == lever.name)
    recorded = {name: it for name in names if (it := lever.setting(name))}
    settings = recorded if is_many else {setting.id: setting for setting in lever.sets}
    found = {name: _contents(find_part(*site[:2], name), data) for name in settings}
    ours = {
        name: json.loads(content)
        for name in recorded
        for content in found[name]
        if digest(content) == installation.records[name].hash
    }
    if is_many:
        state, value = ("set", chosen) if ours else ("user" if recorded else "unset", None)
    elif (main := lever.sets[0]).id in ours:
        state, value = "set", main.lever_value(ours[main.id])
    elif found[main.id]:
        state, value = "user", main.lever_value(json.loads(found[main.id][-1]))
    else:
        state, value = "user" if main.id in recorded else "unset", None
    if not is_many and (rival := _rival(site.agent, lever, view)):
        if state == "set" and rival[1] != value:
            return Standing(value, "overridden", rival[0])
        if state != "set" and site.scope == "user":  # one person's switch is not the team's value
            return Standing(rival[1], "user")
    for name, content in ours.items() if state == "set" else ():
        if source := _outranked_by(site.agent, settings[name], content, view, above):
            return Standing(value, "overridden", source)
    return Standing(value, state)


def _contents(part: Part | None, data: bytes | None) -> list[str]:
    with suppress(Unsafe):
        return part.edit.read(data) if part else []
    return []


def _rival(agent: str, lever: Lever, view: View) -> tuple[str, Any] | None:
    """The switch or variable that decides in this lever's place, and the value it amounts to."""
    setting, switch = lever.sets[0], visibility.switch_for(agent, lever.name, view)
    if switch or not (name := setting.variable):
        return switch
    own_files = (view.settings_path(agent, scope) for scope in (view.scope, "user"))
    paths = dict.fromkeys((*visibility.settings_above(agent, view), *own_files))
    places = [(f"env.{name} in {path}", view.setting(path, "env", name)) for path in paths]
    for place, found in (*places, (f"the variable {name}", view.host.env.get(name))):
        if found:
            is_number = re.fullmatch(r"[0-9]{1,12}", str(found))
            return place, setting.lever_value(int(found) if is_number else found)
    return None


def _outranked_by(
    agent: str, setting: Setting, ours: Any, view: View, above: list[Path]
) -> str | None:
    for path in () if setting.adds_up else above:
        if (theirs := view.setting(path, *setting.key)) is not None:
            return None if theirs == ours else f"{'.'.join(setting.key)} in {path}"
    return None


def _configures(view: View, path: Path, rules: str, feature: Feature, by_our_keys: bool) -> bool:
    def at(name: str) -> Any:
        value = view.setting(path, *name.split("."))
        ours = {it.key[-1] for it in feature.sets if ".".join(it.key[:-1]) == name}
        return value.keys() - ours if isinstance(value, dict) else value

    values = [it for it in feature.sets if by_our_keys and not it.is_item]
    words = set(re.findall(r"[\w-]+", rules))
    return (
        any(map(at, feature.keys))
        or not words.isdisjoint(feature.tools)
        or any(f"Skill({name}" in rules for name in feature.skills)
        or any(any(path.parent.glob(pattern)) for pattern in feature.files)
        or any(view.setting(path, *it.key) not in (None, it.value) for it in values)
    )
