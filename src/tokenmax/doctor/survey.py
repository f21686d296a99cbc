"""The agents and tools on this machine, and what would stop an install."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from packaging.version import InvalidVersion, Version

from tokenmax.engine.check import effect, findings
from tokenmax.engine.plan.changes import Plan, Problem
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.forget import gone_projects
from tokenmax.engine.plan.invocation import CliCall, command_line
from tokenmax.engine.plan.reconcile import reconcile
from tokenmax.engine.state import runs
from tokenmax.errors import UserError
from tokenmax.recipes.probes import NOT_FOUND, Probe, probe_agents, probe_alias, probe_tools
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.roots import config_root, is_present
from tokenmax.recipes.tools import known_tools
from tokenmax.recipes.visibility import View
from tokenmax.system.host import Host
from tokenmax.system.interrupts import side_by_side


class Survey(NamedTuple):
    mode: str
    agents: dict[str, dict[str, Any]]
    tools: dict[str, dict[str, Any]]
    problems: list[Problem]
    warnings: list[str]
    probes: Mapping[str, Probe]  # of the tools
    verdict: str


def survey(host: Host, call: CliCall) -> Survey:
    """`call` is the install to look ahead to."""
    programs, probes = side_by_side(
        [lambda: probe_agents(host, call.agents), lambda: probe_tools(host)]
    )
    agents = {name: _agent(name, program, host) for name, program in programs.items()}
    install = command_line("install", call.target, call.scope)
    warnings = [*runs.cut_off_warning(host), *_version_warnings(programs)]
    try:
        plan = reconcile(Draft(host), call, probes)
    except UserError as error:
        mode, problems = "stable", [Problem(error.message, error.hint)]
    else:
        mode, problems = plan.mode, list(plan.problems)
        warnings += _plan_warnings(plan, host, install)
    verdict = f"Nothing stands in the way of {install}."
    if problems:
        verdict = "An install would be refused until the errors above are mended."
    elif all(agent["status"] == "missing" for agent in agents.values()):
        verdict = "No agent was found, so there is nothing to configure."
    tools = {name: _tool(name, probe, host) for name, probe in probes.items()}
    return Survey(call.mode or mode, agents, tools, problems, warnings, probes, verdict)


def _version_warnings(programs: Mapping[str, Probe]) -> Iterator[str]:
    for name, program in programs.items():
        tested = recipe(name).tested_version
        if program.path and program.problem:
            yield f"{program.path} {program.problem}."
        with suppress(InvalidVersion):
            if Version(program.version or "").release[:2] < Version(tested).release[:2]:
                yield (
                    f"{recipe(name).title} {program.version} is older than {tested}, with which "
                    "tokenmax is tested. `tokenmax doctor --live` shows whether it works."
                )


def _plan_warnings(plan: Plan, host: Host, install: str) -> Iterator[str]:
    yield from (*findings.harms(plan), *plan.warnings)
    if gone := gone_projects(plan.after):
        which = f"{gone[0]} is" if len(gone) == 1 else f"{gone[0]} and {len(gone) - 1} more are"
        yield (
            f"The project {which} no longer there. Unless moved, or on a disk that is not mounted, "
            "drop the records with `tokenmax forget`."
        )
    now, then = effect.hidden(plan, View(host, plan.scope)), View(host, plan.scope, plan.planned)
    yield from (it if it in now else f"After {install}: {it}" for it in effect.hidden(plan, then))
    yield from effect.overridden(plan, then)


def _agent(name: str, program: Probe, host: Host) -> dict[str, Any]:
    found = {"path": program.path, "version": program.version, "root": config_root(name, host)}
    if is_present(name, host):
        return {"status": "present", **found}
    return {"status": "missing", "reason": NOT_FOUND, **found, "hint": recipe(name).get}


def _tool(name: str, probe: Probe, host: Host) -> dict[str, Any]:
    tool, found = known_tools()[name], {"path": probe.path, "version": probe.version}
    if probe.present:
        return {"status": "present", **found}
    hint = tool.get
    if tool.alias and (alias := probe_alias(host, tool)).present:
        hint = f"{alias.path} is this tool under its old name: link it as {name}"
    return {"status": "missing", "reason": probe.problem, **found, "hint": hint}
