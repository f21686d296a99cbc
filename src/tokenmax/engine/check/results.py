"""What became of each agent in a run, as the JSON has it."""

from typing import Any

from tokenmax.engine.check import effect, masks
from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.plan.invocation import Invocation
from tokenmax.errors import UserError
from tokenmax.recipes.roots import is_present
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host

DONE = {"install": "installed", "repair": "repaired", "uninstall": "removed", "tune": "tuned"}


def of_agent(
    agent: str, host: Host, call: Invocation, plan: Plan, failure: UserError | None, dry_run: bool
) -> dict[str, Any]:
    if agent not in plan.sites:
        reason = "not_installed" if is_present(agent, host) else "agent_missing"
        own = (step.slot for step in plan.steps if not step.slot.part.hidden_by)
        if any(slot.site[:2] == (agent, plan.scope) for slot in own) and not failure:
            return {"status": "dry-run" if dry_run else DONE["uninstall"]}
        if plan.config and reason == "not_installed" and call.verb != "uninstall":
            reason = "not_in_config"
        return {"status": "skipped", "reason": reason}
    result: dict[str, Any] = {"status": "dry-run" if dry_run else DONE[call.verb]}
    if failure:
        result = _failed(failure)
    if call.verb == "repair":
        files = _repair_statuses(agent, plan, failed=bool(failure))
        result["files"] = [{"path": path, "repairStatus": status} for path, status in files.items()]
        if result["status"] == "repaired" and "repaired" not in files.values():
            result["status"] = "current"
    if call.verb != "uninstall" and not failure:
        view = View(host, plan.scope, plan.planned)
        result["pending"] = effect.pending_for(agent, plan, view)
        if call.verb == "tune" or call.levers:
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


def early_failure(call: Invocation, failure: UserError) -> dict[str, object]:
    """The contract's keys for a run that ended before it had a plan."""
    return {
        "mode": call.mode or "stable",
        "scope": call.scope,
        "agents": dict.fromkeys(call.agents, _failed(failure)),
        "changed_files": [],
        "warnings": [],
    }
