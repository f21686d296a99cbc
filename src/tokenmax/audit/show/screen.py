"""The audit on a terminal: a summary that fits one screen, and the details."""

import sys
import textwrap
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tokenmax.audit.allowance import Limits
from tokenmax.audit.decisions import Decision
from tokenmax.audit.findings import Findings
from tokenmax.audit.levers import replay_of
from tokenmax.audit.offers import Verdict
from tokenmax.audit.report import AuditReport
from tokenmax.audit.show import decisions, limits, wording
from tokenmax.audit.show.wording import Choice, money
from tokenmax.report.formats import compact, dollars, percent, plural
from tokenmax.report.tables import Table

COLUMNS, ROWS = 80, 24
BAR, FEWEST_BARS = 30, 4
# How many further bars, levers, decisions and steps of those there are: the first that fits.
NAMED = ((2, 3, 3, 3), (2, 3, 2, 2), (2, 3, 2, 1), (0, 3, 1, 1), (0, 2, 1, 1), (0, 1, 1, 1))
MOSTLY = 0.75  # A lever that adds less of its own saving to the recommended ones says so.
SMALLEST_BAR = 0.005  # Of the bill.
Line = tuple[str, str | None]  # Text and style.
BLANK: Line = ("", None)


class ToCopy(NamedTuple):
    """A line that must stay in one piece."""

    text: str


Item = Line | Table | ToCopy


def summary(report: AuditReport, known: Limits) -> list[Item]:
    """Of one window it names the conversations, and gives no advice: five hours say too little."""
    lead = [line for text in limits.lead(known, report.window) for line in wrapped(text, "bold")]
    lead += [BLANK] * bool(lead)
    if not (audits := report.active):
        lines = [*wording.absences(report), *wording.in_force_summaries(report)]
        return [*lead, *((line, None) for line in lines)]
    if audits[0].tokens_by_cause:
        how_many = "none has a" if audits[0].is_unpriced else "most have no"
        extent = wording.extent(audits[:1], report.window)
        top = wrapped(f"{audits[0].title}: {extent}, and {how_many} price. In tokens:", "bold")
        bars = _bars(wording.causes(audits[:1], in_tokens=True), ROWS, compact)
        return [
            *lead,
            *top,
            BLANK,
            *bars,
            *(_bottom(report, known, ROWS) if report.cost else [BLANK]),
        ]
    extent = wording.extent(audits, report.window)
    whose, split = f"{audits[0].title}: ", ""
    if len(audits) > 1:
        costs = (f"{it.title} {dollars(None if it.is_unpriced else it.cost)}" for it in audits)
        whose, split = "", ", ".join(costs) + ". "
    top = wrapped(f"{whose}{dollars(report.cost)} at list prices for {extent}", "bold")
    top += [*wrapped(split + wording.long_contexts(audits)), BLANK]
    room = ROWS - len(lead) - len(top) - 1
    bottom = _bottom(report, known, room - FEWEST_BARS)
    room = max(room - len(bottom), FEWEST_BARS)
    return [*lead, *top, *_bars(wording.causes(audits), room, money, SMALLEST_BAR), *bottom]


def _bottom(report: AuditReport, known: Limits, room: int) -> list[Item]:
    closing = wrapped(wording.SUBSCRIPTION, "dim")
    if known.span:
        return [BLANK, *_conversations(report, report.active[0]), *closing]
    closing = wrapped(wording.INFERRED, "dim") + closing
    for bars, levers, *most in NAMED:
        lines: list[Item] = [BLANK, *_advice(report, levers), *_decisions(report, *most), *closing]
        if len(lines) + bars <= room:
            break
    return lines


def _decisions(report: AuditReport, most: int, steps: int) -> Iterator[Line]:
    count = sum(len(audit.decisions) for audit in report.active)
    if shown := decisions.notable(report.active)[:most]:
        more = f" ({count - len(shown):,} more with --details)" * (count > len(shown))
        yield f"{decisions.HEADING}{more}:", "bold"
    elif count:
        yield f"--details has {plural(count, 'small saving')} that only you can decide on.", None
    for rank, decision in enumerate(shown):
        yield from _saves(decision, is_brief=True)
        yield from wrapped(f"  {decision.step}" * (rank < steps), hang="  ")


def _saves(decision: Decision, *, is_brief: bool = False) -> list[Line]:
    title = decisions.title(decision, is_brief=is_brief)
    return wrapped(f"{title} saves {wording.ranged(decision.saving)}", hang="  ")


def details(report: AuditReport, audit: Findings) -> Iterator[Item]:
    window = report.window
    yield f"{audit.title}: {wording.extent([audit], window)}", "bold"
    for table in wording.tables(audit, window).values():
        yield from (BLANK, table) if table.rows else ()
    yield from (BLANK, *_conversations(report, audit), BLANK)
    for text in wording.unused(audit):
        yield from wrapped(text)
    for choice in wording.choices([audit]):
        yield from _lever(choice, with_reason=True)
    if audit.decisions:
        yield from (BLANK, (f"{decisions.HEADING}:", "bold"))
    for decision in audit.decisions:
        yield from _saves(decision)
        yield from wrapped(f"  {decision.finding}", "dim", hang="  ")
        yield from wrapped(f"  {decision.step}", hang="  ")
    yield BLANK


