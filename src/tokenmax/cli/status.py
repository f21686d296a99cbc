"""status: what is installed, and whether it has drifted."""

import click

from tokenmax.cli import output, plans
from tokenmax.cli.options import Flags, contract_command, target_argument
from tokenmax.engine.check.status import Status, survey
from tokenmax.engine.state import runs
from tokenmax.errors import UserError
from tokenmax.report.formats import some
from tokenmax.system.host import Host

MOST_PLACES = 5


@contract_command("scope")
@target_argument()
@click.option("--check", is_flag=True, help="Exit 1 on drift, or when nothing is installed.")
@click.option("--committed", is_flag=True, help="Judge only the files that a team shares.")
def status(host: Host, flags: Flags, target: str, check: bool, committed: bool) -> int:
    """Show what is installed, and whether it has drifted.

    With --scope project it needs no record of the install, so --check works in a fresh clone:
    it compares the committed files with tokenmax.toml.
    """
    document: dict[str, object] = {
        "mode": flags.mode or "stable",
        "scope": flags.scope,
        "agents": {},
        "changed_files": [],
        "drift": [],
        "elsewhere": [],
        "warnings": runs.cut_off_warning(host),
    }
    try:
        result = survey(host, target, flags.scope, committed=committed, levers=flags.as_json)
    except UserError as error:
        if flags.as_json:
            output.print_json(f"status {target}", document, error)
        else:
            output.error(error)
        return int(check)
    failure = result.verdict if check else None
    if flags.as_json:
        document |= {
            "mode": result.plan.mode,
            "agents": result.agents,
            "drift": [item._asdict() for item in result.drift],
            "elsewhere": [site._asdict() for site in result.elsewhere],
            "warnings": result.warnings,
            "config": result.plan.config,
        }
        output.print_json(f"status {target}", document, failure)
    else:
        _show(result, host)
    return 1 if failure else 0


def _show(result: Status, host: Host) -> None:
    plan, verdict = result.plan, result.verdict
    drifted = {item.agent for item in result.drift}
    rows = [
        [
            (plans.title(agent), "bold"),
            ("drifted", "yellow") if agent in drifted else (found["status"], "green"),
            found["mode"] if found["status"] == "installed" else "",
            ", ".join(
                item["part"] + (" (pending)" if item["part"] in found["pending"] else "")
                for item in found["parts"]
            ),
        ]
        for agent, found in result.agents.items()
    ]
    if rows:
        output.table(["Agent", "State", "Mode", "Parts"], rows)
    due = [step.slot for step in plan.steps if step.is_change]
    if levers := [
        row
        for agent, found in result.agents.items()
        for row in plans.lever_rows(
            agent,
            found.get("levers", {}),
            {name for it in due if it.site.agent == agent for name in it.part.levers},
        )
    ]:
        output.say()
        output.table(["Agent", "Lever", "State"], levers)
    if result.drift:
        output.say()
        files = ((plans.near(it.path, plan.scope, host), it.detail) for it in result.drift)
        output.table(["File", "Drift"], [[name, host.short(why)] for name, why in files])
    if places := dict.fromkeys(host.short(site.root) for site in result.elsewhere):
        output.note(f"Also installed in {some(list(places), MOST_PLACES)}.")
    if plan.config:
        output.note(f"As chosen in {host.short(plan.config)}.")
    plans.show_warnings(result.warnings, host)
    output.heading(host.short(f"{verdict.message} {verdict.hint}") if verdict else "No drift.")
