"""What a run reports: what became of each agent, and what to warn of."""

import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from tokenmax import config
from tokenmax.engine.check import effect, findings, lever_notes, masks
from tokenmax.engine.plan.changes import Action, Plan, Problem
from tokenmax.engine.plan.invocation import UNINSTALL, CliCall, command_line
from tokenmax.engine.state import runs
from tokenmax.errors import UserError
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.notes import Note
from tokenmax.recipes.probes import Probe
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.roots import is_present
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host

SKIPPED = {
    "agent_missing": "not found on this machine",
    "not_installed": "nothing is installed",
    "not_in_config": "the config file does not list it",
}


def warnings(call: CliCall, plan: Plan, host: Host, tools: Mapping[str, Probe]) -> list[str]:
    view, found = View(host, plan.scope, plan.planned), findings.project_folder(plan, host)
    if call.verb.removes:
        return [*found, *_left_by_uninstall(call, plan, host)]
    if call.verb.levers_only:
        found += lever_notes.notes(plan, call, host)
        return [*found, *effect.obstacles(plan, view), *effect.overridden(plan, view)]
    if plan.sites and not call.force:
        found += findings.tool_warnings(tools, _pinned_tools(plan))
    found += _notices(plan)
    if call.levers:
        found += [*lever_notes.notes(plan, call, host), *effect.overridden(plan, view)]
    is_active = any(it.active for it in plan.installed.values())
    if call.verb.adds and plan.config and plan.sites and not is_active:
        way = f"{command_line('install', 'all', plan.scope)} adds the guidance and hooks."
        found.append(Note(f"{plan.config} names levers alone. {way}"))
    return [
        *found,
        *findings.untrimmed(plan),
        *findings.tracked_personal_files(plan),
        *effect.hidden(plan, view),
    ]


def _left_by_uninstall(call: CliCall, plan: Plan, host: Host) -> Iterator[str]:
    others = findings.elsewhere(plan, call.agents) if plan.scope == "user" else []
    for agent, _, root in (site for site in others if site.scope == "user"):
        yield (
            f"{recipe(agent).title} still has tokenmax in {root}. To uninstall there, run this "
            f"again with {recipe(agent).root.variable} as it was at that install."
        )
    if roots := sorted({site.root for site in others if site.scope == "project"}):
        more = f" and {len(roots) - 1} more" if len(roots) > 1 else ""
        way = f"{command_line('uninstall', call.target, 'project')} removes it in each."
        yield Note(f"Projects keep their own set-up: {roots[0]}{more}. {way}")
    if os.path.exists(path := config.file_of(plan.scope, host.cwd, host.home)):
        install = command_line("install", "all", plan.scope)
        yield Note(f"{path} stays, as it is yours. Delete it, or {install} follows it again.")


def _pinned_tools(plan: Plan) -> Collection[str] | None:
    """The only tools that the user cares for. None: all of them."""
    pins = [plan.pins[site] for site in plan.sites.values()]
    hooked = {step.slot.part.needs for step in plan.steps if step.content and step.slot.part.needs}
    return None if None in pins else hooked.union(*(pin or () for pin in pins))


def _notices(plan: Plan) -> list[str]:
    """What to know about the parts that this plan adds."""
    added = [step.slot for step in plan.steps if step.action is Action.ADD]
    notes = [slot.part.notice for slot in added if slot.part.notice]
    notes += [
        f"{slot.path} is a link out of the project, to {slot.target}."
        for slot in added
        if slot.site.scope == "project" and not slot.target.is_relative_to(slot.site.root)
        if not slot.part.ignores
    ]
    levers = {(slot.site.agent, plan.lever_of(slot)) for slot in added if not slot.part.modes}
    notes += filter(None, (levers_of(agent)[name].warning for agent, name in sorted(levers)))
    return list(map(Note, notes))


def of_diff(plan: Plan, host: Host) -> tuple[list[str], list[Problem]]:
    """Its warnings and its errors. A file that install may not write can still be shown."""
    unwritable = (problem.message for problem in plan.problems if not problem.unreadable)
    found = [*runs.cut_off_warning(host), *plan.warnings, *unwritable]
    if not plan.sites:
        found.append("No agent was found. `tokenmax doctor` says how to get each.")
    return found, [problem for problem in plan.problems if problem.unreadable]


def document(
    call: CliCall, plan: Plan, host: Host, failure: UserError | None, *, dry_run: bool
) -> dict[str, Any]:
    """The keys of the JSON that only these commands have."""
    agents: dict[str, object] = {}
    for agent in call.agents:
        if agent in plan.sites:
            agents[agent] = _of_agent(agent, host, call, plan, failure, dry_run)
        elif not failure and _is_cleared_away(agent, plan):
            agents[agent] = {"status": "dry-run" if dry_run else UNINSTALL.done}
        else:
            reason = "not_in_config" if plan.config and not call.verb.removes else "not_installed"
            reason = reason if is_present(agent, host) else "agent_missing"
            agents[agent] = {"status": "skipped", "reason": reason}
    found = {"mode": call.mode or plan.mode, "agents": agents, "config": plan.config}
    is_forecast = call.verb.mends and dry_run and not failure
    return found | {"changed_files": plan.files} if is_forecast else found


def skipped(call: CliCall, plan: Plan, agents: Mapping[str, Any]) -> Iterator[str]:
    """`agents` is of the `document`."""
    for agent, result in agents.items():
        reason = result.get("reason")
        if reason and (reason == "not_in_config" or not (call.verb.levers_only and plan.sites)):
            yield f"{recipe(agent).title} skipped: {SKIPPED[reason]}."


def _is_cleared_away(agent: str, plan: Plan) -> bool:
    own = (step.slot for step in plan.steps if not step.slot.part.hidden_by)
    return any(slot.site[:2] == (agent, plan.scope) for slot in own)


def _of_agent(
    agent: str, host: Host, call: CliCall, plan: Plan, failure: UserError | None, dry_run: bool
) -> dict[str, object]:
    verb = call.verb
    status = "dry-run" if dry_run else verb.done
    result: dict[str, object] = _failed(failure) if failure else {"status": status}
    if verb.mends:
        files = _repair_statuses(agent, plan, failed=bool(failure))
        result["files"] = [{"path": path, "repairStatus": status} for path, status in files.items()]
        if result["status"] == "repaired" and "repaired" not in files.values():
            result["status"] = "current"
    if not (verb.removes or failure):
        view = View(host, plan.scope, plan.planned)
        result["pending"] = effect.pending_for(agent, plan, view)
        if verb.levers_only or call.levers:
            result["levers"] = masks.masked_levers(effect.levers_as_json(plan, view, agent))
    return result


def _repair_statuses(agent: str, plan: Plan, *, failed: bool) -> dict[str, str]:
    files: dict[str, str] = {}
    for step in plan.steps:
        if step.slot.site.agent == agent:
            if step.is_change:
                files[str(step.slot.path)] = "failed" if failed else "repaired"
            else:
                files.setdefault(str(step.slot.path), "current")
    for problem in plan.problems:
        if problem.unreadable and problem.unreadable.site.agent == agent:
            files[str(problem.path)] = "failed"
    return files


def _failed(failure: UserError) -> dict[str, object]:
    return {"status": "failed", "errorCode": failure.code, "recoveryHint": failure.hint}


def early_failure(call: CliCall, failure: UserError) -> dict[str, object]:
    """The contract's keys for a run that ended before it had a plan."""
    return {
        "mode": call.mode or "stable",
        "scope": call.scope,
        "agents": dict.fromkeys(call.agents, _failed(failure)),
        "changed_files": [],
        "warnings": [],
    }
