"""install, repair and uninstall: one reconciliation, with three wishes."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import click

from tokenmax import config
from tokenmax.cli import changes, output, plans
from tokenmax.cli.options import (
    Flags,
    contract_command,
    install_options,
    save_option,
    target_argument,
)
from tokenmax.engine.check import results
from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.invocation import INSTALL, REPAIR, UNINSTALL, CliCall
from tokenmax.engine.plan.reconcile import reconcile
from tokenmax.errors import UserError
from tokenmax.history.store import keeping
from tokenmax.recipes.probes import probe_tools
from tokenmax.system.host import Host
from tokenmax.tune import afterwards

WRITING = ("yes", "dry_run", "scope", "backup")


@contract_command(
    *WRITING, "mode", force="Also replace what you edited or put in our place, after a backup."
)
@install_options
@save_option
@click.option(
    "--tune/--no-tune",
    default=None,
    help="Also set the levers that `audit` recommends. Default: ask on a terminal, else no.",
)
@click.option("--since", metavar="WHEN", help="--tune goes by the history from then. Default: 30d.")
def install(
    host: Host, flags: Flags, target: str, tune: bool | None, since: str | None, **choices: Any
) -> int:
    """Add the guidance, command and hooks to the agents.

    Shows its plan first, and asks on a terminal. Parts that you have edited are kept. Where there
    is a config file, it follows that, and a flag that changes a choice updates it.
    """
    if since is not None and not tune:
        raise click.UsageError("--since chooses the history that --tune goes by. Add --tune.")
    call = flags.call(INSTALL, target, **choices)
    # A project's file is the team's choice, which one person's history is not asked about.
    is_teams = flags.scope == "project" and os.path.exists(host.cwd / config.PROJECT_FILE)
    is_offered = tune is None and not is_teams and changes.asks(flags) and output.on_terminal()
    if tune or is_offered:
        return _install_tuned(host, flags, call, since, is_offered=is_offered)
    return run_call(host, flags, call)


def _install_tuned(
    host: Host, flags: Flags, call: CliCall, since: str | None, *, is_offered: bool
) -> int:
    from tokenmax.cli.advice import advise, show_advice  # the audit is slow to import
    from tokenmax.tune import brief

    try:
        # Unless the flag says it, the mode may come from a config file that is not yet installed.
        mode = flags.mode or reconcile(Draft(host), call, probe_tools(host)).mode
        advice = advise(host, flags._replace(mode=mode), call.agents, since)
    except click.UsageError:
        raise
    except Exception as error:  # whatever a history holds, the install goes ahead
        cause = error.message if isinstance(error, UserError) else f"Reading it gave {error!r}."
        failed = f"No lever was chosen from your history. {cause} `tokenmax tune` tries again."
        return run_call(host, flags, call, notes=() if is_offered else [failed])
    tuned, notes, plan = call._replace(levers=advice.values), [*advice.left_out()], None
    with suppress(UserError):  # the run reports it
        plan = reconcile(Draft(host), tuned, probe_tools(host))
    if not plan or plan.problems or not brief.entries(plan, advice):
        if is_offered:
            return run_call(host, flags, call)
        return run_call(host, flags, tuned, notes=notes)
    show: Callable[[Plan, Host], None] = partial(show_advice, advice)
    if is_offered:
        show(plan, host)
        if not click.confirm("Set these levers too? (n asks about the rest alone)", True, err=True):
            return run_call(host, flags, call)
        flags, show = flags._replace(yes=True), lambda plan, host: None
    return run_call(host, flags, tuned, show, notes, fills_screen=True)


@contract_command(
    *WRITING, "mode", force="Also replace your own file in our place, after a backup."
)
@install_options
def repair(host: Host, flags: Flags, target: str, **choices: Any) -> int:
    """Rewrite what is missing, edited or out of date.

    It touches nothing else, and backs up a part that you have edited.
    """
    return run_call(host, flags, flags.call(REPAIR, target, **choices))


@contract_command(*WRITING, force="Also remove parts that you edited, after a backup.")
@target_argument(required=True)
def uninstall(host: Host, flags: Flags, target: str) -> int:
    """Remove what tokenmax wrote, and give your bytes back.

    Parts that you have edited are kept, unless you pass --force.
    """
    return run_call(host, flags, flags.call(UNINSTALL, target))


def run_call(
    host: Host,
    flags: Flags,
    call: CliCall,
    show: Callable[[Plan, Host], None] = plans.show_steps,
    notes: Sequence[str] = (),
    *,
    fills_screen: bool = False,
) -> int:
    probes = probe_tools(host) if call.verb.sets_up or call.save else {}

    def advise(plan: Plan) -> list[str]:
        return [*results.warnings(call, plan, host, probes), *notes]

    def make_plan() -> Plan:
        return reconcile(Draft(host), call, probes)

    try:
        outcome = changes.carry_out(host, flags, make_plan, advise, show, fills_screen=fills_screen)
    except UserError as failure:
        if not flags.as_json:
            raise
        output.print_json(call.name, results.early_failure(call, failure), failure)
        return 1
    plan, is_over = outcome.plan, not (outcome.failure or flags.dry_run)
    if is_over and plan.sites and (call.verb.adds or call.verb.levers_only):
        outcome = outcome._replace(warnings=[*outcome.warnings, *_keep_counts(host)])
    document = results.document(call, plan, host, outcome.failure, dry_run=flags.dry_run)
    if step := is_over and afterwards.next_step(call, plan):
        document["next"] = step[0]
    skipped = results.skipped(call, plan, document["agents"])
    code = changes.report(host, flags, outcome, document, skipped)
    if is_over and not flags.as_json:
        if line := afterwards.outlook(call, plan, is_advised=fills_screen):
            output.say(line)
        if step:
            output.say(f"Next: `{step[0]}` {step[1]}")
    return code


def _keep_counts(host: Host) -> list[str]:
    """Agents delete old transcripts, and with them the "before" that `bench` needs."""
    with output.reading("Keeping usage counters") as on_progress:
        try:
            return keeping.keep(host, "requests", keeping.SECONDS, on_progress)
        except (Exception, KeyboardInterrupt) as error:  # whatever a history holds, the run is done
            return [f"The usage counters were not kept ({error!r}). `tokenmax bench` tries again."]
