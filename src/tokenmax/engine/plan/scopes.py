"""Remedies: the parts that a site needs or not, by what else is installed at either scope.

A team's committed files are the same everywhere, so what this machine alone needs is personal.
"""

from collections.abc import Collection
from pathlib import Path

from tokenmax.edits.base import Unsafe
from tokenmax.edits.json_entry import canonical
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
from tokenmax.recipes.visibility import View, computed, is_needed
from tokenmax.system import disk


def is_remedy(part: Part) -> bool:
    return bool(part.when or part.ignores)


def plan_remedies(
    draft: Draft, scope: str, stance: Stance, meant: Collection[Site] = (), is_install: bool = False
) -> None:
    """Last, since they depend on what the run leaves for every agent. It was for `meant`."""
    # Only an install brings a part unasked, so that its absence is no drift.
    written = {step.slot.path for step in draft.steps if step.content and is_install}
    affected = _in_project(draft, written) if scope == "project" else _of_user(draft, meant)
    for site in affected:
        host = draft.host._replace(cwd=site.root) if site.scope == "project" else draft.host
        view, context = View(host, site.scope, draft.planned()), Context((), site.scope)
        planner = PartPlanner(draft, Wanted(site, stance), context)
        for slot in list(draft.slots(site).values()):
            part, content = slot.part, None
            if not is_remedy(part):
                continue
            if not (part.personal or site.scope == scope or _follows_user(site, part, view)):
                continue
            if _is_due(draft, slot, view, written):
                made = part.computed and computed(site.agent, part, view, part.value)
                content = canonical(made) if made else render(part, context)
            try:
                if content or draft.record(slot) or part.always_ours:
                    planner.plan(slot, content)
            except Unsafe as refusal:
                is_own = site.scope == scope if part.personal else site in meant
                if is_own and (draft.record(slot) or (content and not part.personal)):
                    draft.refuse(slot, refusal)
                elif content and not part.personal:
                    draft.warnings.append(f"{slot.path} lacks the {part.id}: {refusal.cause}.")


def _in_project(draft: Draft, written: Collection[Path]) -> list[Site]:
    return [
        site
        for site in (sites.locate(draft, agent, "project") for agent in AGENTS)
        if site in draft.installations
        or (written and any(_is_hidden(site, it, written) for it in recipe(site.agent).all_parts))
    ]


def _of_user(draft: Draft, meant: Collection[Site]) -> list[Site]:
    changed = {
        s.slot.site.agent
        for s in draft.steps
        if s.action in (Action.ADD, Action.REMOVE) and s.slot.part.template
    }
    # An agent may read the guidance of another.
    users = [sites.locate(draft, agent, "user") for agent in AGENTS] if changed else meant
    # A project that relied on the user's copy must not be left with none.
    return [site for site in users if site in draft.installations] + [
        site
        for site, found in draft.installations.items()
        if site.scope == "project" and changed
        if any(
            part.always_ours
            or (site.agent in changed and (site.root == draft.host.cwd or part.id in found.records))
            for part in recipe(site.agent).all_parts
            if part.when
        )
        if site.root.is_dir()
    ]


def _follows_user(site: Site, part: Part, view: View) -> bool:
    """Until a project's files are a team's, they can give way to the user's copy."""
    return part.always_ours and is_needed(site.agent, "is_private", view)


def _is_hidden(site: Site, part: Part, written: Collection[Path]) -> bool:
    return bool(part.hidden_by) and site.root / part.hidden_by in written


def _is_due(draft: Draft, slot: Slot, view: View, written: Collection[Path]) -> bool:
    site, part = slot.site, slot.part
    if not part.when:
        ours = (it for it in draft.slots(site).values() if it.part.project == part.ignores)
        return any(map(draft.record, ours)) and (slot.path.parent.parent / "HEAD").is_file()
    if part.personal and disk.resolve(site.root) == disk.resolve(draft.host.home):
        return False
    is_brought = _is_hidden(site, part, written) or bool(part.hidden_by and draft.record(slot))
    return (
        (draft.installation(site).active or is_brought)
        and not sites.is_misplaced(draft, slot)
        and is_needed(site.agent, part.when, view)
    )
