"""forget: drop the records of projects whose folders are gone."""

from pathlib import Path

import click

from tokenmax.cli import changes, output, plans
from tokenmax.cli.options import Flags, contract_command, refuse_flags
from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.plan.forget import plan_forget, projects
from tokenmax.report.formats import plural
from tokenmax.system.host import Host


@contract_command("yes", "dry_run")
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, type=click.Path(path_type=Path))
def forget(host: Host, flags: Flags, folders: tuple[Path, ...]) -> int:
    """Forget the projects that are gone, or those that you name.

    A project that has only moved needs nothing: it is followed when you run tokenmax there.
    """
    narrowing = ["mode"] if flags.scope == "project" else ["mode", "scope"]
    refuse_flags("forget drops all the records of a project", *narrowing)
    listed: list[Path] = []

    def make_plan() -> Plan:
        plan = plan_forget(host, folders)
        for root in [] if flags.as_json else _forgotten(plan):
            if root not in listed:
                listed.append(root)
                output.say(f"Gone: {plans.short(root, host)}")
        return plan

    outcome = changes.carry_out(host, flags, make_plan, lambda plan: [])
    forgotten = [] if outcome.failure else _forgotten(outcome.plan)
    if flags.as_json or outcome.failure:
        return changes.report(host, flags, outcome, {"forgotten": forgotten}, [])
    count = plural(len(forgotten), "project")
    if not forgotten:
        output.heading("No project's folder is gone, so there is nothing to forget.")
    elif flags.dry_run:
        output.heading(f"Dry run: {count} would be forgotten. Nothing was written.")
    else:
        output.heading(f"Forgot {count}. `tokenmax rollback` undoes this.")
    return 0


def _forgotten(plan: Plan) -> list[Path]:
    return sorted(projects(plan.before) - projects(plan.after))
