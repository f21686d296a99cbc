"""tokenmax bench"""

from pathlib import Path

import click

from tokenmax.bench import exports, page, windows, wording
from tokenmax.bench.report import UsageReport, build
from tokenmax.cli import output
from tokenmax.cli.options import Flags, contract_command, one_of
from tokenmax.cli.window import FILE, absolute, check_files, moment, window_options
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.window import Window
from tokenmax.recipes.recipe import recipe
from tokenmax.system.host import Host

DIMENSIONS = ("window", "day", "week", "month", "session", "model", "project")


@contract_command()
@window_options()
@click.option("--csv", type=FILE, callback=absolute, help="Write the figures for a spreadsheet.")
@click.option(
    "--by",
    type=one_of(*DIMENSIONS),
    help="Add a breakdown. A window is a limit's five hours; a session, one conversation; a "
    "project, one repository.",
)
@click.option(
    "--split", metavar="WHEN", help="Compare before and after this time, in place of the install."
)
def bench(
    host: Host,
    flags: Flags,
    agents: list[str],
    window: Window,
    by: str | None,
    split: str | None,
    html: Path | None,
    csv: Path | None,
    prices: Path | None,
) -> None:
    """Report token use and cost, before and after the install.

    Reads the transcripts that the agents already write, changes none of them, and shows only
    counts.

    A --prices file gives dollars per million tokens:

    \b
      [models."my-model"]
      input = 3
      cache_read = 0.3
      cache_write = 3.75
      output = 15
    """
    check_files(host, html=html, csv=csv, prices=prices)
    split_at = moment("--split", split, window.zone)

    with output.reading() as update:
        price_list, keeps = PriceList(host, prices), not flags.dry_run
        report = build(host, agents, window, price_list, by, split_at, update, keeps=keeps)
    if csv:
        exports.write_csv(csv, report)
    if html:
        page.write(html, report)
    if flags.as_json:
        output.print_json("bench", exports.as_json(report))
    else:
        show(report)
        for path in filter(None, (csv, html)):
            output.say(f"Wrote {path}")


def show(report: UsageReport) -> None:
    if has_total := len(report.total.parts) > 1:
        output.heading(wording.headline(report))
    for line in (scope := wording.scope(report)):
        output.say(line)
    for position, agent in enumerate(report.agents):
        if position or has_total or scope:
            output.say()
        _show_agent(report, agent)
    if together := wording.all_agents(report):
        output.say()
        output.heading("All agents")
        output.show(together)
    if report.total:
        output.say()
        output.note(*wording.footnotes(report))
    output.warn(*report.data_warnings)


def _show_agent(report: UsageReport, agent: str) -> None:
    usage, title = report.agents[agent], recipe(agent).title
    if not usage.figures:
        output.heading(title)
        output.note(wording.absence(report, agent))
        return
    output.heading(f"{title}: {wording.extent(usage.figures)}")
    first, *more = wording.division(report, agent) or [""]
    for line in (f"{wording.dates(usage.figures)} {first}".rstrip(), *more):
        output.say(line)
    output.show(wording.comparison(usage))
    finding, colour = wording.finding(report, agent)
    for line in finding.splitlines():
        output.say(line, colour)
    output.warn(*report.mix_warnings(agent))
    if report.by:
        output.say()
        output.show(wording.breakdown(report, usage, report.by))
    if resuming := wording.resuming(report, agent):
        output.say(resuming, to_copy=True)
    for line in windows.current(report, agent) if report.by == "window" else ():
        output.say(line)
