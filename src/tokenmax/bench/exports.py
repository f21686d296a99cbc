"""The report for programs: JSON and CSV."""

from collections.abc import Sequence
from pathlib import Path

from tokenmax.bench.analysis import AgentUsage, Period, StepChange
from tokenmax.bench.install_date import Stint
from tokenmax.bench.report import Report, Total
from tokenmax.bench.turns import Turns, whole
from tokenmax.history.columns import Columns
from tokenmax.history.times import iso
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


def as_json(report: Report) -> Json:
    history = report.history
    return {
        "command": "bench",
        "status": "ok",
        "install_date": _time(report.install.time),
        "install_source": report.install.source,
        "window_since": _time(report.window.since),
        "window_until": _time(report.window.until),
        "timezone": str(report.window.zone or "local"),
        "total": _total(report),
        # Scripts find all three agents here, whichever were asked for.
        "agents": {agent: _agent(report, agent) for agent in AGENTS},
        "prices": {"source": report.prices.source, "unpriced_models": report.unpriced_models},
        "skipped": {"lines": sum(history.broken_lines.values()), "files": len(history.unreadable)},
        "warnings": report.warnings,
    }


def write_csv(path: Path, report: Report) -> None:
    """Without --by, the rows are as fine as they go, for a pivot table to add up."""
    dimensions = [report.by] if report.by else list(DIMENSIONS)
    rows = []
    for agent, usage in report.agents.items():
        for key, turns in usage.turns.grouped(*dimensions):
            figures = _group(turns, usage.stints) | _totals(turns)
            rows.append([agent, *key, *(figures[name] for name in CSV_FIGURES)])
    formats.write_csv(path, ["agent", *dimensions, *CSV_FIGURES], rows)


def _agent(report: Report, agent: str) -> Json:
    usage = report.agents.get(agent) or AgentUsage(Turns(Columns()))
    turns = usage.turns
    document: Json = {
        **_sums(turns),
        "window_start": iso(turns.requests.time[0]) if turns else None,
        "window_end": iso(turns.requests.time[-1]) if turns else None,
        "label": Label.PROVIDER_REPORTED,
        "split_date": _time(usage.split),
        "left_out_requests": usage.left_out,
        "before": _period(usage.before),
        "after": _period(usage.after),
        "step_change": _step_change(usage.step_change),
        "searched": report.history.searched.get(agent, []),
    }
    if by := report.by:
        document["breakdown"] = [
            _heading(by, name, group) | _group(group, usage.stints)
            for (name,), group in turns.grouped(by)
        ]
    return document


def _total(report: Report) -> Json:
    total, by = report.total, report.by
    if not by:
        return _sums(total)
    rows = [
        _heading(by, name, group) | _sums(group) for (name,), group in total.joined().grouped(by)
    ]
    return _sums(total) | {"breakdown": rows}


def _heading(dimension: str, name: str, turns: Turns) -> Json:
    if dimension != "session":
        return {dimension: name}
    start, end = (iso(turns.requests.time[at]) for at in (0, -1))
    return {"session": name, "project": turns.main_project, "started_at": start, "ended_at": end}


def _period(period: Period | None) -> Json | None:
    return period and {"days": period.days, **_sums(period.turns), **_typical(period.turns)}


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


def _group(turns: Turns, stints: Sequence[Stint]) -> Json:
    before, after = turns.sides(stints) if stints else (None, None)
    return {
        **_sums(turns),
        **_typical(turns),
        "turns_before": None if before is None else len(before),
        "turns_after": None if after is None else len(after),
        "median_input_before": before.median_input if before else None,
        "median_input_after": after.median_input if after else None,
    }


def _sums(turns: Turns | Total) -> Json:
    return {
        "sessions": turns.sessions,
        "turns": len(turns),
        # The same two, as `audit` names them.
        "conversations": turns.sessions,
        "requests": len(turns),
        "totals": _totals(turns),
        "cost_usd": None if turns.cost is None else round(turns.cost, 6),
        "unpriced_turns": turns.unpriced,
        "shortfall_usd": round(turns.shortfall, 6),
    }


def _totals(turns: Turns | Total) -> Json:
    buckets = ("input", "cache_read", "cache_write", "output")
    return {bucket: getattr(turns.tokens, bucket) for bucket in buckets}


def _typical(turns: Turns) -> Json:
    return {
        "median_input_tokens": turns.median_input,
        "median_output_tokens": turns.median_output,
        "cache_read_ratio": turns.cache_read_ratio,
    }


def _time(time: float | None) -> str | None:
    return None if time is None else iso(time)
