"""tokenmax audit"""

import atexit
import gc
import sys
import textwrap
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tokenmax.cli import output
from tokenmax.cli.options import Flags, contract_command
from tokenmax.cli.window import check_files, window_options
from tokenmax.system.host import Host

if TYPE_CHECKING:
    from tokenmax.audit.findings import Findings
    from tokenmax.audit.report import Report
    from tokenmax.audit.wording import Choice
    from tokenmax.history.window import Window

# The summary fits a screen of this size.
COLUMNS, ROWS = 80, 24
BAR, FEWEST_BARS, BEST_LEVERS = 30, 6, 3
SMALLEST_BAR = 0.005  # Of the bill.
Line = tuple[str, str | None]  # Text and style.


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
    window: "Window",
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
    # The run keeps all that it allocates, so the collector would walk it in vain, at exit too.
    gc.disable()
    atexit.register(gc.freeze)

    from tokenmax import registry
    from tokenmax.audit import exports, wording
    from tokenmax.audit.report import build
    from tokenmax.history.pricing.prices import PriceList
    from tokenmax.recipes.levers import parse_choices

    if len(agents) == 1:
        registry.need(agents[0], "events", "The audit")
    chosen = parse_choices(settings, agents)
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(output.progress("Reading transcripts")))
        report = build(
            host,
            agents,
            window,
            PriceList(host, prices),
            chosen,
            lambda done, total: bar()(completed=done, total=total),
        )
    since = click.get_current_context().params["since"]
    command = wording.next_command(report, since, has_own_prices=bool(prices))
    if html:
        from tokenmax.audit import page

        page.write(html, report, command)
    if flags.as_json:
        output.print_json(exports.as_json(report, command))
        return
    for warning in report.warnings:
        output.warn(warning)
    for warning in wording.unanswered(report, chosen):
        output.warn(warning)
    if details:
        for each in report.active:
            show_details(each, window)
    if report.active:
        for text, style in summary(report):
            output.say(text, style)
    else:
        tuned = (each for each in report.agents.values() if each.in_force)
        for line in (
            *wording.absences(report),
            *(wording.in_force_summary(it, window) for it in tuned),
        ):
            output.say(line)
    if html:
        output.say(f"Wrote {html}", to_copy=True)
    if command:
        output.say(f"Next: {command}", "bold", to_copy=True)


def summary(report: "Report") -> list[Line]:
    from tokenmax.audit import wording
    from tokenmax.report.formats import dollars

    audits = report.active
    extent = wording.extent(audits, report.window)
    if all(each.is_unpriced for each in audits):
        return _wrapped(f"{extent}, and none has a price.")
    split = ""
    if len(audits) == 1:
        top = _wrapped(
            f"{audits[0].title}: {dollars(report.cost)} at list prices for {extent}", "bold"
        )
    else:
        top = _wrapped(f"{dollars(report.cost)} at list prices for {extent}", "bold")
        split = ", ".join(f"{each.title} {dollars(each.cost)}" for each in audits) + ". "
    top += [*_wrapped(split + wording.long_contexts(audits)), ("", None)]
    bottom = [("", None), *_advice(report)]
    bottom += _wrapped(wording.INFERRED, "dim") + _wrapped(wording.SUBSCRIPTION, "dim")
    room = max(ROWS - len(top) - len(bottom) - 1, FEWEST_BARS)
    return top + _bars(wording.causes(audits), room) + bottom


def _bars(causes: list[tuple[str, float]], room: int) -> list[Line]:
    from tokenmax.audit.wording import money
    from tokenmax.report.formats import percent, plural

    total = sum(cost for _, cost in causes)
    shown = [(title, cost) for title, cost in causes if cost >= SMALLEST_BAR * total]
    if len(shown) + (shown != causes) > room:
        shown = shown[: room - 1]
    block = "█" if "utf" in (sys.stdout.encoding or "").lower() else "#"
    rows = [(title, block * round(BAR * cost / shown[0][1]), cost) for title, cost in shown]
    if rest := causes[len(shown) :]:
        rows.append(
            (
                f"{plural(len(rest), 'smaller cause')} (see --details)",
                "",
                sum(cost for _, cost in rest),
            )
        )
    return [
        (f"{title:33}{bar:{BAR}} {money(cost):>9} {percent(cost / total, 0):>4}", None)
        for title, bar, cost in rows
    ]


