"""rollback: undo one run."""

import click

from tokenmax.cli import changes
from tokenmax.cli.options import Flags, contract_command, is_given, refuse_flags
from tokenmax.engine.plan.rollback import plan_rollback
from tokenmax.system.host import Host


@contract_command(
    "yes", "dry_run", "scope", "backup", force="Also undo parts that you have edited since."
)
@click.argument("run_id", required=False)
def rollback(host: Host, flags: Flags, run_id: str | None) -> int:
    """Undo the last run, or one that `history` names.

    What you have written since, outside tokenmax's parts, stays. A rollback is a run itself, so
    a second one undoes the first. The last run is that of any scope, unless you give --scope.
    """
    refuse_flags("rollback undoes a whole run", "mode")
    scope = flags.scope if is_given("scope") else None
    outcome = changes.carry_out(
        host, flags, lambda: plan_rollback(host, run_id, scope, force=flags.force), lambda plan: []
    )
    undone = outcome.plan.command.removeprefix("rollback ")
    status = "failed" if outcome.failure else "dry-run" if flags.dry_run else "rolled-back"
    document = {
        "command": "rollback",
        "undoes": undone,
        "mode": outcome.plan.mode,
        "agents": {agent: {"status": status} for agent in outcome.plan.sites},
    }
    line = f"{'Would undo' if flags.dry_run else 'Undid'} the run {undone}."
    return changes.report(host, flags, outcome, document, [line])
