"""The audit for programs. Scripts are written against these keys."""

from typing import Any

import msgspec

from tokenmax.audit.allowance import Limits
from tokenmax.audit.decisions import Decision
from tokenmax.audit.findings import Findings
from tokenmax.audit.in_force import LeverResult
from tokenmax.audit.offers import Offer
from tokenmax.audit.pauses import PingTally
from tokenmax.audit.report import AuditReport
from tokenmax.audit.savings import Saving
from tokenmax.audit.show import limits
from tokenmax.audit.spending import LONG_CONTEXT
from tokenmax.history.times import iso, iso_or_none
from tokenmax.report.stats import Label

Json = dict[str, Any]


def as_json(report: AuditReport, next_command: str | None, known: Limits) -> Json:
    window = report.window
    document = {
        "window_since": iso_or_none(window.since),
        "window_until": iso_or_none(window.until),
        "timezone": str(window.zone or "local"),
        "total": {
            "requests": sum(each.requests for each in report.active),
            "cost_usd": report.cost,
            "shortfall_usd": sum(each.shortfall for each in report.active),
        },
        "agents": {
            agent: _agent(report, audit)
            | {"allowance": limits.as_json(known.allowances.get(agent))}
            for agent, audit in report.agents.items()
        },
        "limit_window": known.span and limits.span_as_json(known.span),
        "prices": {"source": report.prices.source},
        "skipped": report.history.skipped,
        "next": next_command,
        "warnings": report.warnings + known.warnings,
    }
    return {key: _rounded(value) for key, value in document.items()}


def _agent(report: AuditReport, audit: Findings) -> Json:
    spending, calibration = audit.spending, audit.calibration
    return {
        "requests": audit.requests,
        "conversations": spending.conversations,
        "cost_usd": None if audit.is_unpriced else audit.cost,
        "shortfall_usd": audit.shortfall,
        "estimated_usd": audit.estimated,
        "estimated_models": [model for model, other in audit.stand_ins.items() if other],
        "unpriced_models": [model for model, other in audit.stand_ins.items() if not other],
        "replayed_usd": audit.replayed,
        "by_kind": audit.by_kind,
        "by_cause": _causes(audit.by_cause),
        "tokens_by_cause": _causes(audit.tokens_by_cause) or None,
        "thinking_usd": audit.thinking,
        "cache_misses": audit.misses,
        "long_context": {
            "above": LONG_CONTEXT,
            "cost_usd": spending.on_long_contexts,
            "share": spending.on_long_contexts / (audit.cost or 1),
        },
        "by_context": [band._asdict() for band in spending.bands],
        "dearest_conversations": [
            {
                "session": each.session,
                "project": each.project,
                "started_at": iso(each.start),
                "ended_at": iso(each.end),
                "resume": report.history.resume(audit.agent, each.session),
                "requests": each.requests,
                "peak_context": each.peak,
                "cost_usd": each.cost,
            }
            for each in spending.dearest
        ],
        "dearest_projects": [{"project": it, "cost_usd": cost} for it, cost in spending.projects],
        "prefix": msgspec.to_builtins(audit.prefix),
        "compactions": {"count": calibration.compactions, "calibrated": calibration.is_own},
        "compaction_curve": [{"value": limit, **_sums(it)} for limit, it in audit.curve.items()],
        "levers": {name: _lever(offer) for name, offer in audit.levers.items()},
        "recommended": {"levers": audit.together.value, **_savings(audit.together)},
        "missing_days": report.history.missing_days(audit.agent, report.window),
        "decisions": list(map(_decision, audit.decisions)),
        "in_force": {name: _outcome(outcome) for name, outcome in audit.in_force.items()},
    }


def _causes(sums: dict[str, float]) -> Json:
    """Pings are listed only where some were sent."""
    return {cause: amount for cause, amount in sums.items() if amount or cause != "pings"}


def _lever(offer: Offer) -> Json:
    judged = {"value": offer.value, "verdict": offer.verdict, "reason": offer.reason}
    return {"recommended": offer.recommended, **judged, **_savings(offer)}


def _decision(decision: Decision) -> Json:
    return {
        "kind": decision.kind,
        "name": decision.name,
        "instead": decision.instead or None,
        "cost_usd": decision.cost,
        **_sums(decision.saving),
        "reason": decision.finding,
        "step": decision.step,
        "label": Label.INFERRED,
    }


def _savings(offer: Offer) -> Json:
    beyond = _sums(offer.beyond, "beyond_default_usd", "beyond_default_")
    return {**_sums(offer.saving), **beyond, "label": Label.INFERRED}


def _outcome(outcome: LeverResult) -> Json:
    return {
        "value": outcome.value,
        "since": iso(outcome.since),
        "project": outcome.project,
        "from": iso_or_none(outcome.first),
        "until": iso_or_none(outcome.last),
        "requests": outcome.requests,
        **_sums(outcome.saving),
        "expected_usd": outcome.expected and outcome.expected.middle,
        "reason": outcome.reason or None,
        "label": Label.INFERRED,
        **({"pings": _pings(outcome.pings)} if outcome.pings else {}),
    }


def _pings(tally: PingTally) -> Json:
    return {
        "requests": tally.sent,
        "cost_usd": tally.cost,
        "pauses_hit": tally.hits,
        "pauses_missed": tally.misses,
        "tokens_kept": tally.tokens,
        "rewrites_avoided_usd": tally.spared,
        "label": Label.PROVIDER_REPORTED,
    }


def _sums(saving: Saving | None, name: str = "saving_usd", start: str = "") -> Json:
    low, middle, high = saving or (None, None, None)
    return {name: middle, f"{start}low_usd": low, f"{start}high_usd": high}


def _rounded(value: Any) -> Any:
    """Sums of many floats end in noise, such as a cause of -1e-15."""
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_rounded, value))
    return round(value, 8) + 0.0 if isinstance(value, float) else value
