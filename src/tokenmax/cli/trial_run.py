"""`tokenmax trial run`"""

import re
from itertools import count
from pathlib import Path
from typing import Any

import click

from tokenmax.cli import output
from tokenmax.cli.options import json_option, yes_option
from tokenmax.errors import UserError
from tokenmax.headless import launch
from tokenmax.report.formats import plural
from tokenmax.system.host import Host
from tokenmax.trial import outlook
from tokenmax.trial.plan import TrialFlags, TrialPlan, make
from tokenmax.trial.runner import Runner


def _shard(ctx: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", "1/1" if text is None else text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("expected I/N with I from 1 to N, such as 1/4.")
    return int(found[1]), int(found[2])


def _dollars(ctx: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is not None and not re.fullmatch(r"\$?(\d{1,9}\.?\d*|\.\d+)", text):
        raise click.BadParameter("expected dollars, such as 20 or 7.50.")
    return None if text is None else float(text.lstrip("$"))


@click.command()
@click.argument("file", type=Path)
@click.option("--out", metavar="DIR", type=Path, required=True, help="The result folder.")
@click.option("--rehearse", is_flag=True, help="Use the scripted model: free, and needs no key.")
@click.option(
    "--reps", metavar="N", type=click.IntRange(1, 1000), help="Repetitions. Default: the file's."
)
@click.option(
    "--budget", metavar="USD", callback=_dollars, help="Start no run once DIR has cost this much."
)
@click.option(
    "--jobs", metavar="N", type=click.IntRange(1, 64), default=1, help="Runs side by side."
)
@click.option("--shard", metavar="I/N", callback=_shard, help="Make only part I of N.")
@click.option("--arm", "arms", metavar="NAME", multiple=True, help="Only this arm; repeatable.")
@click.option("--task", "tasks", metavar="NAME", multiple=True, help="Only this task; repeatable.")
@click.option(
    "--prices",
    "price_file",
    metavar="FILE",
    type=Path,
    help="Your own rates, for all but Claude Code.",
)
@click.option("--dry-run", is_flag=True, help="Show the runs and the most that they can cost.")
@yes_option
@json_option
@click.pass_obj
def run(host: Host, /, file: Path, dry_run: bool, yes: bool, as_json: bool, **choices: Any) -> int:
    """Run the trial in FILE, or resume it.

    Each run gets a throwaway home and a fresh workspace. That isolates state; it is not a sandbox.
    The agent and the file's commands can do whatever you can.
    """
    with output.progress("Reading the trial"):
        plan = make(host, file, TrialFlags(**choices))
        ahead = outlook.look_ahead(host, plan)
    warnings, failure = list(ahead.warnings), None
    if not as_json:
        _show_outlook(plan, ahead)
    if not dry_run:
        if ahead.runs:
            _confirm(host, plan, ahead, yes=yes, may_ask=not as_json)
        try:
            _carry_out(host, plan, warnings, quiet=as_json)
        except KeyboardInterrupt:
            failure = UserError("Interrupted.", "Repeat the command to resume.", code="interrupted")
    summary = outlook.summarise(plan)
    failure = None if dry_run else failure or summary.failure(plan)
    if as_json:
        facts = {**summary._asdict(), "max_cost_usd": ahead.max_cost_usd, "warnings": warnings}
        output.print_json("trial run", {"label": plan.label, "out": plan.out, **facts}, failure)
    elif not dry_run:
        output.say(f"\n{summary.sentence(plan)}")
        if failure:
            output.error(failure)
        for step in () if failure else outlook.next_steps(plan, summary):
            output.say(step, to_copy=True)
    return (130 if failure.code == "interrupted" else 1) if failure else 0


def _confirm(
    host: Host, plan: TrialPlan, ahead: outlook.Outlook, *, yes: bool, may_ask: bool
) -> None:
    if not plan.choices.rehearse:
        launch.credentials(plan.trial.agent, host)
    if not yes and not (may_ask and output.on_terminal()):
        raise UserError(
            f"Starting {plural(ahead.runs, 'run')} (cost: {ahead.cost}) needs your confirmation.",
            "Add --yes, or run this on a terminal.",
            code="not_confirmed",
        )
    if not yes and not click.confirm("Start?"):
        raise UserError("Nothing was started.", code="not_confirmed")


def _carry_out(host: Host, plan: TrialPlan, warnings: list[str], *, quiet: bool) -> None:
    def warn(text: str) -> None:
        if text and text not in warnings:
            warnings.append(text)
            if not quiet:
                output.warn(text)

    with Runner(host, plan) as runner:
        with output.progress("Trying each set-up and check"):
            orders, remarks = runner.prepare()
        for remark in remarks:
            warn(remark)
        replies, total = runner.run(orders), len(plan.orders)
        for done in count(total - len(orders)):
            # A bar for each wait, so that the lines between them stay whole.
            with output.progress(f"{done} of {total} runs", total) as update:
                update(completed=done)
                reply = next(replies, None)
            if not (reply and (made := reply.run)):
                return
            if not quiet:
                style = None if made.valid and made.passed else "yellow"
                output.say(outlook.run_line(plan, made, done + 1), style)
            warn(reply.remark)


def _show_outlook(plan: TrialPlan, ahead: outlook.Outlook) -> None:
    if plan.choices.rehearse:
        output.say("rehearsal: a scripted model plays the solutions; no cost is real", "yellow")
    output.table(("", ""), [*ahead.facts, ("Cost", (ahead.cost, "bold"))])
    output.note("Each run has its own home and workspace. That is not a sandbox: the agent")
    output.note("and the trial's commands can do whatever you can.\n")
    output.warn(*ahead.warnings)
