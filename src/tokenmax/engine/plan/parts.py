"""Plans one part: finds what is there and whose it is, and does what the table of fates says."""

from collections.abc import Collection
from typing import NamedTuple

from tokenmax.engine.plan import sites
from tokenmax.engine.plan.advice import command_line
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.fates import Fate, Wish, fate_of
from tokenmax.engine.plan.request import Request
from tokenmax.engine.state.changes import Action, State
from tokenmax.engine.state.slots import Slot
from tokenmax.engine.state.stored import digest
from tokenmax.recipes import SHARED
from tokenmax.recipes.content import Context, began_as_our_text, is_our_text, render, words_of
from tokenmax.recipes.notes import Background, Note
from tokenmax.recipes.recipe import SETTINGS
from tokenmax.recipes.visibility import View, objection


class PartPlanner(NamedTuple):
    draft: Draft
    request: Request
    unused: Collection[str] = ()  # parts that go, even if another machine wrote them

    def plan(self, slot: Slot, wanted: str | None, context: Context, insists: bool = False) -> None:
        """`insists`: the user named this setting, so a value of their own gives way."""
        draft, part = self.draft, slot.part
        if wanted is None and not (draft.record(slot) or self._rules_out(slot) or part.always_ours):
            return
        state, found = self._survey(slot, wanted, context)
        if part.template and found and wanted and words_of(found) == words_of(wanted):
            wanted = found
        if wanted not in (None, found) and state is State.INTACT and self._is_users(slot):
            if part.kind in SETTINGS:
                name = ".".join(part.key)
                draft.warnings.append(
                    f"{name} in {slot.path} is set at user scope. Change it there."
                )
            wanted = None if part.kind in SETTINGS else found
        if found is not None and found != wanted and not draft.record(slot):
            draft.warnings += self._unrecorded_notice(slot, state, found, context)
        is_new = wanted is not None and found is None and not insists
        if is_new and (reason := self._objection(slot)):
            draft.warnings.append(reason)
            wanted = None
        wish = self._wish(slot, state, found, wanted)
        force = insists if part.kind in SETTINGS else self.request.force
        fate = fate_of(part.kind, state, wish, self.request.verb, force)
        action = self._carry_out(fate, slot, state, found, wanted)
        if draft.record(slot) or action is not Action.NONE:
            draft.note(slot, state, action, None if fate in (Fate.KEEP, Fate.PASS) else wanted)

    def hold(self, slot: Slot, context: Context) -> None:
        """Leave a lever's part as it is."""
        if self.draft.record(slot):
            self.draft.note(slot, self._survey(slot, None, context)[0], Action.NONE)

    def _is_users(self, slot: Slot) -> bool:
        """As in a project in the home folder: where the scopes share a part, the user's decides."""
        scopes = {other.site.scope for other in self.draft.other_owners(slot)}
        return slot.site.scope == "project" and "user" in scopes

    def _wish(self, slot: Slot, state: State, found: str | None, wanted: str | None) -> Wish:
        if wanted is not None:
            return Wish.SAME if found == wanted else Wish.OTHER
        is_there = state not in (State.ABSENT, State.FOREIGN)
        shared = is_there and sites.is_needed_by_others(self.draft, slot, self.request.agents)
        return Wish.NOT_OURS if shared else Wish.NONE

    def _rules_out(self, slot: Slot) -> bool:
        """Whether this part goes, recorded or not."""
        request, part = self.request, slot.part
        return bool(part.modes) and (
            request.verb == "uninstall"
            or part.id in self.unused
            or request.mode not in (None, *part.modes)
            or (request.hooks is False and bool(part.runs))
            or (request.rtk_hook is False and part.needs == "rtk")
            or (bool(part.runs) and self._has_moved(slot))
        )

    def _has_moved(self, slot: Slot) -> bool:
        return bool(self.draft.contents(slot)) and sites.is_misplaced(self.draft, slot)

    def _unrecorded_notice(
        self, slot: Slot, state: State, found: str, context: Context
    ) -> list[str]:
        part = slot.part
        is_value = part.modes and not part.template
        if part.kind in SETTINGS and self.request.verb == "uninstall":
            return []  # they are named together
        if state is State.FOREIGN and is_value and found == render(part, context):
            stays = (
                f"The {part.id} in {slot.path} stays: there is no record that tokenmax wrote it."
            )
            is_routine = self.request.from_file and self.request.verb != "uninstall"
            return [Background(stays) if is_routine else Note(stays)]
        if state is State.UNRECORDED and part.template and not is_our_text(part, found, context):
            return [Note(f"The block in {slot.path} has unknown text; only the backup keeps it.")]
        return []

    def _survey(self, slot: Slot, wanted: str | None, context: Context) -> tuple[State, str | None]:
        draft, part = self.draft, slot.part
        contents, record = draft.contents(slot), draft.record(slot)
        if not contents:
            return (State.MISSING if record else State.ABSENT), None
        owners = [slot] if record else draft.other_owners(slot)
        hashes = {known.hash for owner in owners if (known := draft.record(owner))}
        for content in contents:
            if digest(content) in hashes:
                return State.INTACT, content
        if part.runs:
            contents.sort(key=lambda content: is_our_text(part, content, context))
        found = wanted if wanted is not None and wanted in contents else contents[-1]
        if part.kind in SETTINGS:
            return (State.EDITED if record else State.FOREIGN), found
        # A teammate's install changes a project's files without our records knowing.
        ours = is_our_text(part, found, context)
        if owners:
            return (State.INTACT if ours or found == wanted else State.EDITED), found
        if ours or part.always_ours:
            return State.UNRECORDED, found
        if part.template and began_as_our_text(part, found, context):
            return State.EDITED, found
        if part.runs and self.request.from_file and "tokenmax hook " in found:
            return State.EDITED, found
        return (State.UNRECORDED if part.kind == "block" else State.FOREIGN), found

    def _carry_out(
        self, fate: Fate, slot: Slot, state: State, found: str | None, wanted: str | None
    ) -> Action:
        draft, record = self.draft, self.draft.record(slot)
        is_ours = state is not State.FOREIGN and (wanted or fate in (Fate.REMOVE, Fate.FORGET))
        if fate in (Fate.REPLACE, Fate.DISOWN) and record and slot.part.kind in SETTINGS:
            draft.forget_replaced(slot)
        elif found is not None and is_ours and not record:
            draft.adopt(slot, found if wanted is None else wanted)
        match fate, wanted:
            case Fate.CONFIRM, str(content) if record and record.hash != digest(content):
                draft.claim(slot, content)
            case Fate.WRITE | Fate.REPLACE, str(content):
                draft.put(slot, content, found if fate is Fate.WRITE else None)
                return Action.ADD if found is None else Action.UPDATE
            case Fate.KEEP, _:
                draft.warnings.append(_kept(slot, state, wanted))
                return Action.KEEP
            case Fate.DISOWN, _:
                draft.release(slot, None)
                if found is not None:
                    name = ".".join(slot.part.key)
                    stays = f"You changed {name} in {slot.path}, so it stays yours."
                    draft.warnings.append(Note(stays))
            case Fate.REMOVE | Fate.FORGET, _:
                data = draft.data(slot)
                if found is None:
                    draft.give_back(slot)
                draft.release(slot, found if fate is Fate.REMOVE else None)
                if fate is Fate.REMOVE and draft.data(slot) != data:
                    while slot.part.always_ours and (more := draft.contents(slot)):
                        draft.release(slot, more[0])
                    return Action.REMOVE
        return Action.NONE

    def _objection(self, slot: Slot) -> str | None:
        return objection(slot.site.agent, slot.part.id, View(self.draft.host, slot.site.scope))


def _kept(slot: Slot, state: State, wanted: str | None) -> str:
    if (part := slot.part).kind in SETTINGS:
        whose = "was deleted from" if state is State.MISSING else "has a value of your own in"
        return Note(
            f"{'.'.join(part.key)} {whose} {slot.path}, so {part.lever} left it alone. "
            f"`--set {part.lever}` sets it all the same."
        )
    if state is State.FOREIGN:
        return (
            f"{slot.path} is your own file, so it was kept and the {slot.part.id} not installed. "
            "--force replaces it until you uninstall."
        )
    target = "all" if slot.site.agent == SHARED else slot.site.agent
    repair = command_line("repair", target, slot.site.scope)
    way = "--force removes it" if wanted is None else f"{repair} rewrites it"
    return f"You edited the {slot.part.id} in {slot.path}, so it was kept. {way}, after a backup."
