"""Plans one part: finds what is there and whose it is, and does what the table of fates says."""

from typing import NamedTuple

from tokenmax.engine.plan import sites
from tokenmax.engine.plan.changes import Action, State
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.fates import Fate, Stance, Wish, fate_of
from tokenmax.engine.plan.invocation import command_line
from tokenmax.engine.plan.wanted import Wanted
from tokenmax.engine.state.slots import Slot
from tokenmax.engine.state.stored import digest
from tokenmax.recipes import SHARED
from tokenmax.recipes.content import Context, began_as_our_text, is_our_text, render, words_of
from tokenmax.recipes.notes import Background, Note
from tokenmax.recipes.recipe import SETTINGS
from tokenmax.recipes.visibility import View, objection


class PartPlanner(NamedTuple):
    draft: Draft
    wanted: Wanted
    context: Context

    def plan(self, slot: Slot, content: str | None, stance: Stance = Stance.YIELD) -> None:
        """`content` is what the part is to be. `stance` counts for a setting."""
        draft, part = self.draft, slot.part
        if content is None and not (
            draft.record(slot) or self._rules_out(slot) or part.always_ours
        ):
            return
        insists = stance is Stance.FORCE and bool(part.levers)
        stance = stance if part.kind in SETTINGS else self.wanted.stance
        state, found = self._survey(slot, content)
        if part.template and found and content and words_of(found) == words_of(content):
            content = found
        if content not in (None, found) and state is State.INTACT and self._is_users(slot):
            if part.kind in SETTINGS:
                name = ".".join(part.key)
                draft.warnings.append(
                    f"{name} in {slot.path} is set at user scope. Change it there."
                )
            content = None if part.kind in SETTINGS else found
        if found is not None and found != content and not draft.record(slot):
            draft.warnings += self._unrecorded_notice(slot, state, found)
        is_new = content is not None and found is None and not insists
        view = View(draft.host, slot.site.scope)
        if is_new and (reason := objection(slot.site.agent, part.id, view)):
            draft.warnings.append(reason)
            content = None
        wish = self._wish(slot, state, found, content)
        fate = fate_of(part.kind, state, wish, stance)
        action = self._carry_out(fate, slot, state, found, content)
        if draft.record(slot) or action is not Action.NONE:
            draft.note(slot, state, action, None if fate in (Fate.KEEP, Fate.PASS) else content)

    def hold(self, slot: Slot) -> None:
        """Leave a lever's part as it is."""
        if self.draft.record(slot):
            self.draft.note(slot, self._survey(slot, None)[0], Action.NONE)

    def _is_users(self, slot: Slot) -> bool:
        """As in a project in the home folder: where the scopes share a part, the user's decides."""
        scopes = {other.site.scope for other in self.draft.other_owners(slot)}
        return slot.site.scope == "project" and "user" in scopes

    def _wish(self, slot: Slot, state: State, found: str | None, content: str | None) -> Wish:
        if content is not None:
            return Wish.SAME if found == content else Wish.OTHER
        is_there = state not in (State.ABSENT, State.FOREIGN)
        shared = is_there and sites.is_needed_by_others(self.draft, slot, self.wanted.leaving)
        return Wish.NOT_OURS if shared else Wish.NONE

    def _rules_out(self, slot: Slot) -> bool:
        """Whether this part goes, recorded or not."""
        wanted, part, is_hook = self.wanted, slot.part, bool(slot.part.runs)
        if part.kind == "command":
            return wanted.active is False or wanted.levers.get(part.lever, True) is None
        return bool(part.modes) and (
            wanted.active is False
            or sites.is_unused_name(slot, wanted.renamed)
            or wanted.mode not in (None, *part.modes)
            or (wanted.hooks is False and is_hook)
            or (wanted.rtk_hook is False and part.needs == "rtk")
            or (
                is_hook and bool(self.draft.contents(slot)) and sites.is_misplaced(self.draft, slot)
            )
        )

    def _unrecorded_notice(self, slot: Slot, state: State, found: str) -> list[str]:
        part, context, is_leaving = slot.part, self.context, self.wanted.active is False
        is_value = part.modes and not part.template
        if part.kind in SETTINGS and is_leaving:
            return []  # they are named together
        if state is State.FOREIGN and is_value and found == render(part, context):
            stays = (
                f"The {part.id} in {slot.path} stays: there is no record that tokenmax wrote it."
            )
            return [Background(stays) if self.wanted.from_file and not is_leaving else Note(stays)]
        if state is State.UNRECORDED and part.template and not is_our_text(part, found, context):
            return [Note(f"The block in {slot.path} has unknown text; only the backup keeps it.")]
        return []

    def _survey(self, slot: Slot, content: str | None) -> tuple[State, str | None]:
        draft, part, context = self.draft, slot.part, self.context
        contents, record = draft.contents(slot), draft.record(slot)
        if not contents:
            return (State.MISSING if record else State.ABSENT), None
        owners = [slot] if record else draft.other_owners(slot)
        hashes = {known.hash for owner in owners if (known := draft.record(owner))}
        for candidate in contents:
            if digest(candidate) in hashes:
                return State.INTACT, candidate
        if part.runs:
            contents.sort(key=lambda it: is_our_text(part, it, context))
        found = content if content is not None and content in contents else contents[-1]
        if part.kind in SETTINGS:
            return (State.EDITED if record else State.FOREIGN), found
        # A teammate's install changes a project's files without our records knowing.
        ours = is_our_text(part, found, context)
        if owners:
            return (State.INTACT if ours or found == content else State.EDITED), found
        if ours or part.always_ours:
            return State.UNRECORDED, found
        if part.template and began_as_our_text(part, found, context):
            return State.EDITED, found
        if part.runs and self.wanted.from_file and "tokenmax hook " in found:
            return State.EDITED, found
        return (State.UNRECORDED if part.kind == "block" else State.FOREIGN), found

    def _carry_out(
        self, fate: Fate, slot: Slot, state: State, found: str | None, content: str | None
    ) -> Action:
        draft, record = self.draft, self.draft.record(slot)
        is_ours = state is not State.FOREIGN and (content or fate in (Fate.REMOVE, Fate.FORGET))
        if fate in (Fate.REPLACE, Fate.DISOWN) and record and slot.part.kind in SETTINGS:
            draft.forget_replaced(slot)
        elif found is not None and is_ours and not record:
            draft.adopt(slot, found if content is None else content)
        match fate, content:
            case Fate.CONFIRM, str() if record and record.hash != digest(content):
                draft.claim(slot, content)
            case Fate.WRITE | Fate.REPLACE, str():
                draft.put(slot, content, found if fate is Fate.WRITE else None)
                return Action.ADD if found is None else Action.UPDATE
            case Fate.KEEP, _:
                draft.warnings.append(_kept(slot, state, content))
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


def _kept(slot: Slot, state: State, content: str | None) -> str:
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
    way = "--force removes it" if content is None else f"{repair} rewrites it"
    return f"You edited the {slot.part.id} in {slot.path}, so it was kept. {way}, after a backup."
