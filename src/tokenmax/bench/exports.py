"""The report for programs: JSON and CSV."""

from collections.abc import Sequence
from pathlib import Path

from tokenmax.bench import windows
from tokenmax.bench.analysis import AgentUsage, ComparedDays, StepChange
from tokenmax.bench.figures import Figures, whole
from tokenmax.bench.install_date import InstalledSpan
from tokenmax.bench.report import Total, UsageReport
from tokenmax.history.columns import KINDS, Columns
from tokenmax.history.times import iso, iso_or_none
from tokenmax.recipes import AGENTS
from tokenmax.report import formats
from tokenmax.report.stats import SEED, Label

Json = dict[str, object]

DIMENSIONS = ("day", "model", "project")
CSV_FIGURES = (
    *("sessions", "turns", "input", "cache_read", "cache_write", "output"),
    *("median_input_tokens", "median_output_tokens", "cache_read_ratio"),
    *("cost_usd", "unpriced_turns"),
    *("turns_before", "turns_after", "median_input_before", "median_input_after"),
)


def as_json(report: UsageReport) -> Json:
    return {
        "install_date": iso_or_none(report.install.time),
        "install_source": report.install.source,
        "window_since": iso_or_none(report.window.since),
        "window_until": iso_or_none(report.window.until),
        "timezone": str(report.window.zone or "local"),
        "total": _total(report),
        # Scripts find every agent here, whichever were asked for.
        "agents": {agent: _agent(report, agent) for agent in AGENTS},
        "prices": {"source": report.prices.source, "unpriced_models": report.unpriced_models},
        "skipped": report.history.skipped,
        "warnings": report.warnings,
    }


def write_csv(path: Path, report: UsageReport) -> None:
    """Without --by, the rows are as fine as they go, for a pivot table to add up."""
    dimensions = [report.by] if report.by else list(DIMENSIONS)
    rows = []
    for agent, usage in report.agents.items():
        for key, figures in _keyed(report, agent, dimensions):
            named = _group(figures, usage.spans) | _totals(figures)
            rows.append([agent, *key, *(named[name] for name in CSV_FIGURES)])
    formats.write_csv(path, ["agent", *dimensions, *CSV_FIGURES], rows)


def _keyed(
    report: UsageReport, agent: str, by: list[str]
) -> Sequence[tuple[Sequence[str], Figures]]:
    if by != ["window"]:
        return report.agents[agent].figures.grouped(*by)
    return [([windows.name(report, it)], figures) for it, figures in windows.groups(report, agent)]


def _agent(report: UsageReport, agent: str) -> Json:
    usage = report.agents.get(agent) or AgentUsage(Figures(Columns()))
    figures = usage.figures
    document: Json = {
        **_sums(figures),
        "pings": {"requests": len(figures.pings), "cost_usd": round(figures.pings.cost or 0, 6)},
        "window_start": iso(figures.requests.time[0]) if figures else None,
        "window_end": iso(figures.requests.time[-1]) if figures else None,
        "label": Label.PROVIDER_REPORTED,
        "split_date": iso_or_none(usage.split),
        "left_out_requests": usage.left_out,
        "before": _period(usage.before),
        "after": _period(usage.after),
        "step_change": _step_change(usage.step_change),
        "missing_days": report.history.missing_days(agent, report.window),
        "searched": report.history.searched.get(agent, []),
    }
    if report.by == "window":
        document["breakdown"] = [
            windows.heading(report, window, group) | _group(group, usage.spans)
            for window, group in windows.groups(report, agent)
        ]
    elif by := report.by:
        document["breakdown"] = [
            _heading(by, name, group)
            | _group(group, usage.spans)
            | ({"resume": report.history.resume(agent, name)} if by == "session" else {})
            for (name,), group in figures.grouped(by)
        ]
    return document


def _total(report: UsageReport) -> Json:
    total, by = report.total, report.by
    if not by:
        return _sums(total)
    if by == "window":  # each agent has limits of its own
        found = [(agent, *it) for agent in report.agents for it in windows.groups(report, agent)]
        rows = [
            {"agent": agent} | windows.heading(report, window, group) | _sums(group)
            for agent, window, group in sorted(found, key=lambda it: it[1].start)
        ]
        return _sums(total) | {"breakdown": rows}
    rows = [
        _heading(by, name, group) | _sums(group) for (name,), group in total.joined().grouped(by)
    ]
    return _sums(total) | {"breakdown": rows}


def _heading(dimension: str, name: str, figures: Figures) -> Json:
    if dimension != "session":
        return {dimension: name}
    start, end = (iso(figures.requests.time[at]) for at in (0, -1))
    return {"session": name, "project": figures.main_project, "started_at": start, "ended_at": end}


def _period(period: ComparedDays | None) -> Json | None:
    return period and {"days": period.days, **_sums(period.figures), **_typical(period.figures)}


def _step_change(change: StepChange | None) -> Json | None:
    return change and {
        "input_tokens_pct": whole(change.input * 100),
        "cache_hit_delta_pts": whole(change.cache_read_ratio * 100),
        "label": Label.OBSERVED,
        "verdict": change.verdict,
        "interval_pct": change.interval and [round(end * 100, 2) for end in change.interval],
        "weeks_needed": dict(zip(("before", "after"), change.weeks_needed, strict=True)),
        "seed": SEED,
        "mix_changed": list(change.mix_shifts),
    }


def _group(figures: Figures, spans: Sequence[InstalledSpan]) -> Json:
    before, after = figures.sides(spans) if spans else (None, None)
    return {
        **_sums(figures),
        **_typical(figures),
        "turns_before": None if before is None else len(before),
        "turns_after": None if after is None else len(after),
        "median_input_before": before.median_input if before else None,
        "median_input_after": after.median_input if after else None,
    }


def _sums(figures: Figures | Total) -> Json:
    return {
        "sessions": figures.sessions,
        "turns": len(figures),
        # The same two, as `audit` names them.
        "conversations": figures.sessions,
        "requests": len(figures),
        "totals": _totals(figures),
        "cost_usd": None if figures.cost is None else round(figures.cost, 6),
        "unpriced_turns": figures.unpriced,
        "shortfall_usd": round(figures.shortfall, 6),
    }


def _totals(figures: Figures | Total) -> Json:
    return {bucket: getattr(figures.tokens, bucket) for bucket in KINDS}


def _typical(figures: Figures) -> Json:
    return {
        "median_input_tokens": figures.median_input,
        "median_output_tokens": figures.median_output,
        "cache_read_ratio": figures.cache_read_ratio,
    }
