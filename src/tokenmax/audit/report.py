"""Puts the audit together.

There are two caches, as in `bench`. This module's holds the findings for an agent of whom nothing
has changed; the one in `reading` spares the unchanged files of the others.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tokenmax.audit.evidence import Setup
from tokenmax.audit.findings import Findings, Question, examine
from tokenmax.audit.reading import events_of, read_threads, transcripts
from tokenmax.audit.tariffs import Tariffs
from tokenmax.history import bill, cache
from tokenmax.history.gather import History, gather
from tokenmax.history.locate import Transcript
from tokenmax.history.pricing.prices import PriceList, Schedule, sources_stamp
from tokenmax.history.projects import repositories
from tokenmax.history.window import Window
from tokenmax.report.formats import dollars
from tokenmax.system.host import Host

# Of a first run's time, about this share goes to counting the requests, and the rest to events.
COUNTING_SHARE = 0.35


class Report(NamedTuple):
    window: Window
    history: History
    agents: dict[str, Findings]  # Those that can be audited.
    prices: PriceList
    price_source: str
    input_warnings: list[str]  # On the price file and the settings.

    @property
    def active(self) -> list[Findings]:
        """Those with a request in the window, the dearest first."""
        found = (each for each in self.agents.values() if each.requests)
        return sorted(found, key=lambda each: -each.cost)

    @property
    def cost(self) -> float:
        return sum(each.cost for each in self.active)

    @property
    def warnings(self) -> list[str]:
        stand_ins = {
            model: other for each in self.active for model, other in each.stand_ins.items()
        }
        warnings = []
        if pairs := [f"{model} at the rates of {to}" for model, to in stand_ins.items() if to]:
            total = dollars(sum(each.estimated for each in self.active))
            warnings.append(
                f"{total} is an estimate: {', '.join(pairs)}. "
                "Give the real rates with --prices FILE."
            )
        if unpriced := [model for model, other in stand_ins.items() if not other]:
            warnings.append(
                f"Unpriced, and so left out of the cost: {', '.join(unpriced)}. "
                "Add rates with --prices FILE; bench --help shows how."
            )
        requests = {
            agent: each.within(self.window) for agent, each in self.history.requests.items()
        }
        warnings += bill.warnings(requests, self.prices)
        return warnings + self.input_warnings + self.history.warnings


class Remembered(msgspec.Struct):
    key: str
    rates: dict[tuple[str, str], Schedule]  # All that were consulted, by model and tier.
    findings: Findings


def build(
    host: Host,
    agents: Sequence[str],
    window: Window,
    prices: PriceList,
    chosen: Mapping[str, Mapping[str, Any]],
    on_progress: Callable[[int, int], None],
) -> Report:
    """`chosen` has, by agent, the values at which the user wants levers priced."""

    def stage(start: float, share: float) -> Callable[[int, int], None]:
        return lambda done, total: on_progress(round(start * total + share * done), total)

    facts = {agent: events.FACTS for agent in agents if (events := events_of(agent))}
    history = gather(host, list(facts), prices, stage(0, COUNTING_SHARE))
    # Before the levers look up models that no request used.
    source, warnings = prices.source, prices.file_warnings
    questions, keys, found, stale = {}, {}, {}, {}
    for agent, requests in history.requests.items():
        setup, files = Setup(host, agent, window.folder), transcripts(host, agent)
        projects = repositories(requests.tally("project"), host.home)
        questions[agent] = Question(
            agent, facts[agent], requests, window, setup, chosen.get(agent, {}), projects
        )
        keys[agent] = _key(questions[agent], files)
        known = cache.load(_cache_file(host, agent), Remembered)
        if (
            known
            and known.key == keys[agent]
            and all(prices.schedule(*service) == rates for service, rates in known.rates.items())
        ):
            found[agent] = known.findings
        else:
            stale[agent] = files
    for agent, threads in read_threads(host, stale, stage(COUNTING_SHARE, 1 - COUNTING_SHARE)):
        tariffs = Tariffs(prices, host.cache_dir)
        found[agent] = examine(questions[agent], threads, tariffs)
        # What could not be read may be readable next time, with no change to its stamp.
        if stale[agent] and not history.unreadable:
            cache.store(
                _cache_file(host, agent), Remembered(keys[agent], tariffs.consulted, found[agent])
            )
    unread = {question.setup.warning for question in questions.values()} - {""}
    in_order = {agent: found[agent] for agent in facts}
    return Report(window, history, in_order, prices, source, [*warnings, *sorted(unread)])


def _key(question: Question, files: Sequence[Transcript]) -> str:
    """The default window moves with the clock, so the requests in it stand for its ends."""
    history, window = question.history, question.window
    before = [len(history.between(0, end)) if end else None for end in (window.since, window.until)]
    return ascii(
        (
            [file.stamp for file in files],
            (len(history), sum(history.context), sum(history.output)),  # The baseline adds to it.
            (before, window.folder, question.chosen, question.repositories),
            (question.setup.fingerprint(history), sources_stamp()),
        )
    )


def _cache_file(host: Host, agent: str) -> Path:
    return host.cache_dir / f"audit-{agent}-findings.bin"
