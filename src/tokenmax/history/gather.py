"""Gathers each agent's priced requests from its sources and the usage store, which it feeds.

There are two caches. This module's holds the result for an agent none of whose sources changed;
the one in `scan` spares the unchanged sources of the others.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from tokenmax import registry
from tokenmax.history import bill, cache, resume, unrecorded
from tokenmax.history.columns import Columns
from tokenmax.history.events import Thread
from tokenmax.history.limits import Sighting, rises
from tokenmax.history.locate import Search, as_unicode
from tokenmax.history.merge import Digest, each_once
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.pricing.rates import Schedule
from tokenmax.history.readers import Detail
from tokenmax.history.scan import scan
from tokenmax.history.store import gaps, keeping, revision
from tokenmax.history.store.database import Database
from tokenmax.history.store.shelf import Reach, Shelf, migrate
from tokenmax.history.times import DAY, WEEK
from tokenmax.history.window import Window
from tokenmax.recipes.recipe import recipe
from tokenmax.report.formats import plural, some
from tokenmax.system.host import Host

NAMED_FILES = 3


class Merged(msgspec.Struct):
    """All that is known of one agent."""

    stamps: list[str] = []  # Of the sources that it was made from.
    rates: dict[tuple[str, str], Schedule] = {}  # That it was priced at, by model and tier.
    requests: Columns = msgspec.field(default_factory=Columns)
    broken_lines: dict[str, int] = {}  # By file.
    unreadable: dict[str, str] = {}  # The cause, by file.
    gaps: list[tuple[float, float]] = []  # The times for which the store has no counts.
    never_read: int = 0  # The transcripts that a baseline went without.
    since: float = 0  # `requests` leaves out those before it.
    stored_since: float = 0  # If not 0, the store has older requests that were not loaded.
    recorded: int | None = 0  # With those; None if some were not loaded.
    is_kept: bool = True  # False: the store is owed these requests.
    limits: list[Sighting] = []
    hours: unrecorded.Hours = {}  # That it was priced with.
    gone: set[str] = set()  # The conversations that only the store has.


class History:
    """At first it holds what the cache has. `read` supplies the agents that are `missing`."""

    def __init__(
        self,
        host: Host,
        agents: Sequence[str],
        prices: PriceList,
        *,
        keeps: bool = False,
        since: float | None = None,
        replayed_since: Callable[[str], float] | None = None,
    ) -> None:
        """It `keeps` what it reads, if anything is installed. All before `since` may be absent.

        `replayed_since` says how far back an agent's deleted transcripts are needed, with their
        threads. That may be slow to answer, so it is asked while the workers read.
        """
        self._host, self._prices, self._keeps = host, prices, keeps
        self._since, self._replayed_since = _with_margin(since or 0), replayed_since
        self._database = Database(host)
        self._searches = {agent: Search(agent, host) for agent in agents}
        self.searched = {agent: search.folders for agent, search in self._searches.items()}
        # What is wrong with the store is for `read` to say, and to mend.
        probe = Database(host)
        self.stamps = {agent: self._stamps(probe, agent) for agent in agents}
        self.merged: dict[str, Merged] = {}
        for agent, stamps in self.stamps.items():
            known = cache.load(self._cache_file(agent), Merged) if stamps else Merged()
            if not known or known.stamps != stamps or known.is_kept < keeps:
                continue
            is_priced = prices.of(agent).still_holds(known.rates)
            is_priced = is_priced and unrecorded.still_holds(agent, host, known.hours)
            is_enough = not known.stored_since or known.stored_since <= self._wanted(agent)[0]
            if known.since == self._since and is_priced and is_enough:
                self.merged[agent] = known
        self.missing = [agent for agent in agents if agent not in self.merged]

    def read(
        self,
        agents: Sequence[str],
        detail: Detail,
        on_progress: Callable[[int, int], None],
    ) -> Iterator[tuple[str, list[Thread]]]:
        """Each agent and its threads, once its requests are here and while the next is read."""
        if not agents:
            return

        def meanwhile() -> None:
            self._prices.warm_up()
            for agent in agents:
                self._wanted(agent)

        host, database = self._host, self._database
        is_wanted = keeping.is_wanted(host)
        may_write = self._keeps and is_wanted
        saved = migrate(database, may_write=may_write)
        cached = {agent: (it.stamps, it.stored_since) for agent, it in self.merged.items()}
        sources = {agent: self._searches[agent].sources for agent in agents}
        for agent, digests in scan(sources, detail, host.cache_dir, on_progress, meanwhile):
            prices = self._prices.of(agent)
            shelf = Shelf(database, self._searches[agent], may_write=may_write)
            wanted = Reach(*self._wanted(agent))
            beyond = shelf.exchange(digests, detail == "events", saved.pop(agent, None), wanted)
            self.stamps[agent] = [*beyond.stamps, *(source.stamp for source in sources[agent])]
            gone = _sessions(beyond.digests) - _sessions(digests) if beyond.digests else set()
            digests += beyond.digests
            is_all, coverage = beyond.is_all, beyond.coverage
            readings = [digest.rest for digest in digests]
            requests = each_once(agent, digests)
            del beyond
            digests.clear()
            hours = unrecorded.mark_hours(agent, host, requests)
            requests = requests.priced(prices.schedule)
            bill.find_shortfall(readings, requests, prices)
            paths = (as_unicode(source.path) for source in sources[agent])
            by_path = list(zip(paths, readings, strict=False))
            self.merged[agent] = merged = Merged(
                self.stamps[agent],
                {service: prices.schedule(*service) for service in requests.services()},
                requests.between(self._since, math.inf),
                {path: each.broken_lines for path, each in by_path if each.broken_lines},
                {path: each.failure for path, each in by_path if each.failure},
                coverage.gaps,
                coverage.unreadable_files,
                self._since,
                0 if is_all else wanted.since,
                len(requests) if is_all else None,
                may_write or not is_wanted,
                rises(it for reading in readings for it in reading.limits),
                hours,
                gone,
            )
            # What could not be read may be readable next time, with no change to its stamp.
            is_whole = not (merged.unreadable or database.failures or database.refused_baseline)
            if is_whole and (merged.stamps, merged.stored_since) != cached.get(agent):
                cache.store(self._cache_file(agent), merged)
            yield agent, [thread for reading in readings for thread in reading.threads]
            del readings, by_path

    @property
    def requests(self) -> dict[str, Columns]:
        return {agent: self.merged[agent].requests for agent in self._searches}

    def limits(self, agent: str) -> list[Sighting]:
        """What its transcripts and its status line recorded. Raises UserError or OSError."""
        line = registry.find(agent, "limits")
        seen = line.seen(self._host, self._since) if line else ()
        return rises([*self.merged[agent].limits, *seen])

    @property
    def skipped(self) -> dict[str, int]:
        whole = self._whole()
        return {"lines": sum(whole.broken_lines.values()), "files": len(whole.unreadable)}

    def resume(self, agent: str, session: str) -> str | None:
        """The command that resumes a conversation, if the agent still has it."""
        merged = self.merged[agent]
        if session in merged.gone:
            return None
        requests = merged.requests
        first = requests.session.index(requests.names.index(session))
        return resume.command(agent, session, requests.names[requests.project[first]])

    def missing_days(self, agent: str, window: Window) -> list[dict[str, str | None]]:
        return gaps.missing_days(self.merged.get(agent, Merged()).gaps, window)

    def warnings(self, window: Window, unpriced: Sequence[str]) -> list[str]:
        """Every way in which a report's figures may be off. It leaves out the `unpriced` models."""
        whole, warnings = self._whole(), self._prices.file_warnings
        if unpriced:
            warnings.append(
                f"Unpriced, and so left out of the cost: {', '.join(unpriced)}. "
                "Add rates with --prices FILE; bench --help shows how."
            )
        for agent, requests in self.requests.items():
            shown = requests.within(window)
            doubts = [*bill.doubts(shown, self._prices.of(agent))]
            doubts += unrecorded.doubts(agent, self._host, shown)
            warnings += (f"{recipe(agent).title}: {doubt}" for doubt in doubts)
            title, merged = recipe(agent).title, self.merged[agent]
            warnings += gaps.warning(title, merged.gaps, window)
            if merged.never_read:
                files = plural(merged.never_read, "transcript")
                warnings.append(f"{title}: the first install could not read {files}.")
        warnings += self._database.warnings
        if broken := whole.broken_lines:
            lines = plural(sum(broken.values()), "broken line")
            warnings.append(f"Skipped {lines} in {some(list(broken), NAMED_FILES)}.")
        if causes := [f"{path} ({cause})" for path, cause in whole.unreadable.items()]:
            warnings.append(
                f"Skipped {plural(len(causes), 'unreadable file')}: {some(causes, NAMED_FILES)}."
            )
        return warnings

    def _wanted(self, agent: str) -> tuple[float, float]:
        """From when the store's requests are needed, and from when its threads."""
        if not self._replayed_since:
            return self._since, math.inf
        return _with_margin(since := self._replayed_since(agent)), since

    def _whole(self) -> Merged:
        whole = Merged()
        for agent, search in self._searches.items():
            whole.broken_lines |= self.merged[agent].broken_lines
            whole.unreadable |= search.unreadable | self.merged[agent].unreadable
        return whole

    def _stamps(self, database: Database, agent: str) -> list[str]:
        search = self._searches[agent]
        return revision.stamps(database, search) + [source.stamp for source in search.sources]

    def _cache_file(self, agent: str) -> Path:
        return self._host.cache_dir / f"usage-{agent}-{'recent' if self._since else 'merged'}.bin"


def _with_margin(since: float) -> float:
    """In whole days, so that a repeat finds the cache.

    From a week earlier, for a five-hour window begins where the one before it ended.
    """
    return max(since // DAY * DAY - WEEK, 0)


def _sessions(digests: Sequence[Digest]) -> set[str]:
    lineages = filter(None, (digest.rest.lineage for digest in digests))
    counted = {request.session for lineage in lineages for request in lineage.counted}
    return counted.union(*(digest.requests.tally("session") for digest in digests))
