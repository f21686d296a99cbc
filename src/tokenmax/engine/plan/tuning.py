"""Plans a site's levers: those that the request changes, and those that stay as they are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenmax.edits.base import Unsafe
from tokenmax.edits.json_entry import canonical
from tokenmax.engine.plan import sites
from tokenmax.engine.plan.advice import command_line
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.levers import completed, is_in_file, standings
from tokenmax.engine.plan.parts import PartPlanner
from tokenmax.engine.plan.request import Pull, Request
from tokenmax.engine.state.changes import Action, Plan, State
from tokenmax.engine.state.manifest import NOTHING, Site
from tokenmax.engine.state.slots import Slot
from tokenmax.recipes.content import Context, render
from tokenmax.recipes.levers import Lever, kept, levers_of
from tokenmax.recipes.notes import Background, Note
from tokenmax.recipes.probes import version_below
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.visibility import View
from tokenmax.system import disk
from tokenmax.system.host import Host


def plan_levers(draft: Draft, request: Request, site: Site) -> None:
    earlier = draft.installations.setdefault(site, NOTHING._replace(inode=sites.inode(site)))
    draft.pins.setdefault(site, ())  # levers alone need no tool
    pulls = request.levers.get(site.agent, {})
    if request.verb == "uninstall":
        pulls = dict.fromkeys(earlier.levers, Pull(None))
    planner, context = PartPlanner(draft, request), Context((), site.scope)
    for name, lever in levers_of(site.agent).items():
        pull, value = pulls.get(name), earlier.levers.get(name)
        if pull is None and value is None:
            continue
        if pull and pull.value is not None:
            value = completed(lever, pull.value, value, site, draft.host, pull.from_file)
        elif pull:
            value = None
        wanted = _contents(lever, value) if pull else {}
        slots = [slot for slot in draft.slots(site, *wanted).values() if slot.part.lever == name]
        for slot in slots:
            content = wanted.get(slot.part.id) or _of_the_mode(draft, slot, context)
            try:
                if content and (reason := _too_old(draft, lever, slot, content)):
                    draft.warnings.append(reason)
                    draft.note(slot, State.ABSENT, Action.NONE)
                elif pull:
                    planner.plan(slot, content, context, pull.insists)
                else:
                    planner.hold(slot, context)
            except Unsafe as refusal:
                draft.refuse(slot, refusal)
        if pull:
            _remember(draft, site, name, value if any(map(draft.record, slots)) else None, request)


def _contents(lever: Lever, value: Any) -> dict[str, str]:
    settings = () if value is None else lever.settings(value)
    return {setting.id: canonical(setting.content(value)) for setting in settings}


def _too_old(draft: Draft, lever: Lever, slot: Slot, content: str) -> str | None:
    """Asking for the version starts the agent, so it waits until such a setting is due."""
    setting, (agent, scope, _) = lever.setting(slot.part.id), slot.site
    if not (setting and setting.since) or content in draft.contents(slot):
        return None
    if not (version := version_below(draft.host, agent, setting.since)):
        return None
    again = command_line("tune", f"{agent} --set {lever.name}", scope)
    return (
        f"{recipe(agent).title} {version} would not start with {'.'.join(setting.key)}, so "
        f"{lever.name} leaves that out. Update to {setting.since} or later, then run {again}."
    )


def _of_the_mode(draft: Draft, slot: Slot, context: Context) -> str | None:
    """Without its lever, a cap goes back to what aggressive mode sets."""
    installation = draft.installations[slot.site]
    is_due = installation.active and installation.mode in slot.part.modes
    return render(slot.part, context) if is_due else None


def _remember(draft: Draft, site: Site, name: str, value: Any, request: Request) -> None:
    found = draft.installations[site]
    if found.levers.get(name) != value:
        levers, times = {**found.levers, name: value}, {**found.tuned_at, name: request.time}
        if value is None:
            del levers[name], times[name]
        draft.installations[site] = found._replace(levers=levers, tuned_at=times)


def _built_in_skills(lever: Lever, value: Any, site: Site, host: Host) -> list[str]:
    if not isinstance(value, list):
        return []
    return sorted(set(value).difference(completed(lever, value, None, site, host)))


def _other_holder(plan: Plan, site: Site, name: str) -> Site | None:
    """A config folder or project for which that lever is set in the very same file."""

    def file_of(it: Site) -> Path:
        return disk.resolve(it.root / recipe(site.agent).settings[it.scope])

    holders = (it for it, found in plan.after.installations.items() if name in found.levers)
    others = (it for it in holders if it != site and it.agent == site.agent)
    return next((it for it in others if file_of(it) == file_of(site)), None)


def notes(plan: Plan, request: Request, host: Host) -> Iterator[str]:
    """What to know about the levers that the request names."""
    pulls = [pull for named in request.levers.values() for pull in named.values()]
    is_advice = all(pull.value is not None and not pull.insists for pull in pulls)
    for agent, site in plan.sites.items():
        title, after = recipe(agent).title, plan.after.installations.get(site, NOTHING)
        view = View(host, site.scope, plan.planned)
        if is_advice:
            for name, (own, state, _) in standings(site, after, view).items():
                if (
                    state == "user"
                    and own is not None
                    and name not in request.levers.get(agent, {})
                    and not _other_holder(plan, site, name)
                ):
                    yield Note(f"{title} keeps your own {levers_of(agent)[name].spelled(own)}.")
        for name, pull in request.levers.get(agent, {}).items():
            lever, value = levers_of(agent)[name], after.levers.get(name)
            steps = [s for s in plan.steps if s.slot.site == site and s.slot.part.lever == name]
            if built_in := _built_in_skills(lever, pull.value, site, host):
                yield Note(
                    f"{name} leaves out {', '.join(built_in)}: built-in skills belong to lean."
                )
            if value is None:
                if pull.value is None and any(map(after.records.get, (s.id for s in lever.sets))):
                    yield Note(f"{title}'s {name} stays at what aggressive mode sets.")
                elif pull.value is None and (other := _other_holder(plan, site, name)):
                    yield (
                        f"{title}'s {name} stays: it is set for {other.root}, which shares the "
                        f"settings file. Unset it there too, at {other.scope} scope."
                    )
                elif pull.insists and lever.takes_names and pull.value is True:
                    yield Note(f"{title} has no unused skill of yours at {site.scope} scope.")
                elif pull.value is None and not steps and is_in_file(lever, site, view):
                    path = view.settings_path(agent, site.scope)
                    yield Note(
                        f"{title}'s {name} stays as it is in {path}: there is no record that "
                        f"tokenmax set it at {site.scope} scope."
                    )
                elif pull.insists and not steps and not built_in:
                    yield Note(f"{title}'s {name} is as your own settings have it.")
                continue
            if lever.warning:
                yield Note(lever.warning)
            if lever.is_dearer(value):
                usual, ours = (f"{it:,}" if lever.most else it for it in (lever.usual, value))
                yield Note(f"{title}'s usual {name} is {usual}, so {ours} can cost more.")
            if lever.features and any(step.action is Action.ADD for step in steps):
                titles = dict.fromkeys(found.title for found in lever.dropped(value).values())
                keeps = ", ".join(kept(value))
                left = f" It keeps what is named or in use: {keeps}." if keeps else ""
                yield Background(f"In {title}, {name} removes {', '.join(titles)}.{left}")
