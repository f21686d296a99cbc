"""install, repair and uninstall: one reconciliation, with three wishes."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import click

from tokenmax import config
from tokenmax.cli import changes, output, plans
from tokenmax.cli.options import (
    Flags,
    contract_command,
    install_options,
    is_given,
    save_option,
    target_argument,
)
from tokenmax.engine.check import results
from tokenmax.engine.plan.changes import Action, Plan
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.invocation import Invocation
from tokenmax.engine.plan.reconcile import reconcile
from tokenmax.errors import UserError
from tokenmax.history.store import keeping
from tokenmax.recipes.probes import probe_tools
from tokenmax.system.host import Host
from tokenmax.tune.keeping import next_step

WRITING = ("yes", "dry_run", "scope", "backup")
STARTS = "It starts with the next session."
NEXT = {
    "install": "Next: `tokenmax audit` shows where your money goes, and what would save it.",
    "tune": f"{STARTS} In a few weeks, `tokenmax audit` shows the saving.",
}
SKIPPED = {
    "agent_missing": "not found on this machine",
    "not_installed": "nothing is installed",
    "not_in_config": "the config file does not list it",
}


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
    call = Invocation("install", target, flags.scope, **choices)
    # A project's file is the team's choice, which one person's history is not asked about.
    is_teams = flags.scope == "project" and os.path.exists(host.cwd / config.PROJECT_FILE)
    is_offered = tune is None and not is_teams and changes.asks(flags) and output.on_terminal()
    if tune or is_offered:
        return _install_tuned(host, flags, call, since, is_offered=is_offered)
    return run_call(host, flags, call)


def _install_tuned(
    host: Host, flags: Flags, call: Invocation, since: str | None, *, is_offered: bool
) -> int:
    from tokenmax.cli.advice import advise  # the audit is slow to import

    try:
        # Unless the flag says it, the mode may come from a config file that is not yet installed.
        mode = (
            flags.mode or reconcile(Draft(host), _with_flags(call, flags), probe_tools(host)).mode
        )
        advice = advise(host, flags._replace(mode=mode), call.agents, since)
    except click.UsageError:
        raise
    except Exception as error:  # whatever a history holds, the install goes ahead
        cause = error.message if isinstance(error, UserError) else f"Reading it gave {error!r}."
        failed = f"No lever was chosen from your history. {cause} `tokenmax tune` tries again."
        return run_call(host, flags, call, notes=() if is_offered else [failed])
    tuned, plan = call._replace(levers=advice.values), None
    with suppress(UserError):  # the run reports it
        plan = reconcile(Draft(host), _with_flags(tuned, flags), probe_tools(host))
    if not plan or plan.problems or not advice.is_in(plan):
        if is_offered:
            return run_call(host, flags, call)
        return run_call(host, flags, tuned, notes=advice.notes(flags.scope))
    show = advice.show
    if is_offered:
        show(plan, host)
        if not click.confirm("Set these levers too? (n asks about the rest alone)", True, err=True):
            return run_call(host, flags, call)
        flags, show = flags._replace(yes=True), lambda plan, host: None
    return run_call(host, flags, tuned, show, advice.notes(flags.scope), fills_screen=True)


@contract_command(
    *WRITING, "mode", force="Also replace your own file in our place, after a backup."
)
@install_options
def repair(host: Host, flags: Flags, target: str, **choices: Any) -> int:
    """Rewrite what is missing, edited or out of date.

    It touches nothing else, and backs up a part that you have edited.
    """
    return run_call(host, flags, Invocation("repair", target, flags.scope, **choices))


@contract_command(*WRITING, force="Also remove parts that you edited, after a backup.")
@target_argument(required=True)
def uninstall(host: Host, flags: Flags, target: str) -> int:
    """Remove what tokenmax wrote, and give your bytes back.

    Parts that you have edited are kept, unless you pass --force.
    """
    return run_call(host, flags, Invocation("uninstall", target, flags.scope))


def run_call(
    host: Host,
    flags: Flags,
    call: Invocation,
    show: Callable[[Plan, Host], None] = plans.show_steps,
    notes: Sequence[str] = (),
    *,
    fills_screen: bool = False,
) -> int:
    call = _with_flags(call, flags)
    probes = probe_tools(host) if call.verb in ("install", "repair") or call.save else {}

    def advise(plan: Plan) -> list[str]:
        return [*results.warnings(call, plan, host, probes), *notes]

    def make_plan() -> Plan:
        return reconcile(Draft(host), call, probes)

    try:
        outcome = changes.carry_out(host, flags, make_plan, advise, show, fills_screen=fills_screen)
    except UserError as failure:
        if not flags.as_json:
            raise
        output.print_json(
            f"{call.verb} {call.target}", results.early_failure(call, failure), failure
        )
        return 1
    is_over = not (outcome.failure or flags.dry_run)
    if call.verb in ("install", "tune") and outcome.plan.sites and is_over:
        outcome = outcome._replace(warnings=[*outcome.warnings, *_keep_counts(host)])
    agents = {
        agent: results.of_agent(agent, host, call, outcome.plan, outcome.failure, flags.dry_run)
        for agent in call.agents
    }
    document: dict[str, object] = {"mode": call.mode or outcome.plan.mode, "agents": agents}
    document["config"] = outcome.plan.config
    sets = any(it is not None for values in call.levers.values() for it in values.values())
    is_tuning = sets or (call.verb == "tune" and not call.insists)
    step = next_step(outcome.plan) if is_over and is_tuning else None
    if step:
        document["next"] = step[0]
    if call.verb == "repair" and flags.dry_run and not outcome.failure:
        document["changed_files"] = outcome.plan.files
    lines = [
        f"{plans.title(agent)} skipped: {SKIPPED[result['reason']]}."
        for agent, result in agents.items()
        if result["status"] == "skipped"
        if call.verb != "tune" or not outcome.plan.sites or result["reason"] == "not_in_config"
    ]
    code = changes.report(host, flags, outcome, document, lines)
    is_done = bool(outcome.plan.sites) and not flags.dry_run
    if call.verb == "tune":
        is_done = bool(outcome.run_id) and any(s.action is Action.ADD for s in outcome.plan.steps)
    if call.verb in NEXT and is_done and not (code or flags.as_json):
        # No audit can price some of the levers that only --set gives.
        output.say(STARTS if call.insists else NEXT["tune" if fills_screen else call.verb])
    if step and not flags.as_json:
        output.say(f"Next: `{step[0]}` {step[1]}")
    return code


def _with_flags(call: Invocation, flags: Flags) -> Invocation:
    return call._replace(force=flags.force, mode=flags.mode, target_given=is_given("target"))


def _keep_counts(host: Host) -> list[str]:
    """Agents delete old transcripts, and with them the "before" that `bench` needs."""
    with output.reading("Keeping usage counters") as on_progress:
        try:
            return keeping.keep(host, "requests", keeping.SECONDS, on_progress)
        except (Exception, KeyboardInterrupt) as error:  # whatever a history holds, the run is done
            return [f"The usage counters were not kept ({error!r}). `tokenmax bench` tries again."]
