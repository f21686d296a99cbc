"""Where each lever stands: whose its settings are, and what outranks them. It only reads."""

import json
import math
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.edits.base import readable
from tokenmax.engine.plan import sites
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.invocation import command_line
from tokenmax.engine.state.manifest import Installation, Site
from tokenmax.engine.state.stored import digest
from tokenmax.recipes.levers import Lever, levers_of
from tokenmax.recipes.recipe import SETTINGS, Part
from tokenmax.recipes.roots import below
from tokenmax.recipes.settings import IN_EVERY_FOLDER, Found, Settings, settings_of
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host

SINGLE_VALUES = ("json_value", "toml_key")  # unlike a list, which adds up across files


class LeverState(NamedTuple):
    value: Any
    state: str  # set, user, overridden or unset
    outranked_by: str = ""
    stopped: str = ""  # why it does not act, where no value outranks it
    lacks_files: bool = False  # that is why, so setting it again is the cure


class InForce(NamedTuple):
    name: str
    value: Any
    since: float
    project: Path | None


def lever_states(
    site: Site, installation: Installation, view: View, names: Collection[str] | None = None
) -> dict[str, LeverState]:
    """Of the levers in `names`, or of all."""
    here = settings_of(site.agent, view)
    # One person's switch is not the team's value, and one project's is not the user's.
    everywhere = here.only(IN_EVERY_FOLDER) if site.scope == "user" else None
    return {
        name: _state_of(lever, site, installation, here, everywhere)
        for name, lever in levers_of(site.agent).items()
        if names is None or name in names
    }


def lever_states_here(draft: Draft, agent: str, scope: str) -> dict[str, LeverState]:
    site = sites.locate(draft, agent, scope)
    return lever_states(site, draft.installation(site), View(draft.host, scope))


def in_force(host: Host, agent: str) -> list[InForce]:
    """The levers that `tune` set and that still hold, for the user and in each project."""
    draft, found = Draft(host), []
    here = sites.locate(draft, agent, "user")
    for site, installation in draft.installations.items():
        if not installation.levers or (site != here and site[:2] != (agent, "project")):
            continue
        project = site.root if site.scope == "project" else None
        view = View(host._replace(cwd=project or host.home), site.scope)
        for name, (value, state, *_) in lever_states(site, installation, view).items():
            with suppress(KeyError, ValueError):  # the cap of aggressive mode has no date
                since = datetime.fromisoformat(installation.tuned_at[name]).timestamp()
                found += [InForce(name, value, since, project)] * (state == "set")
    return found


def switched_off(host: Host, agent: str) -> set[str]:
    """The features of `lean` that the user's file drops, as it does when synced from elsewhere."""
    view = View(host, "user")
    data = view.read(view.settings_path(agent, "user")) if levers_of(agent) else None

    def holds(part: Part) -> bool:
        return part.value in map(json.loads, readable(part.edit, data))

    features = (pair for lever in levers_of(agent).values() for pair in lever.features.items())
    return {name for name, feature in features if all(map(holds, feature.sets))}


def is_in_file(lever: Lever, site: Site, view: View) -> bool:
    """Whether the site's file has one of the lever's settings, whoever wrote it."""
    data = view.read(view.settings_path(site.agent, site.scope))
    return any(readable(it.edit, data) for it in lever.parts() if it.kind in SETTINGS)


def _state_of(
    lever: Lever,
    site: Site,
    installation: Installation,
    here: Settings,
    everywhere: Settings | None,
) -> LeverState:
    def contents(part: Part) -> list[str]:
        return readable(part.edit, here.view.read(below(site.root, part.path(site.scope))))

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
    if state != "set" and everywhere and (own := everywhere.choice(lever)):
        state, value = "user", own.value
    if state == "set" or value is not None:
        idle = "overridden" if state == "set" else state
        # A lever still does its work without one of its features or lesser keys.
        needed = (recorded[it] for it in ours if recorded[it].fatal or (main and it == main.id))
        if why := here.stopped(lever.name) or here.too_old(needed):
            return LeverState(value, idle, stopped=why)
        if here.lacks_files(lever.name):
            again = command_line("tune", f"{site.agent} --set {lever.spelled(value)}", site.scope)
            why = f"a file that it needs is missing. {again} adds it."
            return LeverState(value, idle, stopped=why, lacks_files=True)
    if state == "set":
        keyed = (name for name in ours if recorded[name].kind in SINGLE_VALUES)
        written = {tuple(recorded[name].key): json.loads(ours[name]) for name in keyed}
        if other := here.overruling(lever, value, written):
            return LeverState(value, "overridden", _with_effect(other, here))
    return LeverState(value, state)


def _with_effect(other: Found, settings: Settings) -> str:
    """A percentage applies to our window, so the limit is then neither the user's nor ours."""
    limit = settings.compaction()
    decides = limit.chosen and limit.chosen.source == other.source and limit.tokens != math.inf
    effect = f" (it compacts at {limit.tokens:,})" if decides and limit.tokens else ""
    return other.source + effect
