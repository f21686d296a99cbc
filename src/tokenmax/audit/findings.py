"""All that the audit finds for one agent, as plain data that can be cached and shown."""

from collections.abc import Mapping
from itertools import compress
from typing import Any, NamedTuple

import msgspec

from tokenmax.audit import in_force
from tokenmax.audit.assumptions import calibrate
from tokenmax.audit.causes import explain, in_tokens
from tokenmax.audit.evidence import Evidence, Setup
from tokenmax.audit.levers.compact_at import curve
from tokenmax.audit.offers import Offer, offers
from tokenmax.audit.prefix import Prefix, anatomy, in_use
from tokenmax.audit.proposals import Review
from tokenmax.audit.replay import Replays, Saving
from tokenmax.audit.spending import Spending, spending
from tokenmax.audit.tariffs import Tariffs
from tokenmax.history.columns import Columns
from tokenmax.history.events import Facts, Thread
from tokenmax.history.window import Window
from tokenmax.recipes.recipe import recipe


class Question(NamedTuple):
    """What the findings depend on, besides the transcripts and the prices."""

    agent: str
    facts: Facts
    history: Columns  # All of it, whatever the window.
    window: Window
    setup: Setup
    chosen: Mapping[str, Any]  # The values at which the user wants levers priced.
    repositories: Mapping[str, str]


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
    compactions: int
    is_calibrated: bool
    curve: dict[int, Saving]
    asked: list[str]
    levers: dict[str, Offer]
    together: Offer
    in_force: dict[str, in_force.Outcome]

    @property
    def title(self) -> str:
        return recipe(self.agent).title


def examine(question: Question, threads: list[Thread], tariffs: Tariffs) -> Findings:
    agent, facts, history, window, setup, chosen, repositories = question
    evidence = Evidence(facts, setup, threads, in_use(threads), tariffs)
    ledger = evidence.ledger_of(requests := history.within(window))
    causes, calibration = explain(ledger), calibrate(ledger)
    replays = Replays(ledger, calibration.assumptions)
    review = Review(evidence, replays, causes, history.within(Window(folder=window.folder)))
    levers, together = offers(review, chosen)
    priced = sum(compress(requests.context, (tariff.ladder for tariff in ledger.tariffs)))
    models, costs = sorted(requests.tally("model")), zip(ledger.costs, requests.cost, strict=True)
    return Findings(
        agent=agent,
        requests=len(requests),
        times=[*requests.time[:1], *requests.time[-1:]],
        cost=ledger.cost,
        is_unpriced=bool(requests) and not any(tariff.ladder for tariff in ledger.tariffs),
        shortfall=ledger.shortfall,
        estimated=sum(cost for cost, listed in costs if listed is None),
        stand_ins={name: tariffs.stand_ins[name] for name in models if name in tariffs.stand_ins},
        replayed=replays.as_it_ran,
        by_kind=ledger.by_kind,
        by_cause=causes.dollars,
        tokens_by_cause=in_tokens(ledger) if priced < sum(requests.context) / 2 else {},
        misses=causes.misses,
        thinking=causes.thinking,
        spending=spending(ledger, repositories),
        prefix=anatomy(causes, evidence.used, facts.bytes_per_token),
        compactions=calibration.compactions,
        is_calibrated=calibration.is_own,
        curve=curve(review),
        asked=list(chosen),
        levers=levers,
        together=together,
        in_force=in_force.outcomes(evidence, history, window, calibration.assumptions),
    )