def _advice(report: "Report") -> list[Line]:
    from tokenmax.audit import wording
    from tokenmax.audit.offers import Verdict

    audits = report.active
    ranked = wording.choices(report.active)
    asked = [each for each in ranked if each.is_asked]
    saving = [each for each in ranked if (each.offer.beyond_default_usd or 0) >= wording.CENT]
    best = (
        asked + [each for each in saving if not each.is_asked][: max(BEST_LEVERS - len(asked), 0)]
    )
    lines = _wrapped(wording.together(audits), "bold") + _wrapped(wording.already_saved(audits))
    for choice in best:
        lines += _lever(choice, with_agent=len(audits) > 1)
    offered = any(each.offer.verdict == Verdict.OFFERED for each in best)
    if offered and not asked and not any(each.together.recommended for each in audits):
        lines += _wrapped("To set one of your choice: tokenmax tune AGENT --set NAME")
    # The lever that people come for gets its answer, even when that is no.
    limit = audits[0].levers.get("compact-at")
    if (
        limit
        and limit.verdict == Verdict.NOT_WORTH_IT
        and all(each.name != "compact-at" for each in best)
    ):
        lines += _wrapped(
            f"Compacting earlier is not worth it{f' on {audits[0].title}' * (len(audits) > 1)}."
        )
    for each in audits:
        lines += _wrapped(wording.in_force_summary(each, report.window)) if each.in_force else []
    for place, (sentence, command) in enumerate(wording.troubles(report.active)):
        lines += _wrapped(sentence, "yellow")
        # The first command is the report's last line.
        lines += [(f"  {command}", None)] * bool(place)
    return lines


def _lever(choice: "Choice", *, with_agent: bool, with_reason: bool = False) -> list[Line]:
    from tokenmax.audit.offers import Verdict
    from tokenmax.audit.wording import money, spread

    offer, indent = choice.offer, " " * 2
    name = choice.setting + f" on {choice.audit.title}" * with_agent
    low, high = offer.beyond_default_low_usd, offer.beyond_default_high_usd
    line = f"{name}: {offer.verdict}"
    if offer.beyond_default_usd is not None and offer.verdict != Verdict.SET:
        verb = "costs" if offer.beyond_default_usd < 0 else "saves"
        line += f", {verb} {money(abs(offer.beyond_default_usd))}"
        low, high = (-(high or 0), -(low or 0)) if verb == "costs" else (low, high)
        line += f" ({spread(low, high)})" * (money(low) != money(high))
    lines = _wrapped(line, "green" if offer.recommended else None, hang=indent)
    is_puzzling = offer.verdict == Verdict.NOT_WORTH_IT and (offer.beyond_default_usd or 0) > 0
    if (
        with_reason
        or is_puzzling
        or offer.saving_usd is None
        or offer.verdict == Verdict.OVERRIDDEN
    ):
        lines += _wrapped(indent + offer.reason, hang=indent)
    return lines + _wrapped(f"{indent}Gives up: {choice.gives_up}", "dim", hang=indent)


def _wrapped(text: str, style: str | None = None, hang: str = "") -> list[Line]:
    lines = textwrap.wrap(text, COLUMNS, subsequent_indent=hang, break_on_hyphens=False)
    return [(line, style) for line in lines]


def show_details(audit: "Findings", window: "Window") -> None:
    from tokenmax.audit import wording

    output.heading(f"{audit.title}: {wording.extent([audit], window)}")
    tables = (
        wording.by_cause(audit),
        wording.kinds(audit),
        wording.misses(audit),
        wording.prefix_parts(audit),
        wording.conversations(audit, window),
        wording.projects(audit),
        wording.curve(audit),
        wording.in_force(audit, window),
    )
    for table in tables:
        if table.rows:
            output.say()
            output.show(table)
    lines = [("", None), *(line for text in wording.unused(audit) for line in _wrapped(text))]
    for choice in wording.choices([audit]):
        lines += _lever(choice, with_agent=False, with_reason=True)
    for text, style in [*lines, ("", None)]:
        output.say(text, style)
