"""forget: drop the records of projects whose folders are gone, or the usage store."""

from pathlib import Path

import click

from tokenmax.cli import changes, output
from tokenmax.cli.options import Flags, contract_command, refuse_flags
from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.plan.forget import plan_forget, projects
from tokenmax.history.store import keeping, place
from tokenmax.report.formats import plural
from tokenmax.system.host import Host


@contract_command("yes", "dry_run")
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--usage", is_flag=True, help="Delete the usage store instead, for good.")
def forget(host: Host, flags: Flags, folders: tuple[Path, ...], usage: bool) -> int:
    """Forget the projects that are gone, or those that you name.

    A project that has only moved needs nothing: it is followed when you run tokenmax there.
    """
    if usage:
        if folders:
            raise click.UsageError("--usage deletes the counts of all folders, so it takes none.")
        refuse_flags("--usage deletes the counts of all projects", "mode", "scope")
        return _forget_usage(host, flags)
    narrowing = ["mode"] if flags.scope == "project" else ["mode", "scope"]
    refuse_flags("forget drops all the records of a project", *narrowing)
    listed: list[Path] = []

    def make_plan() -> Plan:
        plan = plan_forget(host, folders)
        for root in [] if flags.as_json else _forgotten(plan):
            if root not in listed:
                listed.append(root)
                output.say(f"Gone: {host.short(root)}")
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


def _forget_usage(host: Host, flags: Flags) -> int:
    files = place.all_files(host)
    question = "The counts of deleted transcripts cannot be read again. Delete them?"
    if files and changes.asks(flags) and not click.confirm(question, False, err=True):
        output.say("Nothing was changed.")
        return 1
    if not flags.dry_run:
        place.delete(files)
    if flags.as_json:
        changed = {
            "changed_files": [],
            "planned_files" if flags.dry_run else "changed_files": files,
        }
        output.print_json("forget", {**changed, "warnings": []})
    elif not any(path.parent == host.state_dir for path in files):
        output.heading("There is no usage store.")
    elif flags.dry_run:
        output.heading("Dry run: the usage store would be deleted. Nothing was written.")
    else:
        output.heading("Deleted the usage store.")
        if keeping.is_wanted(host):
            output.say("While tokenmax is installed, it begins again from your transcripts.")
    return 0


def _forgotten(plan: Plan) -> list[Path]:
    return sorted(projects(plan.before) - projects(plan.after))
