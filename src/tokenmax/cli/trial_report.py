"""`tokenmax trial report`"""

from pathlib import Path

import click

from tokenmax.cli import output
from tokenmax.cli.options import json_option, one_of
from tokenmax.history.pricing.prices import PriceList
from tokenmax.report.tables import Table
from tokenmax.system.host import Host
from tokenmax.trial.report import compare, estimate, files, sources, tables
from tokenmax.trial.report.results import Results


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=Path)
@click.option(
    "--out",
    metavar="DIR",
    type=Path,
    help="Where to write the report. Default: the result folder, else ./trial-report.",
)
@click.option("--campaign", metavar="NAME", help="The campaign, where there are several.")
@click.option("--control", metavar="ARM", help="The arm to compare with. Default: the control.")
@click.option(
    "--failures",
    type=one_of("zero", "drop"),
    default="zero",
    help="Count a failed run as zero saving (the default), or drop it.",
)
@click.option(
    "--min-turns",
    metavar="N",
    type=click.IntRange(min=0),
    default=0,
    help="Leave out tasks on which the control averages fewer turns.",
)
@click.option("--prices", metavar="FILE", type=Path, help="Rates for runs that have no cost.")
@json_option
@click.pass_obj
def report(
    host: Host,
    paths: tuple[Path, ...],
    out: Path | None,
    campaign: str | None,
    control: str | None,
    failures: str,
    min_turns: int,
    prices: Path | None,
    as_json: bool,
) -> None:
    """Give each arm a verdict: saves, costs more, or cannot tell.

    PATH is a result folder of `trial run`, a CSV with the columns arm, task, passed and cost_usd,
    or the results.sqlite of THOL, a public benchmark of token optimizers. Several, such as the
    shards of one trial, are merged.
    """
    inputs = sources.find(paths)
    folder = files.folder_for(out, paths, inputs)
    trial = sources.load(inputs, campaign=campaign, control=control)
    if prices:
        trial = sources.priced(trial, PriceList(host, prices))
    with output.progress("Resampling"):
        results = compare.analyse(trial, failures=failures, min_turns=min_turns)
    files.write(folder, results, trial.runs)
    if as_json:
        written = [host.cwd / folder / name for name in files.NAMES]
        output.print_json("trial report", {"files": written, **files.document(results)})
    else:
        _show(results)
        output.say(f"Report: {folder / files.PAGE}", to_copy=True)


def _show(results: Results) -> None:
    def show(title: str, table: Table) -> None:
        output.heading(title)
        output.show(table)
        output.say()

    output.say(tables.scope(results))
    is_rehearsal = results.label == "rehearsal"
    output.say(f"{results.label}: {results.label.meaning}\n", "yellow" if is_rehearsal else "dim")
    show(f"Cost against {results.control.name} (below 1 is cheaper)", tables.costs(results))
    if results.control.tokens:
        show("Tokens in a run", tables.tokens(results))
    if len(results.tasks) < estimate.MIN_TASKS:
        for task in results.tasks:
            show(f"Task {task}", tables.task(results, task))
    for line in tables.remarks(results):
        output.say(line)
    output.note(*tables.notes(results))
    output.warn(*results.warnings)
