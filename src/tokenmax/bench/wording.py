"""The report for people: the sentences and tables that the terminal and the page share."""

import math
import re
from collections.abc import Callable, Sequence

from tokenmax.bench import windows
from tokenmax.bench.analysis import AgentUsage
from tokenmax.bench.drift import MIN_WEEKS, Side
from tokenmax.bench.figures import CALENDAR, Figures
from tokenmax.bench.report import Total, UsageReport
from tokenmax.bench.step import MIN_SESSIONS, StepVerdict
from tokenmax.history.times import iso_day
from tokenmax.report.formats import KIND_TITLES, change, compact, count, dollars, percent, plural
from tokenmax.report.stats import Label
from tokenmax.report.tables import Table

QUIET_WEEKS = "A week counts by its share of the requests, so a quiet one adds little."
TONES = {StepVerdict.DECREASE: "green", StepVerdict.INCREASE: "red"}


def headline(report: UsageReport) -> str:
    total = report.total
    return f"All agents: {cost(total)} at list prices for {_size(total)}"


def scope(report: UsageReport) -> list[str]:
    """Which requests were asked for, and why none are compared, if so."""
    window = report.window.describe()
    lines = [f"Only requests {window}."] if window else []
    if report.install.time is None and report.split is None:
        lines.append(
            "No before and after until `tokenmax install` or `tune`, or with --split WHEN."
        )
    return lines


def split_name(report: UsageReport, agent: str) -> str:
    marks = report.install.marks.get(agent)
    return marks[0].verb if marks and report.split is None else "split"


def division(report: UsageReport, agent: str) -> list[str]:
    """Where this agent's before ends and its after begins, and what is in neither."""
    usage, minute = report.agents[agent], report.window.minute
    if usage.split is None:
        never = "It never had tokenmax, so it has no before and after."
        return [] if report.install.time is None else [never]
    if report.split is not None:
        return [f"Before and after {minute(usage.split)}."]
    if report.install.source == "hook":
        return [f"Before and after {minute(usage.split)}, when the rtk hook was saved."]
    lines = [f"Before and after the {split_name(report, agent)} on {minute(usage.split)}."]
    if usage.left_out:
        ends = [span.end for span in usage.spans if span.end < math.inf]
        causes = [f"after the uninstall on {minute(min(ends))}"] if ends else []
        causes += ["in other projects"] * any(span.project for span in usage.spans)
        requests = plural(usage.left_out, "request")
        lines.append(f"Left out: {requests} without tokenmax, {' or '.join(causes)}.")
    return lines


def extent(figures: Figures) -> str:
    return f"{cost(figures)} for {_size(figures)}"


def dates(figures: Figures) -> str:
    days = dict.fromkeys(
        iso_day(figures.requests.time[end], figures.naming.zone) for end in (0, -1)
    )
    return " to ".join(days) + "."


def _size(figures: Figures | Total) -> str:
    return f"{plural(len(figures), 'request')} in {plural(figures.sessions, 'conversation')}"


def absence(report: UsageReport, agent: str) -> str:
    if not report.history.searched[agent]:
        return f"Reading transcripts is not supported for {agent}."
    if (recorded := report.history.merged[agent].recorded) is None:
        return f"There are older requests, but none within {report.window.flags}."
    if recorded:
        return f"{plural(recorded, 'request')} recorded, none within {report.window.flags}."
    folders = " and ".join(map(str, report.history.searched[agent]))
    return f"No transcripts with usage in {folders}."


def periods(usage: AgentUsage) -> dict[str, Figures]:
    named = {"before": usage.before, "after": usage.after}
    sides = {name: period.figures for name, period in named.items() if period}
    return sides if sides and not usage.left_out else sides | {"all": usage.figures}


def cost(figures: Figures | Total) -> str:
    """A plus marks a sum that lacks its unpriced requests."""
    return dollars(figures.cost) + "+" * (0 < figures.unpriced < len(figures))


def cost_per_request(figures: Figures) -> str:
    """The pings' cost is spread over the requests that did the work."""
    priced = len(figures.turns) - figures.turns.cost.count(None)
    return dollars(figures.cost and figures.cost / max(priced, 1))


def comparison(usage: AgentUsage) -> Table:
    columns = periods(usage)

    def row(title: str, figure: Callable[[Figures], str]) -> list[str]:
        return [title, *map(figure, columns.values())]

    tokens = [
        [title, *(count(getattr(figures.tokens, bucket)) for figures in columns.values())]
        for bucket, title in KIND_TITLES.items()
    ]
    pings = row("  of which pings", lambda figures: count(len(figures.pings)))
    days = [count(period.days) for period in (usage.before, usage.after) if period]
    rows = [
        *([["Days", *days, *[""] * (len(columns) - len(days))]] if days else []),
        row("Conversations", lambda figures: count(figures.sessions)),
        row("Requests", lambda figures: count(len(figures))),
        *[pings] * bool(usage.figures.pings),
        row("Median input per request", lambda figures: count(figures.median_input)),
        row("Median output per request", lambda figures: count(figures.median_output)),
        row("Cache-read ratio", lambda figures: percent(figures.cache_read_ratio)),
        *tokens,
        row("Cost at list prices", cost),
        row("Cost per priced request", cost_per_request),
    ]
    return Table(["", *columns], rows, range(1, len(columns) + 1))


