"""The agents and tools on this machine, and what would stop an install."""

from typing import Any, NamedTuple

from tokenmax.engine.check.findings import Findings
from tokenmax.engine.plan import advice
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.invocation import Invocation
from tokenmax.engine.plan.reconcile import reconcile
from tokenmax.engine.state.changes import Problem
from tokenmax.errors import UserError
from tokenmax.recipes.probes import NOT_FOUND, Probe, probe_agents, probe_alias, probe_tools
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.roots import config_root, is_present
from tokenmax.recipes.tools import known_tools
from tokenmax.system.host import Host
from tokenmax.system.interrupts import side_by_side

TOPICS = (
    "cut-off run",
    "agent versions",
    "harmful parts",
    "kept parts",
    "gone projects",
    "hidden now or afterwards",
    "overridden",
)


class Survey(NamedTuple):
    mode: str
    agents: dict[str, dict[str, Any]]
    tools: dict[str, dict[str, Any]]
    problems: list[Problem]
    findings: Findings

    def warnings(self, *more_topics: str) -> list[str]:
        return self.findings.pick(*TOPICS, *more_topics)

    @property
    def verdict(self) -> str:
        if self.problems:
            return "An install would be refused until the errors above are mended."
        if all(agent["status"] == "missing" for agent in self.agents.values()):
            return "No agent was found, so there is nothing to configure."
        call = self.findings.call
        install = advice.command_line("install", call.target, call.scope)
        return f"Nothing stands in the way of {install}."


def survey(host: Host, target: str, names: tuple[str, ...], scope: str, mode: str | None) -> Survey:
    programs, probes = side_by_side([lambda: probe_agents(host, names), lambda: probe_tools(host)])
    call = Invocation("install", target, scope, mode=mode)
    try:
        plan = reconcile(Draft(host), call, probes)
        problems = list(plan.problems)
    except UserError as error:
        plan, problems = None, [Problem(error.message, error.hint)]
    return Survey(
        mode or (plan.mode if plan else "stable"),
        {name: _agent(name, programs[name], host) for name in names},
        {name: _tool(name, probe, host) for name, probe in probes.items()},
        problems,
        Findings(host, call, plan, probes, programs),
    )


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
