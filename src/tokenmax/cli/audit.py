"""tokenmax audit"""

import time
from pathlib import Path

import click

from tokenmax import registry
from tokenmax.audit import allowance
from tokenmax.audit.report import build
from tokenmax.audit.show import exports, limits, page, screen, wording
from tokenmax.cli import output
from tokenmax.cli.options import ADVICE_MODE, Flags, contract_command
from tokenmax.cli.window import check_files, window_options
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.times import parse_since
from tokenmax.history.window import Window
from tokenmax.recipes.levers import parse_choices
from tokenmax.report.tables import Table
from tokenmax.system.host import Host


@contract_command("mode", mode=ADVICE_MODE)
@window_options("30d")
@click.option(
    "--set",
    "settings",
    metavar="NAME[=VALUE]",
    multiple=True,
    help="Price a lever at this value, such as compact-at=250000. Changes nothing.",
)
@click.option(
    "--window",
    "which",
    metavar="WHICH",
    help="Only one window of a limit: locked (the last lock-out), current, last, or a time in it.",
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
    which: str | None,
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
    since, price_list = click.get_current_context().params["since"], PriceList(host, prices)
    if which and (since or window.until):
        raise click.UsageError("--window sets the time itself. Drop --since and --until.")
    span = None
    with output.reading() as update:
        if which:
            span = allowance.find(host, agents, price_list, _name(which, window), update)
            agents = [span.agent]
            window = window._replace(since=span.window.since, until=span.window.until)
        report = build(
            host,
            agents,
            window,
            price_list,
            chosen,
            update,
            mode=flags.mode,
            keeps=not flags.dry_run,
        )
    known = allowance.known(report.history, window, span)
    command = wording.next_command(report, since, flags.mode, has_own_prices=bool(prices))
    command = f"tokenmax audit {span.agent}" if span else command
    if html:
        page.write(html, report, command, limits.lead(known, window))
    if flags.as_json:
        output.print_json("audit", exports.as_json(report, command, known))
        return
    output.warn(*report.warnings, *known.warnings, *wording.unanswered(report, chosen))
    more = [it for each in report.active if details for it in screen.details(report, each)]
    for item in (*more, *screen.summary(report, known)):
        if isinstance(item, Table):
            output.show(item)
        elif isinstance(item, screen.ToCopy):
            output.say(item.text, to_copy=True)
        else:
            output.say(*item)
    if html:
        output.say(f"Wrote {html}", to_copy=True)
    if command:
        output.say(f"Next: {command}", "bold", to_copy=True)


def _name(which: str, window: Window) -> str | float:
    word = which.strip().lower()
    try:
        return word if word in allowance.WORDS else parse_since(word, time.time(), window.zone)
    except ValueError:
        raise click.BadParameter(
            f"{which!r} is not {', '.join(allowance.WORDS)} or a time such as 2026-02-01T14:00.",
            param_hint="'--window'",
        ) from None
