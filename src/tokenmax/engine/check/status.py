"""What is installed, and whether it has drifted."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tokenmax.engine.check.drift import Drift, drift
from tokenmax.engine.check.findings import Findings
from tokenmax.engine.check.undone import undone
from tokenmax.engine.plan import advice
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.invocation import Invocation
from tokenmax.engine.plan.reconcile import reconcile
from tokenmax.engine.state.changes import Plan
from tokenmax.engine.state.manifest import NOTHING, Site
from tokenmax.errors import UserError
from tokenmax.recipes import SHARED
from tokenmax.recipes.probes import probe_tools
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host

TOPICS = (
    *("cut-off run", "harmful parts", "departed agents", "kept parts"),
    *("project folder", "files in git", "untrimmed", "leftovers", "hidden now", "overridden"),
)
SHARED_TOPICS = ("kept parts", "files in git")  # the others are about this machine


class Status(NamedTuple):
    plan: Plan  # of a repair
    agents: Mapping[str, Mapping[str, Any]]
    drift: list[Drift]
    elsewhere: list[Site]
    warnings: list[str]
    verdict: UserError | None  # why a check fails


def survey(
    host: Host, target: str, agents: tuple[str, ...], scope: str, *, committed: bool, levers: bool
) -> Status:
    """`committed` judges only what a team shares. `levers` lists them even where none is ours."""
    draft, view = Draft(host), View(host, scope)
    call = Invocation("repair", target, scope, include_missing_agents=True)
    plan = reconcile(draft, call, probe_tools(host, draft.before.probes))
    if plan.config and not (plan.problems or _shows_an_install(plan)):
        plan = plan._replace(sites={}, steps=[], warnings=[], after=plan.before)
    pending = advice.pending(plan, view)
    found = {agent: _agent(agent, plan, pending.get(agent, {})) for agent in plan.sites}
    for agent, site in plan.sites.items():
        if levers or plan.after.installations.get(site, NOTHING).levers:
            found[agent]["levers"] = advice.lever_states(plan, view, agent)
    drifted = drift(plan, committed_only=committed)
    outranked = undone(plan, host)
    return Status(
        plan,
        found,
        drifted + outranked,
        list(advice.elsewhere(plan, agents)),
        Findings(host, call, plan).pick(*(SHARED_TOPICS if committed else TOPICS)),
        _verdict(host, call, plan, drifted=bool(drifted), outranked=bool(outranked)),
    )


def _shows_an_install(plan: Plan) -> bool:
    """A config file alone is none."""
    steps = (step for step in plan.steps if step.slot.site.agent != SHARED)
    return any(step.is_installed or step.slot.site in plan.recorded for step in steps)


def _verdict(
    host: Host, call: Invocation, plan: Plan, *, drifted: bool, outranked: bool
) -> UserError | None:
    target, scope = call.target, call.scope
    if drifted:
        repair = advice.command_line("repair", target, scope)
        hint = f"{repair} rewrites these, after a backup."
        if plan.problems:
            hints = dict.fromkeys(problem.hint for problem in plan.problems)
            hint = f"{repair} would be refused. {' '.join(hints)}"
        return UserError("The installation has drifted.", hint, code="drift")
    if outranked:
        hint = "Remove those settings, or take their levers out of the config file."
        return UserError("Committed settings undo a lever.", hint, code="drift")
    if plan.sites:
        return None
    whose = "" if target == "all" else f" for {recipe(target).title}"
    hint = f"Run {advice.command_line('install', target, scope)}."
    if any(site.root == host.cwd for site in advice.elsewhere(plan, call.agents)):
        hint = f"For this project, run {advice.command_line('status', target, 'project')}."
    return UserError(f"Nothing is installed{whose} at {scope} scope.", hint, code="not_installed")


def _agent(agent: str, plan: Plan, pending: Mapping[str, str]) -> dict[str, object]:
    site = plan.sites[agent]
    installation = plan.after.installations.get(site, NOTHING)
    steps = [step for step in plan.steps if step.slot.site == site and step.is_installed]
    parts = [step.slot for step in steps if step.slot.part.modes or not step.slot.part.lever]
    return {
        "status": "installed" if installation.active else "tuned",
        "mode": installation.mode,
        "root": site.root,
        "parts": [{"part": slot.part.id, "path": slot.path} for slot in parts],
        "pending": pending,
    }
