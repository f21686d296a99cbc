"""Puts the audit together.

There are two caches, as in `bench`. This module's holds the findings for an agent of whom nothing
has changed; the one in `history.scan` spares the unchanged files of the others.
"""

import functools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from tokenmax import registry
from tokenmax.audit.decisions.context import instruction_sizes
from tokenmax.audit.evidence import Evidence, Setup
from tokenmax.audit.findings import Findings, examine
from tokenmax.audit.offers import Offer, Verdict
from tokenmax.audit.prefix import in_use
from tokenmax.audit.tariffs import Tariffs
from tokenmax.history import cache
from tokenmax.history.gather import History
from tokenmax.history.pricing.prices import PriceList, sources_stamp
from tokenmax.history.pricing.rates import Schedule
from tokenmax.history.projects import repositories
from tokenmax.history.times import WEEK
from tokenmax.history.window import Window
from tokenmax.report.formats import dollars
from tokenmax.system.host import Host


class AuditReport(NamedTuple):
    window: Window
    history: History
    agents: dict[str, Findings]  # Those that can be audited.
    prices: PriceList
    settings_warnings: list[str]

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
        unpriced = [model for model, other in stand_ins.items() if not other]
        return warnings + self.history.warnings(self.window, unpriced) + self.settings_warnings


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
    *,
    keeps: bool = False,
    mode: str | None = None,
) -> AuditReport:
    """`chosen` has, by agent, the values at which the user wants levers priced."""
    facts = {agent: it.FACTS for agent in agents if (it := registry.find(agent, "events"))}
    files = {agent: host.cache_dir / f"audit-{agent}-findings.bin" for agent in facts}
    setup = functools.cache(lambda agent: Setup(host, agent, window.folder, mode))

    def projects(agent: str) -> dict[str, str]:
        return repositories(history.merged[agent].requests.tally("project"), host.home)

    def key(agent: str) -> str:
        """The default window moves with the clock, so the requests in it stand for its ends."""
        requests, ends = history.merged[agent].requests, (window.since, window.until)
        before = [len(requests.between(0, end)) if end else None for end in ends]
        asked = before, window.folder, chosen.get(agent, {}), projects(agent)
        settings = setup(agent).fingerprint(requests)
        files = [instruction_sizes(setup(agent), folder) for folder in requests.tally("project")]
        return ascii((history.stamps[agent], asked, settings, files, sources_stamp()))

    def replayed_since(agent: str) -> float:
        """A lever is judged against the weeks before it. Replaying years would take minutes."""
        earliest = min((it.since - 4 * WEEK for it in setup(agent).in_force), default=math.inf)
        return min(window.since or 0, max(earliest, time.time() - 53 * WEEK))

    history = History(host, list(facts), prices, keeps=keeps, replayed_since=replayed_since)
    found = {}
    for agent in history.merged:
        known = cache.load(files[agent], Remembered)
        if known and known.key == key(agent) and prices.aside().of(agent).still_holds(known.rates):
            found[agent] = known.findings
    stale = [agent for agent in facts if agent not in found]
    for agent, threads in history.read(stale, "events", on_progress):
        others, requests = prices.aside().of(agent), history.merged[agent].requests
        work = window, requests, threads, in_use(threads)
        evidence = Evidence(facts[agent], setup(agent), *work, Tariffs(others))
        found[agent] = examine(evidence, chosen.get(agent, {}), projects(agent))
        # What could not be read may be readable next time, with no change to its stamp.
        if history.stamps[agent] and not history.merged[agent].unreadable:
            cache.store(files[agent], Remembered(key(agent), others.schedules, found[agent]))
    unread = sorted({setup(agent).warning for agent in facts} - {""})
    in_order = {agent: found[agent] for agent in facts}
    is_partial = any(it.stored_since for it in history.merged.values())
    if is_partial and not any(it.requests for it in found.values()):
        # An empty report says when there was use.
        history = History(host, list(facts), prices, keeps=keeps)
        list(history.read(history.missing, "requests", on_progress))
    if any(history.requests.values()):
        for agent, read in history.merged.items():
            if not (read.requests or read.stored_since or read.broken_lines or read.unreadable):
                in_order[agent] = _never_run(found[agent])
    return AuditReport(window, history, in_order, prices, unread)


def _never_run(audit: Findings) -> Findings:
    """An agent that is merely there, beside one in use, keeps its settings."""
    why = f"You have no history with {audit.title}, so only `tune {audit.agent}` or --set sets it."
    levers = {
        name: offer._replace(verdict=Verdict.OFFERED, reason=why) if offer.recommended else offer
        for name, offer in audit.levers.items()
    }
    together = Offer([], Verdict.NOT_WORTH_IT, "")
    return msgspec.structs.replace(audit, levers=levers, together=together)
