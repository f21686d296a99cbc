"""doctor: what this machine has, and what would stop an install. It writes nothing."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import click

from tokenmax.cli import output, plans
from tokenmax.cli.options import Flags, contract_command, target_argument
from tokenmax.doctor import wording
from tokenmax.doctor.run import check_all
from tokenmax.doctor.survey import survey
from tokenmax.engine.check.findings import tool_faults, tool_warnings
from tokenmax.engine.plan.invocation import INSTALL, CliCall
from tokenmax.errors import UserError
from tokenmax.recipes.tools import known_tools
from tokenmax.system.host import Host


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
    with output.progress("Asking agents and tools for their versions"):
        found = survey(host, CliCall(INSTALL, target, flags.scope, mode=flags.mode))
    agents, tools, problems = found.agents, found.tools, found.problems
    if not flags.as_json:
        _show(agents, tools, host)
        plans.show_warnings(found.warnings + tool_faults(found.probes), host, background=True)
        plans.show_problems(problems, host)
        if not live:
            output.heading(found.verdict)
    failed = live and _check_live(host, flags, agents, timeout)
    if flags.as_json:
        document = {
            "mode": found.mode,
            "scope": flags.scope,
            "agents": agents,
            "tools": tools,
            "preflight": [
                {"path": problem.path, "error": problem.message, "recoveryHint": problem.hint}
                for problem in problems
            ],
            "changed_files": [],
            "warnings": found.warnings + ([] if flags.force else tool_warnings(found.probes)),
        }
        failure = UserError("A live check failed.", "See agents.X.live.reason.", code="live_failed")
        output.print_json(f"doctor {target}", document, failure if failed else None)
    return int(failed)


def _check_live(host: Host, flags: Flags, agents: Mapping[str, Any], timeout: float) -> bool:
    """Add each agent's live result; True if one failed."""
    with output.progress("Starting the agents", total=len(agents)) as update:
        results = check_all(host, list(agents), timeout, lambda: update(advance=1))
    for name, result in results.items():
        agents[name]["live"] = asdict(result)
    if not flags.as_json:
        for name, result in results.items():
            output.heading(f"\n{plans.title(name)}, live")
            output.show(wording.findings(result, host.home))
            if result.request:
                output.say()
                output.show(wording.request_sizes(result))
        output.note("\nRun on copies of your files against a scripted model. No tokens were spent.")
    return any(result.status == "failed" for result in results.values())


def _show(agents: Mapping[str, Any], tools: Mapping[str, Any], host: Host) -> None:
    def row(name: str, found: Mapping[str, Any], detail: str) -> list[output.Cell]:
        if found["status"] == "missing":
            return [(name, "bold"), ("missing", "yellow"), (f"get it: {found['hint']}", "dim")]
        return [(name, "bold"), (found["version"] or "folder only", "green"), detail]

    output.table(
        ["Agent", "Version", "Config folder"],
        [row(plans.title(n), found, host.short(found["root"])) for n, found in agents.items()],
    )
    output.say()
    output.table(
        ["Tool", "Version", "What it does"],
        [row(name, found, known_tools()[name].purpose) for name, found in tools.items()],
    )
