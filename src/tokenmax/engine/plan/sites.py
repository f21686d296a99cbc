"""Which installation a command means, and whether there is one."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from tokenmax.edits.base import Unsafe
from tokenmax.edits.block import END, START
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.neighbours import identity
from tokenmax.engine.state.manifest import NOTHING, Installation, Site
from tokenmax.engine.state.slots import Slot
from tokenmax.engine.state.stored import digest
from tokenmax.recipes import AGENTS
from tokenmax.recipes.caps import no_rescue
from tokenmax.recipes.content import Context, is_our_text, listed_tools
from tokenmax.recipes.recipe import CAP, GUIDANCE, recipe
from tokenmax.recipes.roots import scope_root
from tokenmax.recipes.visibility import View, belongs_elsewhere
from tokenmax.system import disk


def locate(draft: Draft, agent: str, scope: str) -> Site:
    """The agent's site here. The records of a folder that was moved here come along."""
    site = _here(draft, agent, scope)
    if site in draft.installations:
        return site
    # In lower case, since macOS gives a path back as it was spelled.
    here, name = identity(site.root), os.path.realpath(site.root).lower()
    for known in [other for other in draft.installations if other[:2] == site[:2]]:
        if identity(known.root) == here and os.path.realpath(known.root).lower() == name:
            return known
        if not os.path.lexists(known.root) and _was_moved(draft, known, site):
            draft.follow_move(known, site)
            break
    return site


def is_installed(draft: Draft, site: Site) -> bool:
    """By the manifest or, as in a fresh clone, by our files being there."""
    if (found := draft.installations.get(site)) and (found.active or not found.levers):
        return found.active
    unrecorded = [slot for slot in draft.slots(site).values() if not draft.record(slot)]
    return any(_shows_our_work(draft, slot) for slot in unrecorded)


def shares_a_command(draft: Draft, site: Site) -> bool:
    """Whether ours stands around one of the user's, as in settings from another machine."""
    slots = draft.slots(site).values()
    return any(_readable(draft, slot) for slot in slots if slot.part.kind == "command")


def remembered(draft: Draft, site: Site) -> Installation:
    """The choices in force. With no install on record, the files show the mode."""
    if (found := draft.installation(site)).active:
        return found
    mode = mode_shown(draft, site) or NOTHING.mode
    return Installation(
        found.records, mode, inode=site.inode, levers=found.levers, tuned_at=found.tuned_at
    )


def keeps_hook(draft: Draft, slot: Slot) -> bool:
    """Whether this is a team's hook in place, which stays although its tool is not here."""
    is_shared = slot.site.scope == "project" and slot.part.outlasts_tool
    return is_shared and bool(draft.record(slot) and _readable(draft, slot))


def mode_shown(draft: Draft, site: Site) -> str | None:
    """The mode that our hooks in the files belong to, as in settings from another machine."""
    for slot in draft.slots(site).values():
        part, context = slot.part, Context((), site.scope)
        is_telling = part.runs and len(part.modes) == 1
        if is_telling and any(is_our_text(part, it, context) for it in _readable(draft, slot)):
            return part.modes[0]
    return None


def is_misplaced(draft: Draft, slot: Slot) -> bool:
    view = View(draft.host, slot.site.scope)
    if slot.part.id == CAP:  # one that is not there yet meets an objection; a team's stays
        is_ours = slot.site.scope == "user" and draft.record(slot)
        return bool(is_ours and no_rescue(slot.site.agent, view))
    has_twins = bool(slot.part.runs) or slot.part.kind == "path"
    return has_twins and belongs_elsewhere(slot.site.agent, slot.part.id, view)


def project_tools(draft: Draft, first: str = AGENTS[0]) -> tuple[str, ...] | None:
    """The list in this agent's guidance, else in another agent's in the same project."""
    for agent in (first, *AGENTS):
        guidance = draft.slots(_here(draft, agent, "project")).get(GUIDANCE)
        for content in _readable(draft, guidance) if guidance else ():
            if (tools := listed_tools(content)) is not None:
                return tools
    return None


