"""Plans the parts that a site's levers own: of those that the request changes, and of the rest."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from tokenmax.edits.base import Unsafe
from tokenmax.edits.json_entry import canonical
from tokenmax.engine.plan import sites
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.lever_values import completed
from tokenmax.engine.plan.parts import PartPlanner
from tokenmax.engine.plan.releases import is_outgrown, obstacle
from tokenmax.engine.plan.request import Request
from tokenmax.engine.state.manifest import NOTHING, Site
from tokenmax.engine.state.slots import Slot
from tokenmax.recipes.content import Context, render
from tokenmax.recipes.hook_lines import form_for
from tokenmax.recipes.levers import NAME, Lever, levers_of, named
from tokenmax.recipes.recipe import SETTINGS, Part
from tokenmax.recipes.visibility import View, computed


def plan_levers(draft: Draft, request: Request, site: Site) -> None:
    earlier = draft.installations.setdefault(site, NOTHING._replace(inode=sites.inode(site)))
    draft.pins.setdefault(site, ())  # levers alone need no tool
    known = levers_of(site.agent)
    asked = request.levers.get(site.agent, {})
    if request.verb == "uninstall":
        asked = dict.fromkeys(earlier.levers)
    values = {name: value for name, value in {**earlier.levers, **asked}.items() if name in known}
    by_file = request.from_file and request.verb != "tune"
    for name, value in asked.items():
        if value is not None:
            before = earlier.levers.get(name)
            values[name] = completed(known[name], value, before, site, draft.host, by_file)
    # A setting stays as `tune` left it. Our own files and hooks are kept whole and up to date.
    renewed = [name for name in values if name in asked or _needs_upkeep(known[name])]
    chosen = {name: values[name] for name in renewed if values[name] is not None}
    wanted, context = contents(draft, site, chosen), _context(draft, site, chosen)
    planner, due = PartPlanner(draft, request), asked if request.verb == "tune" else renewed
    slots = [it for it in draft.slots(site, *wanted).values() if values.keys() & it.part.levers]
    for slot in sorted(slots, key=lambda it: list(known).index(it.part.levers[0])):
        content = wanted.get(slot.part.id) or _of_the_mode(draft, slot, context)
        insists = request.insists and any(asked.get(name) is not None for name in slot.part.levers)
        try:
            if not any(name in due for name in slot.part.levers):
                planner.hold(slot, context)
            elif content and _is_withheld(draft, request, slot, content):
                planner.plan(slot, None, context)
            else:
                planner.plan(slot, content, context, insists)
        except Unsafe as refusal:
            draft.refuse(slot, refusal)
    for name in filter(values.__contains__, asked):
        is_set = any(draft.record(slot) for slot in slots if name in slot.part.levers)
        _remember(draft, site, name, values[name] if is_set else None, request.time)


def contents(draft: Draft, site: Site, values: Mapping[str, Any]) -> dict[str, str]:
    """What these levers write at that site, by part id."""
    known, context = levers_of(site.agent), _context(draft, site, values)
    view = View(draft.host, site.scope)
    return {
        part_id: content
        for name, value in values.items()
        for part in (known[name].parts(value) if name in known else ())
        if part.path(site.scope) and not (part.posix_only and draft.host.is_windows)
        if not is_outgrown(draft.host, site.agent, part)
        for part_id, content in _filled(site.agent, known[name], part, context, view)
    }


def _filled(
    agent: str, lever: Lever, part: Part, context: Context, view: View
) -> Iterator[tuple[str, str]]:
    value = context.levers[lever.name]
    content = render(part._replace(value=lever.content(part, value)), context)
    if not part.computed:
        yield part.id, content
    elif (made := computed(agent, part.computed, view, json.loads(content))) is not None:
        by_names = made if NAME in part.key else {(): made}
        yield from ((named(part, *names).id, canonical(it)) for names, it in by_names.items())


def _context(draft: Draft, site: Site, values: Mapping[str, Any]) -> Context:
    return Context((), site.scope, form_for(draft.host), values)


def _needs_upkeep(lever: Lever) -> bool:
    return any(part.kind not in SETTINGS or part.before for part in lever.sets)


def _is_withheld(draft: Draft, request: Request, slot: Slot, content: str) -> bool:
    """Asking for the release can start the agent, so that waits until such a part is due."""
    is_tune, is_teams = request.verb == "tune", slot.site.scope == "project"
    is_there = content in draft.contents(slot)
    if not slot.part.since or (is_there and not (slot.part.fatal and is_tune and not is_teams)):
        return False
    # One person's config file comes to machines that it was not written for.
    is_meant = is_there or (request.insists and (is_tune or is_teams))
    is_out, why = obstacle(draft.host, slot.site, slot.part, is_meant)
    if why and (is_out or not is_there):
        draft.warnings.append(why)
    return is_out


def _of_the_mode(draft: Draft, slot: Slot, context: Context) -> str | None:
    """Without its lever, a cap goes back to what aggressive mode sets."""
    installation = draft.installations[slot.site]
    is_due = installation.active and installation.mode in slot.part.modes
    return render(slot.part, context) if is_due else None


def _remember(draft: Draft, site: Site, name: str, value: Any, time: str) -> None:
    found = draft.installations[site]
    if found.levers.get(name) != value:
        levers, times = {**found.levers, name: value}, {**found.tuned_at, name: time}
        if value is None:
            del levers[name], times[name]
        draft.installations[site] = found._replace(levers=levers, tuned_at=times)
