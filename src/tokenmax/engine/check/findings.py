"""All that there is to warn of, by topic. A command picks its topics and prints what comes back."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tokenmax.engine.plan import advice
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.invocation import Invocation
from tokenmax.engine.plan.reconcile import reconcile
from tokenmax.engine.state import runs
from tokenmax.engine.state.changes import Plan
from tokenmax.recipes.probes import Probe
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host


class Findings(NamedTuple):
    host: Host
    call: Invocation
    plan: Plan | None  # None: none could be made
    tools: Mapping[str, Probe] = {}
    programs: Mapping[str, Probe] = {}  # the agents' own

    def pick(self, *topics: str) -> list[str]:
        found: list[str] = []
        for topic in topics:
            if topic in OF_MACHINE:
                found += OF_MACHINE[topic](self)
            elif self.plan:
                found += OF_PLAN[topic](self, self.plan)
        return found


def _version_warnings(programs: Mapping[str, Probe]) -> list[str]:
    from packaging.version import InvalidVersion, Version

    warnings = []
    for name, program in programs.items():
        tested = recipe(name).tested_version
        if program.path and program.problem:
            warnings.append(f"{program.path} {program.problem}.")
        try:
            if Version(program.version or "").release[:2] < Version(tested).release[:2]:
                warnings.append(
                    f"{recipe(name).title} {program.version} is older than {tested}, with which "
                    "tokenmax is tested. `tokenmax doctor --live` shows whether it works."
                )
        except InvalidVersion:
            continue
    return warnings


def _leftovers(found: Findings, plan: Plan) -> list[str]:
    if all(installation.active for installation in plan.before.installations.values()):
        return []
    again = reconcile(Draft(found.host), found.call._replace(verb="uninstall"), {})
    removed = {agent: site for agent, site in again.sites.items() if agent not in plan.sites}
    return advice.leftovers(again._replace(sites=removed))


def _gone_projects(found: Findings, plan: Plan) -> list[str]:
    from tokenmax.engine.plan.forget import gone_projects

    if not (gone := gone_projects(plan.after)):
        return []
    which = f"{gone[0]} is" if len(gone) == 1 else f"{gone[0]} and {len(gone) - 1} more are"
    return [
        f"The project {which} no longer there. Unless moved, or on a disk that is not mounted, "
        "drop the records with `tokenmax forget`."
    ]


def _afterwards(found: Findings, plan: Plan) -> View:
    return View(found.host, plan.scope, plan.planned)


def _lever_notes(found: Findings, plan: Plan) -> list[str]:
    from tokenmax.engine.check.lever_notes import notes

    return list(notes(plan, found.call, found.host))


def _hidden_now(found: Findings, plan: Plan) -> list[str]:
    return advice.hidden(plan, View(found.host, plan.scope))


def _hidden_then(found: Findings, plan: Plan) -> list[str]:
    return advice.hidden(plan, _afterwards(found, plan))


def _hidden_marked(found: Findings, plan: Plan) -> list[str]:
    """With the cases marked that only an install would bring."""
    now = _hidden_now(found, plan)
    install = advice.command_line("install", found.call.target, plan.scope)
    return [why if why in now else f"After {install}: {why}" for why in _hidden_then(found, plan)]


def _pinned_tools_missing(found: Findings, plan: Plan) -> list[str]:
    is_silent = found.call.force or not plan.sites
    return [] if is_silent else advice.tool_warnings(found.tools, advice.pinned_tools(plan))


OF_MACHINE: dict[str, Callable[[Findings], list[str]]] = {
    "cut-off run": lambda found: runs.cut_off_warning(found.host),
    "agent versions": lambda found: _version_warnings(found.programs),
    "broken tools": lambda found: advice.tool_faults(found.tools),
    "missing tools": lambda found: advice.tool_warnings(found.tools),
}
OF_PLAN: dict[str, Callable[[Findings, Plan], list[str]]] = {
    "kept parts": lambda _, plan: list(plan.warnings),
    "new parts": lambda _, plan: advice.notices(plan),
    "levers alone": lambda found, plan: advice.levers_alone(plan, found.call.verb),
    "harmful parts": lambda _, plan: advice.harms(plan),
    "untrimmed": lambda _, plan: advice.untrimmed(plan),
    "departed agents": lambda found, plan: advice.departed_agents(plan, found.host),
    "other folders": lambda found, plan: advice.other_config_folders(plan, found.call.agents),
    "projects left": lambda found, plan: advice.projects_left(
        plan, found.call.agents, found.call.target
    ),
    "lever notes": _lever_notes,
    "lever obstacles": lambda found, plan: advice.obstacles(plan, _afterwards(found, plan)),
    "overridden": lambda found, plan: advice.overridden(plan, _afterwards(found, plan)),
    "config left": lambda found, plan: advice.config_left(plan, found.host),
    "project folder": lambda found, plan: advice.project_folder(plan, found.host),
    "files in git": lambda _, plan: advice.tracked_personal_files(plan),
    "pinned tools": _pinned_tools_missing,
    "leftovers": _leftovers,
    "gone projects": _gone_projects,
    "hidden now": _hidden_now,
    "hidden afterwards": _hidden_then,
    "hidden now or afterwards": _hidden_marked,
}
