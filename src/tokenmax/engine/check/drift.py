"""Drift is whatever `repair` would change."""

import os
from pathlib import Path
from typing import NamedTuple

from tokenmax.engine.plan.changes import Action, Plan, State, Step
from tokenmax.engine.state.manifest import NOTHING
from tokenmax.engine.state.slots import Slot
from tokenmax.recipes import SHARED
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.recipe import SETTINGS

CHANGED = {
    "block": "managed_block_changed",
    "file": "content_changed",
    "hook": "json_fragment_changed",
    "command": "json_fragment_changed",
    "path": "json_fragment_changed",
    "json_value": "json_fragment_changed",
    "json_item": "json_fragment_changed",
    "toml_key": "content_changed",
    "line": "content_changed",
}


class Drift(NamedTuple):
    path: Path
    reason: str
    agent: str | None
    detail: str


def drift(repair: Plan, *, committed_only: bool) -> list[Drift]:
    def counts(slot: Slot) -> bool:
        """Each person's own files are judged only where that person has installed."""
        is_personal = slot.site.agent == SHARED or (
            slot.site.scope == "project" and slot.part.personal
        )
        return not is_personal or (not committed_only and slot.site in repair.recorded)

    steps = (step for step in repair.steps if counts(step.slot))
    found = list(dict.fromkeys(item for step in steps if (item := _of_step(step, repair))))
    for problem in repair.problems:
        if (slot := problem.unreadable) and counts(slot):
            agent = None if slot.site.agent == SHARED else slot.site.agent
            found.append(Drift(slot.path, CHANGED[slot.part.kind], agent, problem.message))
    return found


def _of_step(step: Step, repair: Plan) -> Drift | None:
    slot, part = step.slot, step.slot.part
    agent = None if slot.site.agent == SHARED else slot.site.agent
    recorded = slot.site in repair.recorded
    is_theirs = step.state is State.FOREIGN and step.action is Action.KEEP
    if step.action is Action.NONE or (is_theirs and recorded):
        return None
    # With neither records nor a config file, nothing says which caps and hooks are meant.
    if not (recorded or repair.config or part.harm or part.template or part.kind == "path"):
        return None
    is_key = part.lever and not part.modes and part.kind in SETTINGS
    name = f"lever {part.lever}" if is_key else part.id
    if part.harm and step.state is not State.ABSENT:
        reason, detail = "outdated", part.harm
    elif step.action is Action.REMOVE and repair.config:
        reason, detail = "outdated", f"{repair.config.name} does not ask for the {name}"
    elif step.state is State.MISSING or (step.state is State.ABSENT and not recorded):
        reason = CHANGED[part.kind] if os.path.exists(slot.path) else "missing"
        detail = f"the {name} is {'gone' if recorded else 'missing'}"
    elif step.state in (State.EDITED, State.FOREIGN):
        reason, detail = CHANGED[part.kind], f"the {name} was edited"
    else:
        reason = "outdated"
        source = repair.config.name if repair.config else "the tools"
        verb = {Action.ADD: "is due", Action.REMOVE: "no longer applies"}.get(step.action)
        detail = f"the {name} {verb or f'does not match {source} or this version'}"
    levers = repair.after.installations.get(slot.site, NOTHING).levers
    if repair.config and agent and part.lever in levers and reason != "outdated":
        asked = levers_of(agent)[part.lever].spelled(levers[part.lever])
        detail += f"; {repair.config.name} asks for {asked}" * (asked != part.lever)
    return Drift(slot.path, reason, agent, detail)