def _conversations(report: AuditReport, audit: Findings) -> Iterator[Item]:
    yield "The dearest conversations, and how to resume them", "dim"
    for found in wording.conversations(report, audit):
        yield f"{money(found.session.cost):>7}  {found.summary}", None
        gone = " (its transcript is gone)" * found.is_gone
        yield ToCopy(f"{'':9}{found.resume or found.session.session + gone}")


def _bars(
    causes: list[tuple[str, float]], room: int, spelled: Callable[[float], str], smallest: float = 0
) -> list[Line]:
    total = sum(cost for _, cost in causes)
    shown = [(title, cost) for title, cost in causes if cost >= smallest * total]
    if len(shown) + (shown != causes) > room:
        shown = shown[: room - 1]
    block = "█" if "utf" in (sys.stdout.encoding or "").lower() else "#"
    rows = [(title, block * round(BAR * cost / shown[0][1]), cost) for title, cost in shown]
    if rest := [cost for _, cost in causes[len(shown) :]]:
        rows.append((f"{plural(len(rest), 'smaller cause')} (see --details)", "", sum(rest)))
    return [
        (f"{title:33}{bar:{BAR}} {spelled(cost):>9} {percent(cost / total, 0):>4}", None)
        for title, bar, cost in rows
    ]


def _advice(report: AuditReport, most: int) -> list[Line]:
    audits = report.active
    ranked, is_several = wording.choices(audits), len(audits) > 1
    asked = [each for each in ranked if each.is_asked]
    saving = [each for each in ranked if each.is_suggested and not each.is_asked]
    # One that the recommended levers make needless would only puzzle.
    saving = [
        each
        for each in saving
        if each.offer.verdict != Verdict.NOT_WORTH_IT or not each.audit.together.recommended
    ]
    best = asked + saving[: max(most - len(asked), 0)]
    lines = wrapped(wording.together(audits), "bold") + wrapped(wording.already_saved(audits))
    for choice in best:
        lines += _lever(choice, with_agent=is_several)
    offered = any(each.offer.verdict == Verdict.OFFERED for each in best)
    if offered and not asked and not any(each.together.recommended for each in audits):
        lines += wrapped("To set one of your choice: tokenmax tune AGENT --set NAME")
    for name, offer in audits[0].levers.items():
        where, answer = f" on {audits[0].title}" * is_several, replay_of(name).declined
        if not answer or any(each.name == name for each in best):
            continue
        if offer.doubt:
            lines += wrapped(f"{name}{where}: {offer.verdict}. {offer.doubt}", hang="  ")
        elif offer.verdict == Verdict.NOT_WORTH_IT:
            lines += wrapped(f"{answer}{where}.")
    for text in wording.in_force_summaries(report):
        lines += wrapped(text)
    troubles = list(wording.troubles(audits))
    first = next((command for _, command in troubles if command), "")  # It ends the report.
    for sentence, command in troubles:
        lines += wrapped(sentence, "yellow")
        if command not in ("", first):
            lines.append((f"  {command}", None))
    return lines


def _lever(choice: Choice, *, with_agent: bool = False, with_reason: bool = False) -> list[Line]:
    offer = choice.offer
    line = f"{choice.setting}{f' on {choice.audit.title}' * with_agent}: {offer.verdict}"
    kind, worth = choice.worth
    if worth and kind:
        line += f", {'has saved' if kind == wording.SAVED else 'expected to save'}"
        line += f" {wording.ranged(worth)}"
    elif offer.beyond and offer.verdict != Verdict.SET:
        verb, sums = ("costs", -offer.beyond) if offer.adds < 0 else ("saves", offer.beyond)
        line += f", {verb} {wording.ranged(sums)}"
        if offer.on_top is not None and offer.adds > 0 and offer.on_top < offer.adds * MOSTLY:
            line += f", {money(offer.on_top)} on top of the rest"
    lines = wrapped(line, "green" if offer.recommended else None, hang="  ")
    is_puzzling = offer.verdict == Verdict.NOT_WORTH_IT and offer.adds > 0
    if with_reason or is_puzzling or not offer.saving or offer.verdict == Verdict.OVERRIDDEN:
        lines += wrapped(f"  {offer.reason}", hang="  ")
    elif offer.doubt:
        lines += wrapped(f"  {offer.doubt}", hang="  ")
    return lines + wrapped(f"  Gives up: {choice.gives_up}", "dim", hang="  ")


def wrapped(text: str, style: str | None = None, hang: str = "") -> list[Line]:
    lines = textwrap.wrap(text, COLUMNS, subsequent_indent=hang, break_on_hyphens=False)
    return [(line, style) for line in lines]
