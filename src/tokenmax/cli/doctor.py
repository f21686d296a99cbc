"""doctor: what this machine has, and what would stop an install. It writes nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from tokenmax.cli import output, plans
from tokenmax.cli.options import Flags, agents_of, contract_command, target_argument
from tokenmax.engine.check.findings import Findings
from tokenmax.engine.plan import advice
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.reconcile import reconcile
from tokenmax.engine.plan.request import Request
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


@contract_command("scope", "mode")
@target_argument()
@click.option(
    "--live",
    is_flag=True,
    help="Also start each agent against a scripted model, at no cost, to see what it really loads.",
)
@click.option(
    "--timeout",
    type=click.IntRange(1, 3600),
    default=120,
    metavar="SECONDS",
    help="How long an agent may take under --live. Default: 120.",
)
def doctor(host: Host, flags: Flags, target: str, live: bool, timeout: float) -> int:
    """Show the agents and tools here, and what would stop an install.

    It writes nothing, and exits 0 unless a --live check fails.
    """
    names, install = agents_of(target), advice.command_line("install", target, flags.scope)
    with output.progress("Asking agents and tools for their versions"):
        programs, probes = side_by_side(
            [lambda: probe_agents(host, names), lambda: probe_tools(host)]
        )
    mode, problems, plan = flags.mode or "stable", list[Problem](), None
    request = Request("install", target, names, flags.scope, mode=flags.mode)
    try:
        plan = reconcile(Draft(host), request, probes)
    except UserError as error:
        problems.append(Problem(error.message, error.hint))
    else:
        mode, problems = flags.mode or plan.mode, list(plan.problems)
    found = Findings(host, request, plan, probes, programs)
    agents = {name: _agent(name, programs[name], host) for name in names}
    tools = {name: _tool(name, probe, host) for name, probe in probes.items()}
    if not flags.as_json:
        _show(agents, tools, host)
        plans.show_warnings(found.pick(*TOPICS, "broken tools"), host, background=True)
        plans.show_problems(problems, host)
        if not live:
            output.heading(_verdict(agents, problems, install))
    failed = live and _check_live(host, flags, agents, timeout)
    if flags.as_json:
        document = {
            "command": f"doctor {target}",
            "status": "ok",
            "mode": mode,
            "scope": flags.scope,
            "agents": agents,
            "tools": tools,
            "preflight": [
                {"path": problem.path, "error": problem.message, "recoveryHint": problem.hint}
                for problem in problems
            ],
            "changed_files": [],
            "warnings": found.pick(*TOPICS, *([] if flags.force else ["missing tools"])),
        }
        failure = UserError("A live check failed.", "See agents.X.live.reason.", code="live_failed")
        output.print_json(document | (output.failure_keys(failure) if failed else {}))
    return int(failed)


def _check_live(host: Host, flags: Flags, agents: Mapping[str, Any], timeout: float) -> bool:
    """Add each agent's live result; True if one failed."""
    from tokenmax.cli import live

    results = live.check_agents(
        host, list(agents), show_progress=not flags.as_json, timeout=timeout
    )
    for name, result in results.items():
        agents[name]["live"] = result
    if not flags.as_json:
        output.say()
        live.show(host, results)
    return any(result["status"] == "failed" for result in results.values())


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


def _verdict(agents: Mapping[str, Any], problems: Sequence[Problem], install: str) -> str:
    if problems:
        return "An install would be refused until the errors above are mended."
    if all(agent["status"] == "missing" for agent in agents.values()):
        return "No agent was found, so there is nothing to configure."
    return f"Nothing stands in the way of {install}."


def _show(agents: Mapping[str, Any], tools: Mapping[str, Any], host: Host) -> None:
    def row(name: str, found: Mapping[str, Any], detail: str) -> list[output.Cell]:
        if found["status"] == "missing":
            return [(name, "bold"), ("missing", "yellow"), (f"get it: {found['hint']}", "dim")]
        return [(name, "bold"), (found["version"] or "folder only", "green"), detail]

    output.table(
        ["Agent", "Version", "Config folder"],
        [
            row(plans.title(n), found, plans.short(found["root"], host))
            for n, found in agents.items()
        ],
    )
    output.say()
    output.table(
        ["Tool", "Version", "What it does"],
        [row(name, found, known_tools()[name].purpose) for name, found in tools.items()],
    )
