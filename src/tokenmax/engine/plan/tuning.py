"""Plans the parts that a site's levers own: of those that the run changes, and of the rest."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from tokenmax.edits.base import Unsafe
from tokenmax.edits.json_entry import canonical
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.fates import Stance
from tokenmax.engine.plan.lever_values import completed
from tokenmax.engine.plan.parts import PartPlanner
from tokenmax.engine.plan.releases import Releases
from tokenmax.engine.plan.wanted import Wanted
from tokenmax.engine.state.manifest import Site
from tokenmax.engine.state.slots import Slot
from tokenmax.recipes.content import Context, render
from tokenmax.recipes.hook_lines import form_for
from tokenmax.recipes.levers import NAME, Lever, levers_of, named
from tokenmax.recipes.recipe import SETTINGS, Part
from tokenmax.recipes.visibility import View, computed


def plan_levers(draft: Draft, wanted: Wanted) -> None:
    site, known = wanted.site, levers_of(wanted.site.agent)
    earlier = draft.begin(site).levers
    draft.pins.setdefault(site, ())  # levers alone need no tool
    values = {name: value for name, value in {**earlier, **wanted.levers}.items() if name in known}
    for name, value in wanted.levers.items():
        if value is not None:
            by_file = name not in wanted.asked
            values[name] = completed(
                known[name], value, earlier.get(name), site, draft.host, by_file
            )
    # A plain setting stays as `tune` left it. Our own files and hooks, and keys that depend on the
    # release or the models in use, are kept whole and up to date.
    renewed = [name for name in values if name in wanted.levers or _needs_upkeep(known[name])]
    chosen = {name: values[name] for name in renewed if values[name] is not None}
    is_teams_check = site.scope == "project" and wanted.stance is Stance.MEND
    texts = contents(draft, site, chosen, chosen.keys() - earlier if is_teams_check else ())
    context = _context(draft, site, chosen)
    planner, due = PartPlanner(draft, wanted, context), renewed if wanted.upkeep else wanted.levers
    slots = [it for it in draft.slots(site, *texts).values() if values.keys() & it.part.levers]
    releases = Releases(draft.host, site.agent, site.scope)
    for slot in sorted(slots, key=lambda it: list(known).index(it.part.levers[0])):
        content = texts.get(slot.part.id) or _of_the_mode(draft, slot, context)
        try:
            if not any(name in due for name in slot.part.levers):
                planner.hold(slot)
            elif content and _is_withheld(draft, releases, wanted, slot, content):
                planner.plan(slot, None)
            else:
                planner.plan(slot, content, wanted.stance_on(slot.part))
        except Unsafe as refusal:
            draft.refuse(slot, refusal)
    for name in filter(values.__contains__, wanted.levers):
        is_set = any(draft.record(slot) for slot in slots if name in slot.part.levers)
        draft.set_lever(site, name, values[name] if is_set else None)


def contents(
    draft: Draft, site: Site, values: Mapping[str, Any], impersonal: Collection[str] = ()
) -> dict[str, str]:
    """What these levers write at that site, by part id. `impersonal` ones do so for anyone."""
    known, context = levers_of(site.agent), _context(draft, site, values)
    views = {name: View(draft.host, site.scope, {}, name in impersonal) for name in values}
    releases = Releases(draft.host, site.agent)
    return {
        part_id: content
        for name, value in values.items()
        for part in (known[name].parts(value) if name in known else ())
        if part.path(site.scope) and not (part.posix_only and draft.host.is_windows)
        if not releases.is_past(part)
        for part_id, content in _filled(site.agent, known[name], part, context, views[name])
    }


def _filled(
    agent: str, lever: Lever, part: Part, context: Context, view: View
) -> Iterator[tuple[str, str]]:
    value = context.levers[lever.name]
    content = render(part._replace(value=lever.content(part, value)), context)
    if not part.computed:
        yield part.id, content
    elif (made := computed(agent, part, view, json.loads(content))) is not None:
        by_names = made if NAME in part.key else {(): made}
        yield from ((named(part, *names).id, canonical(it)) for names, it in by_names.items())


def _context(draft: Draft, site: Site, values: Mapping[str, Any]) -> Context:
    return Context((), site.scope, form_for(draft.host), values)


def _needs_upkeep(lever: Lever) -> bool:
    return lever.follows_use or any(it.kind not in SETTINGS or it.before for it in lever.sets)


def _is_withheld(
    draft: Draft, releases: Releases, wanted: Wanted, slot: Slot, content: str
) -> bool:
    """What is in place is looked at again only by the user's own `tune`."""
    is_asked = any(name in wanted.asked for name in slot.part.levers)
    is_teams, insists = slot.site.scope == "project", wanted.stance_on(slot.part) is Stance.FORCE
    is_there = content in draft.contents(slot)
    if not slot.part.since or (is_there and (is_teams or not is_asked)):
        return False
    # One person's config file comes to machines that it was not written for.
    is_meant = is_there or (insists and (is_asked or is_teams))
    is_out, why = releases.obstacle(slot.part, is_meant=is_meant)
    if why and (is_out or not is_there):
        draft.warnings.append(why)
    return is_out


def _of_the_mode(draft: Draft, slot: Slot, context: Context) -> str | None:
    """Without its lever, a cap goes back to what aggressive mode sets."""
    installation = draft.installations[slot.site]
    is_due = installation.active and installation.mode in slot.part.modes
    return render(slot.part, context) if is_due else None
