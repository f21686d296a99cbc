"""What a project needs because of this machine: both scopes at once, and personal files in git.

A team's committed files are the same everywhere, so the remedies lie in personal files.
"""

from collections.abc import Iterable

from tokenmax.edits.base import Unsafe
from tokenmax.engine.plan import sites
from tokenmax.engine.plan.changes import Action
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.fates import Stance
from tokenmax.engine.plan.parts import PartPlanner
from tokenmax.engine.plan.wanted import Wanted
from tokenmax.engine.state.manifest import Site
from tokenmax.engine.state.slots import Slot
from tokenmax.recipes import AGENTS
from tokenmax.recipes.content import Context, render
from tokenmax.recipes.recipe import Part, recipe
from tokenmax.recipes.visibility import View, is_needed
from tokenmax.system import disk

CONTEXT = Context((), "project")


def is_remedy(part: Part) -> bool:
    return bool(part.when or part.ignores)


def plan_remedies(draft: Draft, scope: str, stance: Stance) -> None:
    """Last, since they depend on what the run leaves for every agent, at both scopes."""
    for site in _affected(draft, scope):
        view = View(draft.host._replace(cwd=site.root), "project", draft.planned())
        planner = PartPlanner(draft, Wanted(site, stance), CONTEXT)
        for slot in [slot for slot in draft.slots(site).values() if is_remedy(slot.part)]:
            content = render(slot.part, CONTEXT) if _is_due(draft, slot, view) else None
            try:
                if content or draft.record(slot):
                    planner.plan(slot, content)
            except Unsafe as refusal:
                if draft.record(slot) and scope == "project":
                    draft.refuse(slot, refusal)


def _affected(draft: Draft, scope: str) -> Iterable[Site]:
    here = [Site(agent, "project", draft.host.cwd) for agent in AGENTS]
    if scope == "project":
        here = [sites.locate(draft, agent, "project") for agent in AGENTS]
        return [site for site in here if site in draft.installations]
    changed = {
        s.slot.site.agent
        for s in draft.steps
        if s.action in (Action.ADD, Action.REMOVE) and s.slot.part.template
    }
    # A project that relied on the user's copy must not be left with none.
    return [
        site
        for site, found in draft.installations.items()
        if site.scope == "project" and site.agent in changed
        if site in here
        or any(part.when and part.id in found.records for part in recipe(site.agent).all_parts)
        if site.root.is_dir()
    ]


def _is_due(draft: Draft, slot: Slot, view: View) -> bool:
    site, part = slot.site, slot.part
    if part.when:
        is_home = disk.resolve(site.root) == disk.resolve(draft.host.home)
        active = draft.installation(site).active
        return active and not is_home and is_needed(site.agent, part.when, view)
    ours = (other for other in draft.slots(site).values() if other.part.project == part.ignores)
    return any(map(draft.record, ours)) and (slot.path.parent.parent / "HEAD").is_file()
