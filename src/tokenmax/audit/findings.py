"""All that the audit finds for one agent, as plain data that can be cached and shown."""

import os
from collections.abc import Mapping
from itertools import compress
from typing import Any

import msgspec

from tokenmax.audit import in_force
from tokenmax.audit.assumptions import Calibration, calibrate
from tokenmax.audit.causes import explain, in_tokens
from tokenmax.audit.decisions import Decision, context, models
from tokenmax.audit.evidence import Evidence
from tokenmax.audit.levers.compact_at import curve
from tokenmax.audit.offers import Offer, offers
from tokenmax.audit.prefix import Prefix, anatomy
from tokenmax.audit.proposals import Review
from tokenmax.audit.savings import Replays, Saving
from tokenmax.audit.spending import Spending, spending
from tokenmax.recipes.recipe import recipe

LEAST_DECISION = 0.005  # Dollars.


class Findings(msgspec.Struct):
    """Sums are in dollars."""

    agent: str
    requests: int
    times: list[float]  # Of the first request and the last.
    cost: float
    is_unpriced: bool
    shortfall: float  # What the agent's own totals show beyond `cost`.
    estimated: float
    stand_ins: dict[str, str | None]  # For each model without a price, whose rates it got.
    replayed: float  # With no lever.
    by_kind: dict[str, float]
    by_cause: dict[str, float]
    tokens_by_cause: dict[str, float]  # Only where most tokens have no price.
    misses: dict[str, float]
    thinking: float
    spending: Spending
    prefix: Prefix
    calibration: Calibration
    curve: dict[int, Saving]
    asked: list[str]
    levers: dict[str, Offer]
    together: Offer
    decisions: list[Decision]  # The largest saving first.
    in_force: dict[str, in_force.LeverResult]

    @property
    def title(self) -> str:
        return recipe(self.agent).title


def examine(
    evidence: Evidence, chosen: Mapping[str, Any], repositories: Mapping[str, str]
) -> Findings:
    """`chosen` has the values at which the user wants levers priced."""
    ledger = evidence.ledger_of(requests := evidence.history.within(evidence.window))
    causes, calibration = explain(ledger), calibrate(ledger)
    replays = Replays(ledger, calibration.assumptions)
    review = Review(evidence, replays, causes)
    levers, together = offers(review, chosen)
    priced = sum(compress(requests.context, (tariff.ladder for tariff in ledger.tariffs)))
    models, costs = sorted(requests.tally("model")), zip(ledger.costs, requests.cost, strict=True)
    stand_ins = evidence.tariffs.stand_ins
    outcomes = in_force.outcomes(evidence, calibration.assumptions)
    found = Findings(
        agent=evidence.setup.agent,
        requests=len(requests),
        times=[*requests.time[:1], *requests.time[-1:]],
        cost=ledger.cost,
        is_unpriced=bool(requests) and not any(tariff.ladder for tariff in ledger.tariffs),
        shortfall=ledger.shortfall,
        estimated=sum(cost for cost, listed in costs if listed is None),
        stand_ins={name: stand_ins[name] for name in models if name in stand_ins},
        replayed=replays.as_it_ran,
        by_kind=ledger.by_kind,
        by_cause=causes.dollars,
        tokens_by_cause=in_tokens(ledger) if priced < sum(requests.context) / 2 else {},
        misses=causes.misses,
        thinking=causes.thinking,
        spending=spending(ledger, repositories),
        prefix=anatomy(causes, evidence.used, evidence.facts.bytes_per_token),
        calibration=calibration,
        curve=curve(review),
        asked=list(chosen),
        levers=levers,
        together=together,
        decisions=_decisions(review),
        in_force=in_force.with_expectations(outcomes, review),
    )
    vars(review).clear()  # Its effects refer back to it, which would keep every replay in memory.
    return found


def _decisions(review: Review) -> list[Decision]:
    found = (*models.superseded(review), *models.raised_efforts(review), *context.carried(review))
    home = f" {review.setup.host.home}{os.sep}"
    worth = (
        each._replace(step=each.step.replace(home, f" ~{os.sep}"))
        for each in found
        # A raised effort costs more than its thinking, so it is named however small that is.
        if each.step and (each.saving.middle >= LEAST_DECISION or each.kind == "effort")
    )
    return sorted(worth, key=lambda each: -each.saving.middle)
