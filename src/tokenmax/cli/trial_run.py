"""`tokenmax trial run`"""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tokenmax.cli import output
from tokenmax.cli.options import json_option, yes_option
from tokenmax.errors import UserError
from tokenmax.system.host import Host

if TYPE_CHECKING:
    from tokenmax.trial.order import Order
    from tokenmax.trial.outlook import Outlook
    from tokenmax.trial.plan import Plan
    from tokenmax.trial.store import Run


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
@click.option("--prices", metavar="FILE", type=Path, help="Your own rates, for Codex and Gemini.")
@click.option("--dry-run", is_flag=True, help="Show the runs and the most that they can cost.")
@yes_option
@json_option
@click.pass_obj
def run(
    host: Host,
    file: Path,
    out: Path,
    rehearse: bool,
    reps: int | None,
    budget: float | None,
    jobs: int,
    shard: tuple[int, int],
    arms: tuple[str, ...],
    tasks: tuple[str, ...],
    prices: Path | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> int:
    """Run the trial in FILE, or resume it.

    Each run gets a throwaway home and a fresh workspace. That isolates state; it is not a sandbox.
    The agent and the file's commands can do whatever you can.
    """
    from tokenmax.trial import outlook, plan

    choices = plan.Choices(out, rehearse, reps, shard, arms, tasks, prices)
    with output.progress("Reading the trial"):
        planned = plan.make(host, file, choices)
        ahead = outlook.look_ahead(host, planned, budget=budget, jobs=jobs)
    warnings = list(ahead.warnings)
    if not as_json:
        _show_outlook(planned, ahead, budget)
    failure = None
    if not dry_run:
        if ahead.runs:
            _confirm(host, planned, ahead, yes=yes, may_ask=not as_json)
        try:
            _carry_out(host, planned, jobs, budget, warnings, quiet=as_json)
        except KeyboardInterrupt:
            failure = UserError("Interrupted.", "Repeat the command to resume.", code="interrupted")
    summary = outlook.summarise(planned)
    if summary.runs and not summary.valid and not (failure or dry_run):
        hint = f"See why in each run.log below {out / 'runs'}."
        failure = UserError("No run is valid.", hint, code="no_valid_run")
    if as_json:
        keys = {"command": "trial run", "status": "ok", "label": planned.label, "out": planned.out}
        facts = {**summary._asdict(), "max_cost_usd": ahead.max_cost_usd, "warnings": warnings}
        output.print_json(keys | facts | (output.failure_keys(failure) if failure else {}))
    elif not dry_run:
        _show_summary(planned, out, has_budget=budget is not None, failed=bool(failure))
        if failure:
            output.error(failure)
    return (130 if failure.code == "interrupted" else 1) if failure else 0


def _confirm(host: Host, plan: "Plan", ahead: "Outlook", *, yes: bool, may_ask: bool) -> None:
    from tokenmax.headless import launch
    from tokenmax.report.formats import plural

    if not plan.choices.rehearse:
        launch.credentials(plan.trial.agent, host)
    if yes:
        return
    if not (may_ask and output.on_terminal()):
        raise UserError(
            f"Starting {plural(ahead.runs, 'run')} (cost: {ahead.cost}) needs your confirmation.",
            "Add --yes, or run this on a terminal.",
            code="not_confirmed",
        )
    if not click.confirm("Start?"):
        raise UserError("Nothing was started.", code="not_confirmed")


def _carry_out(
    host: Host, plan: "Plan", jobs: int, budget: float | None, warnings: list[str], *, quiet: bool
) -> None:
    from tokenmax.trial.plan import spent
    from tokenmax.trial.runner import Runner

    def warn(text: str) -> None:
        if text and text not in warnings:
            warnings.append(text)
            if not quiet:
                output.warn(text)

    with Runner(host, plan, jobs) as runner:
        with output.progress("Trying each set-up and check"):
            runner.conclude_leftovers()
            saved = plan.saved_runs()
            plan.check_comparable(saved)
            orders = plan.remaining(saved) if budget is None or spent(saved) < budget else []
            remarks = runner.preflight(orders)
        for remark in remarks:
            warn(remark)
        replies = runner.run(orders, budget)
        done, total = len(plan.orders) - len(orders), len(plan.orders)
        while True:
            # A bar for each wait, so that the lines between them stay whole.
            with output.progress(f"{done} of {total} runs", total) as update:
                update(completed=done)
                reply = next(replies, None)
            if not (reply and reply.run):
                return
            done += 1
            if not quiet:
                _show_run(reply.run, done, plan.orders)
            warn(reply.remark)


def _show_outlook(plan: "Plan", ahead: "Outlook", budget: float | None) -> None:
    from tokenmax.report.formats import dollars

    if plan.choices.rehearse:
        output.say("rehearsal: a scripted model plays the solutions; no cost is real", "yellow")
    rows = [("Agent", ahead.agent), ("Runs", ahead.shape), ("Caps", ahead.caps)]
    rows += [("Budget", dollars(budget))] if budget is not None else []
    output.table(("", ""), [*rows, ("Cost", (ahead.cost, "bold"))])
    output.note("Each run has its own home and workspace. That is not a sandbox: the agent")
    output.note("and the trial's commands can do whatever you can.\n")
    for warning in ahead.warnings:
        output.warn(warning)


def _show_run(run: "Run", done: int, orders: "list[Order]") -> None:
    from tokenmax.report.formats import dollars, plural

    task_width = max(len(order.task.name) for order in orders)
    arm_width = max(len(order.arm.name) for order in orders)
    result = "invalid" if not run.valid else "passed" if run.passed else "failed"
    cells = [
        f"{done:>{len(str(len(orders)))}}/{len(orders)}",
        f"{run.task:{task_width}}  {run.arm:{arm_width}}  {result:7}",
        *([f"{dollars(run.cost_usd):>7}", f"{plural(run.turns, 'turn'):>8}"] if run.turns else []),
        f"{run.wall_seconds:3.0f} s",
        "" if run.stop == "finished" else run.stop.replace("_", " "),
        run.reason,
    ]
    output.say("  ".join(filter(None, cells)), None if result == "passed" else "yellow")


def _show_summary(plan: "Plan", out: Path, *, has_budget: bool, failed: bool) -> None:
    from tokenmax.report.formats import dollars
    from tokenmax.trial.outlook import summarise

    summary = summarise(plan)
    cost = f"{dollars(summary.cost_usd)}{' of play money' if plan.choices.rehearse else ''}"
    output.say(
        f"\n{plan.label}: {summary.runs} of {summary.planned} runs made, {summary.valid} valid, "
        f"{summary.passed} passed, {cost}."
    )
    if failed:
        return
    if summary.remaining and has_budget:
        output.say("To go on, repeat the command with a larger --budget.")
    if summary.valid:
        output.say(f"Next: tokenmax trial report {shlex.quote(str(out))}", to_copy=True)
