"""history: the past runs, and their backups."""

import click

from tokenmax.cli import changes, output, plans
from tokenmax.cli.options import Flags, contract_command, refuse_flags
from tokenmax.engine.state import runs
from tokenmax.engine.state.runs import PastRun
from tokenmax.engine.write import prune as pruning
from tokenmax.report.formats import plural
from tokenmax.system.host import Host


@contract_command("dry_run")
@click.option(
    "--prune",
    metavar="N",
    type=click.IntRange(min=0),
    help="Delete the backups of all but the newest N runs.",
)
def history(host: Host, flags: Flags, prune: int | None) -> None:
    """List the runs, newest first, with what each touched."""
    if prune is not None:
        refuse_flags("--prune deletes the backups of every kind of run", "scope", "mode")
    warnings: list[str] = []
    pruned = [] if prune is None else pruning.prunable(host, prune)
    if prune is not None and pruned and not flags.dry_run:
        pruned, warnings = pruning.prune(host, prune, changes.wait_notice)
    found, unreadable = runs.history(host)
    freed = sum(run.size for run in pruned)
    warnings += [*unreadable, *runs.cut_off_warning(host)]
    if flags.as_json:
        document = {
            "runs": [runs.described(host, run) for run in found],
            "pruned": [run.run_id for run in pruned],
            "freed_bytes": freed,
            "warnings": warnings,
        }
        output.print_json("history", document)
        return
    for listed_run in found if prune is None else ():
        _show_run(listed_run, host)
    if not found:
        output.say("No runs yet.")
    if prune is not None:
        verb = "Would delete" if flags.dry_run else "Deleted"
        size = f"{freed / 1e6:.1f} MB" if freed >= 1e6 else f"{freed / 1e3:.1f} kB"
        output.heading(
            f"{verb} the backups of {plural(len(pruned), 'run')}" + (f", {size}." if freed else ".")
        )
    plans.show_warnings(warnings, host)


def _show_run(run: PastRun, host: Host) -> None:
    remarks = ["project"] if run.scope == "project" else []
    touched = (run.after.get(move.site) for move in run.moves)
    remarks += {found.mode for found in touched if found and found.active} - {"stable"}
    if not run.format:
        remarks.append("by tokenmax 0.1.0")
    elif not runs.has_backups(host, run):
        remarks.append("no backups")
    output.heading(f"{run.id}  {run.command}" + (f"  ({', '.join(remarks)})" if remarks else ""))
    for file in run.files:
        for path in file.paths:
            output.say(f"  {file.action}  {host.short(path)}")
