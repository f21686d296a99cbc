"""What is installed, and whether it has drifted."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tokenmax.engine.check import effect, findings
from tokenmax.engine.check.drift import Drift, drift
from tokenmax.engine.check.undone import undone
from tokenmax.engine.plan.changes import Plan, State
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.invocation import REPAIR, UNINSTALL, CliCall, command_line
from tokenmax.engine.plan.reconcile import reconcile
from tokenmax.engine.state import runs
from tokenmax.engine.state.manifest import Site
from tokenmax.errors import UserError
from tokenmax.recipes import SHARED
from tokenmax.recipes.probes import probe_tools
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.roots import is_present
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host


class Status(NamedTuple):
    plan: Plan  # of a repair
    agents: Mapping[str, Mapping[str, Any]]
    drift: list[Drift]
    elsewhere: list[Site]
    warnings: list[str]
    verdict: UserError | None  # why a check fails


def survey(host: Host, target: str, scope: str, *, committed: bool, levers: bool) -> Status:
    """`committed` judges only what a team shares. `levers` lists them even where none is ours."""
    draft, view = Draft(host), View(host, scope)
    call = CliCall(REPAIR, target, scope, include_missing_agents=True)
    plan = reconcile(draft, call, probe_tools(host, draft.before.probes))
    if plan.config and not (plan.problems or _shows_an_install(plan)):
        plan = plan._replace(sites={}, steps=[], warnings=[], after=plan.before)
    found = {agent: _agent(agent, plan, view) for agent in plan.sites}
    for agent, installation in plan.installed.items():
        if levers or installation.levers:
            found[agent]["levers"] = effect.levers_as_json(plan, view, agent)
    drifted = drift(plan, committed_only=committed)
    outranked = undone(plan, host)
    warnings = [*plan.warnings, *findings.tracked_personal_files(plan)]
    if not committed:
        warnings += _of_this_machine(call, plan, view)
    return Status(
        plan,
        found,
        drifted + outranked,
        findings.elsewhere(plan, call.agents),
        warnings,
        _verdict(host, call, plan, drifted=bool(drifted), outranked=bool(outranked)),
    )


def _of_this_machine(call: CliCall, plan: Plan, view: View) -> Iterator[str]:
    yield from (*runs.cut_off_warning(view.host), *findings.harms(plan))
    for agent in plan.sites if plan.scope == "user" else ():
        if not is_present(agent, view.host):
            yield (
                f"{recipe(agent).title} is no longer on this machine, so repair skips it. "
                f"`tokenmax uninstall {agent}` forgets it."
            )
    yield from (*findings.project_folder(plan, view.host), *findings.untrimmed(plan))
    if not all(found.active for found in plan.before.installations.values()):
        again = reconcile(Draft(view.host), call._replace(verb=UNINSTALL), {})
        for (site, part, path, _), state, *_ in again.steps:
            if state is State.EDITED and site.agent in again.sites.keys() - plan.sites.keys():
                way = command_line("uninstall", f"{site.agent} --force", site.scope)
                yield f"The {part.id} that you edited is still in {path}. {way} removes it."
    yield from (*effect.hidden(plan, view), *effect.overridden(plan, view))


def _shows_an_install(plan: Plan) -> bool:
    """A config file alone is none."""
    steps = (step for step in plan.steps if step.slot.site.agent != SHARED)
    return any(step.is_installed or step.slot.site in plan.recorded for step in steps)


def _verdict(
    host: Host, call: CliCall, plan: Plan, *, drifted: bool, outranked: bool
) -> UserError | None:
    target, scope = call.target, call.scope
    if drifted:
        repair = command_line("repair", target, scope)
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
    hint = f"Run {command_line('install', target, scope)}."
    if any(site.root == host.cwd for site in findings.elsewhere(plan, call.agents)):
        hint = f"For this project, run {command_line('status', target, 'project')}."
    return UserError(f"Nothing is installed{whose} at {scope} scope.", hint, code="not_installed")


def _agent(agent: str, plan: Plan, view: View) -> dict[str, object]:
    site, installation = plan.sites[agent], plan.installed[agent]
    steps = [step for step in plan.steps if step.slot.site == site and step.is_installed]
    parts = [step.slot for step in steps if step.slot.part.modes or not step.slot.part.lever]
    return {
        "status": "installed" if installation.active else "tuned",
        "mode": installation.mode,
        "root": site.root,
        "parts": [{"part": slot.part.id, "path": slot.path} for slot in parts],
        "pending": effect.pending_for(agent, plan, view),
    }
