"""Values that we find as we would have written them. We delete only what we recorded writing."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, cast

from tokenmax.config.choices import Config
from tokenmax.edits.base import Setting, Unsafe
from tokenmax.edits.json_entry import canonical
from tokenmax.engine.plan import sites, tuning
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.fates import Stance
from tokenmax.engine.plan.invocation import command_line
from tokenmax.engine.plan.wanted import Wanted
from tokenmax.engine.state.manifest import NOTHING, Site
from tokenmax.engine.state.slots import Slot
from tokenmax.engine.state.stored import digest
from tokenmax.recipes.notes import Note
from tokenmax.recipes.recipe import SETTINGS


class Value(NamedTuple):
    slot: Slot
    content: str
    is_there: bool


def of(
    draft: Draft, site: Site, levers: Mapping[str, Any], mode: str | None = None
) -> dict[str, Value]:
    """What these levers and this mode set, by part id."""
    parts = [slot.part for slot in draft.slots(site).values()]
    contents = {p.id: canonical(p.value) for p in parts if p.kind in SETTINGS and mode in p.modes}
    if chosen := {name: value for name, value in levers.items() if value is not None}:
        contents |= tuning.contents(draft, site, chosen)
    slots, values = draft.slots(site, *contents), {}
    for part_id, content in contents.items():
        slot, is_there = slots[part_id], False
        with suppress(Unsafe):  # the planner reports it
            is_there = content in draft.contents(slot)
        values[part_id] = Value(slot, content, is_there)
    return values


def borrow_unwritten(draft: Draft, site: Site, *, by_file: bool) -> None:
    """0.3.0 recorded such values as its own. Their facts show that it added and replaced nothing.

    A cap from before 0.3.0 has no such facts either, but was never taken from a config file.
    """
    for slot in list(draft.slots(site).values()):
        part, record = slot.part, draft.record(slot)
        if record and part.kind in SETTINGS and part.levers and (by_file or not part.modes):
            with suppress(Unsafe):
                is_unwritten = cast(Setting, part.edit).forget(record.facts) == record.facts
                for content in draft.contents(slot) if is_unwritten else ():
                    if digest(content) == record.hash:
                        draft.borrow(slot, content, inherited=False)


def borrow(draft: Draft, wanted: Wanted, old: Config, new: Config) -> None:
    """Record what is already as the config file asks, or is about to ask.

    A lever that is whole may be another machine's work. It is inherited, and goes when a flag says
    so. Anything else is the user's own.
    """
    site, earlier = wanted.site, draft.installation(wanted.site)
    named, mode = old.levers.get(site.agent, {}), old.mode_of(site.agent)
    before = of(draft, site, named, mode)
    after = of(draft, site, {**new.levers.get(site.agent, {}), **wanted.levers})
    passed_over = of(draft, site, earlier.levers, earlier.mode if earlier.active else None)
    whole = set(named) - {it.slot.part.lever for it in before.values() if not it.is_there}
    if sites.mode_shown(draft, site) == mode:
        whole |= {it.slot.part.lever for it in before.values() if it.slot.part.modes}
    if wanted.active and not sites.is_installed(draft, site):
        whole = set()
    for slot, content, is_there in (*before.values(), *after.values()):
        part, record = slot.part, draft.record(slot)
        is_old = part.id in before and before[part.id].content == content
        if not is_there or not (is_old or wanted.stance_on(part) is Stance.FORCE):
            continue
        for name in named.keys() & part.levers - draft.installation(site).levers.keys():
            draft.set_lever(site, name, named[name])
        if part.kind not in SETTINGS:
            if not record:
                draft.adopt(slot, content)  # nobody else writes our text
        elif not record or record.hash != digest(content):
            is_own = not record and part.id in passed_over
            draft.borrow(slot, content, inherited=is_old and part.lever in whole and not is_own)
    staying = after | of(draft, site, {}, new.mode_of(site.agent))
    for slot, content, is_there in (it for name, it in before.items() if name not in staying):
        if is_there and (record := draft.record(slot)) and record.inherited:
            draft.forget_replaced(slot)
            draft.adopt(slot, content)


def left_behind(draft: Draft, site: Site, config: Config | None) -> list[str]:
    """Names what stays of the levers that this run took back, and of those in `config`."""
    now, named = draft.installation(site), config.levers.get(site.agent, {}) if config else {}
    levers = {**draft.before.installations.get(site, NOTHING).levers, **named}
    levers = {name: value for name, value in levers.items() if name not in now.levers}
    mode = None if now.active else (config and config.mode_of(site.agent)) or now.mode
    values, notes = of(draft, site, levers, mode).values(), list[str]()
    for name in dict.fromkeys(it.slot.part.lever for it in values):
        own = [it for it in values if it.slot.part.lever == name and it.slot.part.kind in SETTINGS]
        left = [it for it in own if it.is_there and not draft.record(it.slot)]
        if not (left := [it for it in left if not draft.other_owners(it.slot)]):
            continue
        slot, way = left[0].slot, "Delete what you do not want there."
        if left == own and name in named:
            way = f"{command_line('tune', f'{site.agent} --unset {name}', site.scope)} removes it."
        keys = ", ".join(
            ".".join(it.slot.part.key) + f" {it.content}" * (it.slot.part.kind == "json_item")
            for it in left
        )
        what = f"The {slot.part.id}" if slot.part.modes else name
        why = "where there is no record that tokenmax wrote it"
        notes.append(Note(f"{what} stays in {slot.path} {why}: {keys}. {way}"))
    return notes
