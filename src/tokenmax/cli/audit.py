"""tokenmax audit"""

from pathlib import Path

import click

from tokenmax import registry
from tokenmax.audit.report import build
from tokenmax.audit.show import exports, page, screen, wording
from tokenmax.cli import output
from tokenmax.cli.options import Flags, contract_command
from tokenmax.cli.window import check_files, window_options
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.window import Window
from tokenmax.recipes.levers import parse_choices
from tokenmax.report.tables import Table
from tokenmax.system.host import Host


@contract_command()
@window_options("30d")
@click.option(
    "--set",
    "settings",
    metavar="NAME[=VALUE]",
    multiple=True,
    help="Price a lever at this value, such as compact-at=250000. Changes nothing.",
)
@click.option("--details", is_flag=True, help="Add every lever, conversation and project table.")
def audit(
    host: Host,
    flags: Flags,
    agents: list[str],
    window: Window,
    prices: Path | None,
    html: Path | None,
    settings: tuple[str, ...],
    details: bool,
) -> None:
    """Show where the money went, and what each lever would save.

    Reads the transcripts that the agents already write, changes none of them, and shows only
    counts and names. Each saving is a replay of your own requests at another price.
    """
    check_files(host, prices=prices, html=html)

    if len(agents) == 1:
        registry.need(agents[0], "events", "The audit")
    chosen = parse_choices(settings, agents)
    with output.reading() as update:
        report = build(host, agents, window, PriceList(host, prices), chosen, update)
    since = click.get_current_context().params["since"]
    command = wording.next_command(report, since, has_own_prices=bool(prices))
    if html:
        page.write(html, report, command)
    if flags.as_json:
        output.print_json(exports.as_json(report, command))
        return
    for warning in (*report.warnings, *wording.unanswered(report, chosen)):
        output.warn(warning)
    more = [it for each in report.active if details for it in screen.details(each, window)]
    for item in (*more, *screen.summary(report)):
        if isinstance(item, Table):
            output.show(item)
        else:
            output.say(*item)
    if html:
        output.say(f"Wrote {html}", to_copy=True)
    if command:
        output.say(f"Next: {command}", "bold", to_copy=True)
