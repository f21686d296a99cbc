"""Gathers each agent's priced requests from its sources and the baseline.

There are two caches. This module's holds the result for an agent none of whose sources changed;
the one in `scan` spares the unchanged sources of the others.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from tokenmax import registry
from tokenmax.errors import UserError
from tokenmax.history import baseline, bill, cache
from tokenmax.history.columns import Columns
from tokenmax.history.events import Thread
from tokenmax.history.limits import Sighting, rises
from tokenmax.history.locate import Search, as_unicode, stamp
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.pricing.rates import Schedule
from tokenmax.history.window import Window
from tokenmax.recipes.recipe import recipe
from tokenmax.report.formats import plural
from tokenmax.system.host import Host

if TYPE_CHECKING:
    from tokenmax.history.readers import Detail

NAMED_FILES = 3


class Merged(msgspec.Struct):
    """All that is known of one agent."""

    stamps: list[str] = []  # Of the sources that it was made from.
    rates: dict[tuple[str, str], Schedule] = {}  # That it was priced at, by model and tier.
    requests: Columns = msgspec.field(default_factory=Columns)
    broken_lines: dict[str, int] = {}  # By file.
    unreadable: dict[str, str] = {}  # The cause, by file.
    baseline_warnings: list[str] = []
    limits: list[Sighting] = []


class History:
    """At first it holds what the cache has. `read` supplies the agents that are `missing`."""

    def __init__(self, host: Host, agents: Sequence[str], prices: PriceList) -> None:
        self._host, self._prices = host, prices
        self._searches = {agent: Search(agent, host) for agent in agents}
        self.searched = {agent: search.folders for agent, search in self._searches.items()}
        saved = []
        with suppress(OSError):
            saved.append(stamp(str(baseline.path(host)), baseline.path(host).stat()))
        self.stamps = {
            agent: saved + [source.stamp for source in search.sources]
            for agent, search in self._searches.items()
        }
        self.merged: dict[str, Merged] = {}
        for agent, stamps in self.stamps.items():
            known = cache.load(self._cache_file(agent), Merged) if stamps else Merged()
            if known and known.stamps == stamps and prices.still_holds(known.rates):
                self.merged[agent] = known
        self.missing = [agent for agent in agents if agent not in self.merged]

    def read(
        self, agents: Sequence[str], detail: "Detail", on_progress: Callable[[int, int], None]
    ) -> Iterator[tuple[str, list[Thread]]]:
        """Each agent and its threads, once its requests are here and while the next is read."""
        if not agents:
            return
        from tokenmax.history import snapshot
        from tokenmax.history.merge import Digest, each_once
        from tokenmax.history.scan import scan

        host, prices = self._host, self._prices
        try:
            saved, refusal = snapshot.load(baseline.path(host)).agents, []
        except UserError as error:
            saved, refusal = {}, [f"{error.message} This report goes without it. {error.hint}"]
        sources = {agent: self._searches[agent].sources for agent in agents}
        for agent, digests in scan(sources, detail, host.cache_dir, on_progress, prices.warm_up):
            earlier = saved.pop(agent, snapshot.Part())
            readings = [digest.rest for digest in digests]
            requests = each_once(agent, [*digests, *map(Digest.of, earlier.readings)])
            digests.clear()
            requests = requests.priced(prices.schedule)
            bill.find_shortfall(readings, requests, prices)
            paths = (as_unicode(source.path) for source in sources[agent])
            by_path = list(zip(paths, readings, strict=True))
            self.merged[agent] = merged = Merged(
                self.stamps[agent],
                {service: prices.schedule(*service) for service in requests.services()},
                requests,
                {path: each.broken_lines for path, each in by_path if each.broken_lines},
                {path: each.failure for path, each in by_path if each.failure},
                refusal or earlier.gaps(agent),
                rises(it for reading in readings for it in reading.limits),
            )
            # What could not be read may be readable next time, with no change to its stamp.
            if agent in self.missing and not refusal and not merged.unreadable:
                cache.store(self._cache_file(agent), merged)
            yield agent, [thread for reading in readings for thread in reading.threads]
            del readings, by_path

    @property
    def requests(self) -> dict[str, Columns]:
        return {agent: self.merged[agent].requests for agent in self._searches}

    def limits(self, agent: str) -> list[Sighting]:
        """What its transcripts and its status line recorded. Raises UserError or OSError."""
        line = registry.find(agent, "limits")
        return rises([*self.merged[agent].limits, *(line.seen(self._host) if line else ())])

    @property
    def skipped(self) -> dict[str, int]:
        whole = self._whole()
        return {"lines": sum(whole.broken_lines.values()), "files": len(whole.unreadable)}

    def warnings(self, window: Window, unpriced: Sequence[str]) -> list[str]:
        """Every way in which a report's figures may be off. It leaves out the `unpriced` models."""
        whole, warnings = self._whole(), self._prices.file_warnings
        if unpriced:
            warnings.append(
                f"Unpriced, and so left out of the cost: {', '.join(unpriced)}. "
                "Add rates with --prices FILE; bench --help shows how."
            )
        for agent, requests in self.requests.items():
            doubts = bill.doubts(requests.within(window), self._prices)
            warnings += (f"{recipe(agent).title}: {doubt}" for doubt in doubts)
        warnings += dict.fromkeys(whole.baseline_warnings)
        if broken := whole.broken_lines:
            lines = plural(sum(broken.values()), "broken line")
            warnings.append(f"Skipped {lines} in {_some(list(broken))}.")
        if causes := [f"{path} ({cause})" for path, cause in whole.unreadable.items()]:
            warnings.append(f"Skipped {plural(len(causes), 'unreadable file')}: {_some(causes)}.")
        return warnings

    def _whole(self) -> Merged:
        whole = Merged()
        for agent, search in self._searches.items():
            whole.broken_lines |= self.merged[agent].broken_lines
            whole.unreadable |= search.unreadable | self.merged[agent].unreadable
            whole.baseline_warnings += self.merged[agent].baseline_warnings
        return whole

    def _cache_file(self, agent: str) -> Path:
        return self._host.cache_dir / f"usage-{agent}-merged.bin"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - NAMED_FILES:,} more" if len(names) > NAMED_FILES else ""
    return ", ".join(names[:NAMED_FILES]) + more
