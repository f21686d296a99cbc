"""All that the audit finds for one agent, as plain data that can be cached and shown."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from tokenmax.audit import in_force
from tokenmax.audit.assumptions import calibrate
from tokenmax.audit.causes import explain
from tokenmax.audit.evidence import Evidence, Settings
from tokenmax.audit.ledger import join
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
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.recipe import recipe


class Question(NamedTuple):
    """What the findings depend on, besides the transcripts and the prices."""

    agent: str
    facts: Facts
    history: Columns  # All of it, whatever the window.
    window: Window
    settings: Settings
    chosen: Mapping[str, Any]  # The values at which the user wants levers priced.
    repositories: Mapping[str, str]


class Findings(msgspec.Struct):
    """Sums are in dollars."""

    agent: str
    requests: int
    times: list[float]  # Of the first request and the last.
    cost: float
    is_unpriced: bool
    estimated: float
    stand_ins: dict[str, str | None]  # For each model without a price, whose rates it got.
    replayed: float  # With no lever.
    by_kind: dict[str, float]
    by_cause: dict[str, float]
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
    agent, facts, history, window, settings, chosen, repositories = question
    requests = history.within(window)
    ledger = join(requests, threads, tariffs, facts.cache_seconds)
    causes, calibration = explain(ledger), calibrate(ledger)
    used = in_use(threads)
    saving = {name: lever for name, lever in levers_of(agent).items() if lever.saves}
    evidence = Evidence(facts, saving, settings, threads, used, tariffs, calibration)
    replays = Replays(ledger, calibration.assumptions)

    def longer() -> Replays | None:
        if len(more := history.within(window._replace(since=None))) == len(requests):
            return None
        return Replays(join(more, threads, tariffs, facts.cache_seconds), calibration.assumptions)

    review = Review(evidence, replays, causes, longer)
    levers, together = offers(review, chosen)
    models, costs = sorted(requests.tally("model")), zip(ledger.costs, requests.cost, strict=True)
    return Findings(
        agent=agent,
        requests=len(requests),
        times=[*requests.time[:1], *requests.time[-1:]],
        cost=ledger.cost,
        is_unpriced=bool(requests) and not any(tariff.ladder for tariff in ledger.tariffs),
        estimated=sum(cost for cost, listed in costs if listed is None),
        stand_ins={name: tariffs.stand_ins[name] for name in models if name in tariffs.stand_ins},
        replayed=replays.as_it_ran,
        by_kind=ledger.by_kind,
        by_cause=causes.dollars,
        misses=causes.misses,
        thinking=causes.thinking,
        spending=spending(ledger, repositories),
        prefix=anatomy(causes, used, facts.bytes_per_token),
        compactions=calibration.compactions,
        is_calibrated=calibration.is_own,
        curve=curve(review),
        asked=list(chosen),
        levers=levers,
        together=together,
        in_force=in_force.outcomes(evidence, history, window),
    )