def collides(draft: Draft, site: Site) -> bool:
    """Whether the user has a command whose name the project's would take away."""
    view = View(draft.host, site.scope)
    for name in filter(None, (slot.part.instead_of for slot in draft.slots(site).values())):
        own, users = (view.part_path(site.agent, scope, name) for scope in ("project", "user"))
        if view.read(users) is not None and disk.resolve(own) != disk.resolve(users):
            return True
    return False


def is_renamed(draft: Draft, site: Site) -> bool:
    stand_ins = (slot for slot in draft.slots(site).values() if slot.part.instead_of)
    return any(draft.record(slot) or slot.target.is_file() for slot in stand_ins)


def is_unused_name(slot: Slot, renamed: bool) -> bool:
    """Of a command with two names, whether this is the one that the project does without."""
    if not renamed:
        return bool(slot.part.instead_of)
    parts = recipe(slot.site.agent).parts(slot.site.scope).values()
    return any(part.instead_of == slot.part.id for part in parts)


def is_needed_by_others(draft: Draft, slot: Slot, leaving: Collection[str]) -> bool:
    """Whether an agent that stays reads this part too: by its record or, in a clone, its files."""
    if draft.other_owners(slot):
        return True
    for agent in set(AGENTS).difference(leaving):
        theirs = draft.slots(_here(draft, agent, slot.site.scope))
        files = (other for other in theirs.values() if other.part.kind == "file")
        if _is_guidance_of(slot, theirs) and any(_shows_our_work(draft, f) for f in files):
            return True
    return False


def _is_guidance_of(slot: Slot, theirs: Mapping[str, Slot]) -> bool:
    return GUIDANCE in theirs and slot.is_same_place(theirs[GUIDANCE])


def _here(draft: Draft, agent: str, scope: str) -> Site:
    return Site(agent, scope, Path(os.path.normpath(scope_root(agent, scope, draft.host))))


def _readable(draft: Draft, slot: Slot) -> list[str]:
    """As on disk: what this run has already planned is no evidence."""
    with suppress(Unsafe):
        return slot.part.edit.read(draft.data_on_disk(slot))
    return []


def _has_damaged_block(draft: Draft, slot: Slot) -> bool:
    data = b""
    try:
        data = draft.data_on_disk(slot) or b""
        slot.part.edit.read(data)
    except Unsafe:
        return START.encode() in data or END.encode() in data
    return False


def _was_moved(draft: Draft, old: Site, new: Site) -> bool:
    # Our text is the same in every project, so it cannot tell them apart. A folder keeps its
    # inode on one disk, and most often its name on the way to another.
    renamed = new.scope == "project" and old.root.name != new.root.name
    if renamed and draft.installations[old].inode != new.inode:
        return False
    slots = draft.slots(new, *draft.installations[old].records)
    return any(
        record.hash in map(digest, _readable(draft, slots[part_id]))
        for part_id, record in draft.installations[old].records.items()
        if part_id in slots
    )


def _shows_our_work(draft: Draft, slot: Slot) -> bool:
    part, site = slot.part, slot.site
    if part.levers or not (part.template or part.always_ours):
        return False
    if not (contents := _readable(draft, slot)):
        return part.kind == "block" and _has_damaged_block(draft, slot)
    if part.kind == "block":
        # A block that agents share through a link does not say which of them it is for.
        others = (_here(draft, agent, site.scope) for agent in AGENTS if agent != site.agent)
        linked = slot.target != disk.resolve(site.root) / slot.path.name
        if linked and any(_is_guidance_of(slot, draft.slots(other)) for other in others):
            return False
    elif not (
        part.always_ours
        or START in contents[0]
        or is_our_text(part, contents[0], Context((), site.scope))
    ):
        return False
    return not draft.other_owners(slot)
