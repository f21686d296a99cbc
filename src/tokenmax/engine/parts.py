"""Decides the fate of one part: what is there, whose it is, and what to do about it."""

from typing import NamedTuple

from tokenmax.agents import SHARED
from tokenmax.agents.content import Context, began_as_our_text, is_our_text, render, words_of
from tokenmax.agents.recipes import CAP, Part
from tokenmax.agents.visibility import View, adapter
from tokenmax.engine import sites
from tokenmax.engine.advice import command_line
from tokenmax.engine.draft import Draft
from tokenmax.engine.plan import Action, State
from tokenmax.engine.request import Request
from tokenmax.engine.slots import Slot
from tokenmax.engine.stored import digest


class PartPlanner(NamedTuple):
    draft: Draft
    request: Request

    def plan(self, slot: Slot, wanted: str | None, context: Context) -> None:
        draft, part = self.draft, slot.part
        if wanted is None and not (draft.record(slot) or self._rules_out(part) or part.always_ours):
            return
        state, found = self._survey(slot, wanted, context)
        if part.template and found and wanted and words_of(found) == words_of(wanted):
            wanted = found
        if found is not None and found != wanted and not draft.record(slot):
            draft.warnings += self._unrecorded_notice(slot, state, found, context)
        if wanted is None and state is State.EDITED and self._is_now_the_users(slot):
            draft.set_record(slot, None)
            draft.warnings.append(f"You changed the {part.id} in {slot.path}, so it stays yours.")
            return
        if wanted is None:
            action = self._take_out(slot, state, found)
        elif found is None and (objection := self._objection(slot)):
            draft.warnings.append(objection)
            action = self._take_out(slot, state, found)
            wanted = None
        else:
            action = self._put_in(slot, state, found, wanted)
        if action is Action.KEEP:
            draft.warnings.append(_kept(slot, state, wanted))
        if draft.record(slot) or action is not Action.NONE:
            draft.note(slot, state, action, None if action is Action.KEEP else wanted)

    def _rules_out(self, part: Part) -> bool:
        """Whether the command itself says that this part goes, recorded or not."""
        request = self.request
        return bool(part.modes) and (
            request.verb == "uninstall"
            or request.mode not in (None, *part.modes)
            or (request.hooks is False and part.kind == "hook")
        )

    def _is_now_the_users(self, slot: Slot) -> bool:
        """A cap at a value of their own, when we stay installed and no longer want one."""
        return slot.part.id == CAP and not (self.request.verb == "uninstall" or self.request.force)

    def _unrecorded_notice(
        self, slot: Slot, state: State, found: str, context: Context
    ) -> list[str]:
        part = slot.part
        if state is State.FOREIGN and not part.template and found == render(part, context):
            return [
                f"The {part.id} in {slot.path} stays: there is no record that tokenmax wrote it."
            ]
        if state is State.UNRECORDED and part.template and not is_our_text(part, found, context):
            return [f"The block in {slot.path} has unknown text; only the backup keeps it."]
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
        found = wanted if wanted is not None and wanted in contents else contents[-1]
        # A teammate's install changes a project's files without our records knowing.
        ours = is_our_text(part, found, context)
        if owners:
            return (State.INTACT if ours or found == wanted else State.EDITED), found
        if ours or part.always_ours:
            return State.UNRECORDED, found
        if part.template and began_as_our_text(part, found, context):
            return State.EDITED, found
        return (State.UNRECORDED if part.kind == "block" else State.FOREIGN), found

    def _put_in(self, slot: Slot, state: State, found: str | None, wanted: str) -> Action:
        draft, request = self.draft, self.request
        if state is State.FOREIGN:
            if slot.part.kind != "file":
                return Action.NONE
            if not request.force:
                return Action.KEEP
            draft.put(slot, wanted, None)
            return Action.UPDATE
        record = draft.record(slot)
        if found is not None and not record:
            draft.adopt(slot, wanted)
        if found == wanted:
            if record and record.hash != digest(wanted):
                draft.claim(slot, wanted)
            return Action.NONE
        if state is State.EDITED and not (request.force or request.verb == "repair"):
            return Action.KEEP
        draft.put(slot, wanted, found)
        return Action.ADD if found is None else Action.UPDATE

    def _take_out(self, slot: Slot, state: State, found: str | None) -> Action:
        draft, request = self.draft, self.request
        if state in (State.ABSENT, State.FOREIGN):
            return Action.NONE
        shared = sites.is_needed_by_others(draft, slot, request.agents)
        if state is State.EDITED and not (request.force or request.verb == "repair" or shared):
            return Action.KEEP
        if found is not None and not draft.record(slot):
            draft.adopt(slot, found)
        given_back = found is None and draft.give_back(slot)
        draft.release(slot, None if shared else found)
        if shared or (found is None and not given_back):
            return Action.NONE
        while slot.part.always_ours and (more := draft.contents(slot)):
            draft.release(slot, more[0])
        return Action.REMOVE

    def _objection(self, slot: Slot) -> str | None:
        if slot.site.agent == SHARED:
            return None
        view = View(self.draft.host, slot.site.scope)
        return adapter(slot.site.agent).objection(slot.part.id, view)


def _kept(slot: Slot, state: State, wanted: str | None) -> str:
    if state is State.FOREIGN:
        return (
            f"{slot.path} is your own file, so it was kept and the {slot.part.id} not installed. "
            "--force replaces it until you uninstall."
        )
    target = "all" if slot.site.agent == SHARED else slot.site.agent
    repair = command_line("repair", target, slot.site.scope)
    way = "--force removes it" if wanted is None else f"{repair} rewrites it"
    return f"You edited the {slot.part.id} in {slot.path}, so it was kept. {way}, after a backup."
