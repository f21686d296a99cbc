"""What install, repair, uninstall and rollback share: ask, write, and report."""

import sys
from collections.abc import Callable, Iterable, Mapping

import click

from tokenmax.cli import output, plans
from tokenmax.cli.options import Flags
from tokenmax.engine.check import patches
from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.state.runs import cut_off_warning
from tokenmax.engine.write import outputs
from tokenmax.engine.write.transaction import Execution, execute
from tokenmax.errors import UserError
from tokenmax.recipes.notes import Note
from tokenmax.report.formats import plural
from tokenmax.system.host import Host

DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def wait_notice() -> None:
    click.echo("Waiting for another tokenmax to finish...", err=True)


def asks(flags: Flags) -> bool:
    return not (flags.yes or flags.as_json or flags.dry_run) and sys.stdin.isatty()


def carry_out(
    host: Host,
    flags: Flags,
    make_plan: Callable[[], Plan],
    advise: Callable[[Plan], list[str]],
    show: Callable[[Plan, Host], None] = plans.show_steps,
    *,
    fills_screen: bool = False,
) -> Execution:
    """Run the plan, or with --dry-run only make it. A person sees it before anything is written.

    The outcome's warnings hold the plan's and `advise`'s too, less any that were printed here.
    `report` prints the rest, last: all of them, if `show` `fills_screen`.
    """
    shown: list[str] = []

    def confirm(plan: Plan) -> bool:
        if flags.as_json:
            return True
        show(plan, host)
        if not fills_screen:
            shown.extend(text for text in (*plan.warnings, *advise(plan)) if isinstance(text, Note))
            shown.extend(plan.warnings if asks(flags) else ())
            plans.show_warnings(shown, host)
        return not asks(flags) or click.confirm("Go ahead?", True, err=True)

    if flags.dry_run:
        outcome = Execution(make_plan(), warnings=cut_off_warning(host))
    else:
        outcome = execute(
            host, make_plan, confirm=confirm, keep_backups=flags.backup, on_wait=wait_notice
        )
    plan = outcome.plan
    if plan.problems:
        outcome = outcome._replace(failure=plans.refusal(plan.problems))
    if not (flags.dry_run or outcome.failure):
        outputs.sweep(host, plan)
    planned = [] if outcome.failure else [*plan.warnings, *advise(plan)]
    if flags.dry_run and not (flags.as_json or plan.problems):
        show_diff(plan)
        show(plan, host)
    warnings = dict.fromkeys((*planned, *outcome.warnings))
    return outcome._replace(warnings=[text for text in warnings if text not in shown])


def report(
    host: Host,
    flags: Flags,
    outcome: Execution,
    document: Mapping[str, object],
    closing_lines: Iterable[str],
) -> int:
    """Print the result, with the command's own keys or lines, and return the exit code."""
    plan, failure = outcome.plan, outcome.failure
    if flags.as_json:
        result: dict[str, object] = {
            "scope": plan.scope,
            "runId": outcome.run_id,
            "changed_files": plan.files if outcome.run_id else [],
            "warnings": outcome.warnings,
        }
        if flags.dry_run:
            result |= {"planned_files": plan.files, "diff": patches.masked_diff(plan)}
        output.print_json(plan.command, result | dict(document), failure)
        return 1 if failure else 0
    if failure:
        plans.show_warnings(outcome.warnings, host)
    if plan.problems:
        plans.show_problems(plan.problems, host)
        output.say("Nothing was changed.")
    elif failure and failure.code == "cancelled":
        output.say(failure.message)
    elif failure:
        output.error(UserError(host.short(failure.message), host.short(failure.hint)))
    else:
        for line in closing_lines:
            output.say(line)
        _show_summary(flags, outcome)
        plans.show_warnings(outcome.warnings, host)
    return 1 if failure else 0


def show_diff(plan: Plan) -> None:
    for change in plan.changes:
        lines = list(patches.masked_lines(plan, change))
        # A carriage return is shown only where it tells lines apart.
        all_crlf = all(line.endswith("\r\n") for line in lines[2:] if line[0] not in "@\\")
        for number, line in enumerate(lines):
            text = line.removesuffix("\n").removesuffix("\r" if all_crlf else "")
            output.say(text, "bold" if number < 2 else DIFF_STYLES.get(line[0]), to_copy=True)


def _show_summary(flags: Flags, outcome: Execution) -> None:
    files = plural(len(outcome.plan.changes), "file")
    if flags.dry_run:
        output.heading(f"Dry run: {files} would change. Nothing was written.")
    elif not outcome.run_id:
        output.heading("Nothing to change.")
    else:
        undo = " `tokenmax rollback` undoes this." if flags.backup else ""
        output.heading(f"Done: {files} changed.{undo}")