def finding(report: UsageReport, agent: str) -> tuple[str, str]:
    """The step change in words, and its colour. Empty without a date to split at."""
    usage, split = report.agents[agent], split_name(report, agent)
    step = usage.step_change
    if step is None:
        if not usage.spans:
            return "", ""
        missing = "before" if usage.after else "after"
        first = f"Step change: too little data, with no requests {missing} the {split}."
        return f"{first}\n{_shortage(report, agent, _weeks_without_a_step(usage))}", ""
    detail = f"Median input per request {change(step.input)}"
    if step.interval is None:
        detail += f", which may be chance.\n{_shortage(report, agent, step.weeks_needed)}"
    else:
        detail += f", 95% interval {' to '.join(map(change, step.interval))}."
    return f"Step change ({Label.OBSERVED}): {step.verdict}.\n{detail}", TONES.get(step.verdict, "")


def _weeks_without_a_step(usage: AgentUsage) -> tuple[int, int]:
    if not (usage.before and (turns := usage.before.figures.turns)):
        return MIN_WEEKS, 0
    return Side.of(turns.time, turns.context, usage.split or 0).weeks_needed, MIN_WEEKS


def _shortage(report: UsageReport, agent: str, weeks: tuple[int, int]) -> str:
    """More use is asked for only where it can still come, and would be enough."""
    usage, window, split = report.agents[agent], report.window, split_name(report, agent)
    sample = usage.before and usage.before.figures.turns and usage.before.figures.sample
    has_few = not sample or round(sample.effective_sessions) < MIN_SESSIONS
    is_over = max(span.end for span in usage.spans) < math.inf or window.until is not None
    if weeks[0] or has_few or is_over:
        side = "before" if weeks[0] or has_few else "after"
        need = f"{MIN_WEEKS} weeks and {MIN_SESSIONS} conversations"
        short = f"time {side} the {split} has too little use for a verdict, which takes {need}."
        if window.flags:
            return f"Within {window.flags}, the {short}\nTry without {window.flags}."
        return f"The {short}\n`tokenmax audit` estimates what a lever has saved."
    if weeks[1]:
        more = plural(weeks[1], "more week")
        return f"A verdict needs {more} of use after the {split}.\n{QUIET_WEEKS}"
    return f"A verdict needs {MIN_SESSIONS} conversations after it, or more if a few hold most."


def breakdown(report: UsageReport, usage: AgentUsage, dimension: str) -> Table:
    if dimension == "window":
        return windows.table(report, next(n for n, it in report.agents.items() if it is usage))
    groups = [(name, figures) for (name,), figures in usage.figures.grouped(dimension)]
    if dimension == "session":
        return _conversations(report, groups)
    is_split = usage.step_change and dimension not in CALENDAR
    rows = [
        [
            name,
            cost(figures),
            count(len(figures)),
            *(
                compact(side.median_input)
                for side in (figures.sides(usage.spans) if is_split else [figures])
            ),
            compact(figures.tokens.total),
            percent(figures.cache_read_ratio, 0),
        ]
        for name, figures in groups
    ]
    medians = ["Median before", "After"] if is_split else ["Median input"]
    title = "Week of" if dimension == "week" else dimension.title()
    headers = [title, "Cost", "Requests", *medians, "Tokens", "Cached"]
    return Table(headers, rows, range(1, len(headers)))


def _conversations(report: UsageReport, groups: Sequence[tuple[str, Figures]]) -> Table:
    rows = [
        [
            name,
            cost(figures),
            count(len(figures)),
            *(report.window.day(figures.requests.time[end]) for end in (0, -1)),
            re.split(r"[/\\]", figures.main_project)[-1] or figures.main_project,
        ]
        for name, figures in groups
    ]
    return Table(["Conversation", "Cost", "Requests", "Began", "Ended", "Project"], rows, (1, 2))


def resuming(report: UsageReport, agent: str) -> str:
    """Goes below the conversations."""
    groups = report.agents[agent].figures.grouped("session") if report.by == "session" else ()
    commands = (report.history.resume(agent, name) for (name,), _ in groups)
    return next((f"To resume one: {command}" for command in commands if command), "")


def all_agents(report: UsageReport) -> Table | None:
    """The breakdown over all agents, for what several can share."""
    total, by = report.total, report.by
    if len(total.parts) < 2 or by is None or by not in (*CALENDAR, "project"):
        return None
    return breakdown(report, AgentUsage(total.joined()), by)


def footnotes(report: UsageReport) -> list[str]:
    notes = [
        f"Counts are the provider's own ({Label.PROVIDER_REPORTED}).",
        f"Prices: {report.prices.source}.",
        "A subscription is billed otherwise.",
    ]
    if any(usage.step_change for usage in report.agents.values()):
        notes += [
            f"An {Label.OBSERVED} change has no control: your work may have changed too.",
            "`tokenmax trial` runs a paired comparison.",
        ]
    return notes
