"""What to know about the levers that a command names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenmax.engine.check.masks import own_value
from tokenmax.engine.plan.changes import Action, Plan
from tokenmax.engine.plan.invocation import CliCall
from tokenmax.engine.plan.levers import is_in_file, lever_states
from tokenmax.engine.state.manifest import NOTHING, Site
from tokenmax.recipes.levers import Lever, kept, levers_of
from tokenmax.recipes.notes import Background, Note
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.settings import Settings, settings_of
from tokenmax.recipes.visibility import View, objection
from tokenmax.system import disk
from tokenmax.system.host import Host


def notes(plan: Plan, call: CliCall, host: Host) -> Iterator[str]:
    for agent, site in plan.sites.items():
        title, after = recipe(agent).title, plan.after.installations.get(site, NOTHING)
        view, asked = View(host, site.scope, plan.planned), call.levers.get(agent, {})
        for name, (own, state, *_) in (
            () if call.insists else lever_states(site, after, view).items()
        ):
            is_passed_by = state == "user" and own is not None and name not in asked
            if is_passed_by and not _other_holder(plan, site, name):
                found = settings_of(agent, view).choice(lever := levers_of(agent)[name])
                model = f" for {found.model}" if found and found.model else ""
                yield Note(f"{title} keeps your own {lever.spelled(own_value(own))}{model}.")
        for name, wish in asked.items():
            lever, value = levers_of(agent)[name], after.levers.get(name)
            if value is None:
                if wish is None or call.insists:
                    yield from filter(None, [_why_not_ours(plan, site, lever, wish, view)])
                continue
            if lever.warning:
                yield Note(lever.warning)
            yield from map(Note, _surprises(title, lever, value, settings_of(agent, view)))
            steps = (it for it in plan.steps if it.slot.site == site and it.action is Action.ADD)
            added = [it.slot.part for it in steps if it.slot.part.lever == name]
            yield from {Note(part.notice) for part in added if part.notice and not part.modes}
            if lever.features and added:
                keeps = f" It keeps what is named or in use: {', '.join(kept(value))}."
                gone = lever.given_up(value, after.records)
                yield Background(f"In {title}, {name} removes: {gone}.{keeps * bool(kept(value))}")


def _surprises(title: str, lever: Lever, value: Any, settings: Settings) -> Iterator[str]:
    """Where a value that nothing overrules still does other than save as it says."""
    if settings.overruling(lever, value, {}):
        return
    if lever.is_compaction_point and (tokens := settings.compaction().tokens or value) < value:
        yield f"{title} will compact at {tokens:,.0f}: your model's window allows no more."
        value = tokens
    usual = settings.usual(lever)
    if lever.is_dearer(value, usual):
        usual, ours = (f"{it:,.0f}" if lever.most else it for it in (usual, value))
        yield f"{title}'s usual {lever.name} is {usual}, so {ours} can cost more."
    theirs = settings.with_lever(lever.name, None).choice(lever) if lever.main else None
    if theirs and theirs.value != value and (not theirs.path or theirs.name.startswith("env.")):
        yield f"{title}'s {lever.name} takes the place of {theirs.source}."


def _why_not_ours(plan: Plan, site: Site, lever: Lever, wish: Any, view: View) -> str | None:
    """Why a lever that was unset still holds, or one that was named is not recorded."""
    title, after = recipe(site.agent).title, plan.after.installations.get(site, NOTHING)
    whose = f"{title}'s {lever.name}"
    is_planned = any(
        it.slot.site == site and lever.name in it.slot.part.levers for it in plan.steps
    )
    if wish is True and lever.kind == "names":
        return Note(f"{title} has no unused skill of yours at {site.scope} scope.")
    if wish is not None:
        is_told = (is_planned and not lever.needs) or any(
            lever.name in warning for warning in plan.warnings
        )
        reasons = filter(None, (objection(site.agent, part.id, view) for part in lever.sets))
        needs = f" It needs {lever.needs}." * bool(lever.needs)
        return (
            None if is_told else next(reasons, Note(f"{whose} has nothing to change here.{needs}"))
        )
    if lever.main and lever.main.id in after.records:
        return Note(f"{whose} stays at what aggressive mode sets.")
    if other := _other_holder(plan, site, lever.name):
        return (
            f"{whose} stays: it is set for {other.root}, which shares the settings file. "
            f"Unset it there too, at {other.scope} scope."
        )
    if not is_planned and is_in_file(lever, site, view):
        return Note(
            f"{whose} stays as it is in {view.settings_path(site.agent, site.scope)}: there is no "
            f"record that tokenmax set it at {site.scope} scope."
        )
    return None


def _other_holder(plan: Plan, site: Site, name: str) -> Site | None:
    """A config folder or project for which that lever is set in the very same file."""

    def file_of(it: Site) -> Path:
        return disk.resolve(it.root / recipe(site.agent).settings[it.scope])

    holders = (it for it, found in plan.after.installations.items() if name in found.levers)
    others = (it for it in holders if it != site and it.agent == site.agent)
    return next((it for it in others if file_of(it) == file_of(site)), None)
