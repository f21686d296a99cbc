"""Gathers each agent's requests from its transcripts and the baseline.

There are two caches. This module's holds the result for an agent none of whose files changed;
the one in `scan` spares the unchanged files of the others.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from tokenmax.errors import UserError
from tokenmax.history import baseline, cache
from tokenmax.history.columns import Columns
from tokenmax.history.locate import Search, Transcript, as_unicode, folders, stamp
from tokenmax.history.pricing.prices import PriceList, Schedule
from tokenmax.recipes.roots import config_root
from tokenmax.report.formats import plural
from tokenmax.system.host import Host

NAMED_FILES = 3


class Merged(msgspec.Struct):
    """All that is known of one agent."""

    stamps: list[str]  # Of the files that it was made from.
    rates: dict[tuple[str, str], Schedule]  # That it was priced at, by model and tier.
    requests: Columns
    broken_lines: dict[str, int]  # By file.
    unreadable: dict[str, str]  # The cause, by file.
    baseline_warnings: list[str]


class History(NamedTuple):
    requests: dict[str, Columns]  # Of each agent asked for.
    searched: dict[str, list[Path]]
    broken_lines: dict[str, int]
    unreadable: dict[str, str]
    baseline_warnings: list[str]

    @property
    def warnings(self) -> list[str]:
        warnings = list(self.baseline_warnings)
        if self.broken_lines:
            lines = plural(sum(self.broken_lines.values()), "broken line")
            warnings.append(f"Skipped {lines} in {_some(list(self.broken_lines))}.")
        if self.unreadable:
            causes = [f"{path} ({cause})" for path, cause in self.unreadable.items()]
            warnings.append(f"Skipped {plural(len(causes), 'unreadable file')}: {_some(causes)}.")
        return warnings


def gather(
    host: Host,
    agents: Sequence[str],
    prices: PriceList,
    on_progress: Callable[[int, int], None],
) -> History:
    roots = {agent: config_root(agent, host) for agent in agents}
    search = Search()
    for agent, root in roots.items():
        search.add(agent, root)
    try:
        saved = [stamp(str(baseline.path(host)), baseline.path(host).stat())]
    except OSError:
        saved = []
    merged, stale = {}, {}
    for agent in agents:
        files = [file for file in search.transcripts if file.agent == agent]
        known = cache.load(_cache_file(host, agent), Merged)
        is_current = known and known.stamps == saved + [file.stamp for file in files]
        if known and is_current and known.rates == _rates(known.rates, prices):
            merged[agent] = known
        elif files or saved:
            stale[agent] = files
        else:
            merged[agent] = Merged([], {}, Columns(), {}, {}, [])
    if stale:
        merged |= _merge_anew(host, stale, saved, prices, on_progress)
    parts = [merged[agent] for agent in agents]
    return History(
        {agent: merged[agent].requests for agent in agents},
        {agent: folders(agent, root) for agent, root in roots.items()},
        {path: lines for part in parts for path, lines in part.broken_lines.items()},
        search.unreadable | {path: why for part in parts for path, why in part.unreadable.items()},
        list(dict.fromkeys(warning for part in parts for warning in part.baseline_warnings)),
    )


def _merge_anew(
    host: Host,
    files: dict[str, list[Transcript]],
    baseline_stamp: list[str],
    prices: PriceList,
    on_progress: Callable[[int, int], None],
) -> dict[str, Merged]:
    from tokenmax.history import snapshot
    from tokenmax.history.merge import Digest, each_once
    from tokenmax.history.scan import scan
    from tokenmax.history.shortfall import share_out

    try:
        saved, refusal = snapshot.load(baseline.path(host)).agents, []
    except UserError as error:
        saved, refusal = {}, [f"{error.message} This report goes without it. {error.hint}"]
    merged = {}
    for agent, digests in scan(files, host.cache_dir, on_progress, meanwhile=prices.warm_up):
        paths = (as_unicode(file.path) for file in files[agent])
        own = dict(zip(paths, (digest.rest for digest in digests), strict=True))
        earlier = saved.pop(agent, snapshot.Part())
        requests = each_once(agent, [*digests, *map(Digest.of, earlier.readings)])
        requests = requests.priced(prices.schedule)
        share_out((total for each in own.values() for total in each.totals), requests, prices)
        merged[agent] = result = Merged(
            baseline_stamp + [file.stamp for file in files[agent]],
            _rates(requests.services(), prices),
            requests,
            {path: reading.broken_lines for path, reading in own.items() if reading.broken_lines},
            {path: reading.failure for path, reading in own.items() if reading.failure},
            refusal or earlier.gaps(agent),
        )
        # What could not be read may be readable next time, with no change to its stamp.
        if not refusal and not result.unreadable:
            cache.store(_cache_file(host, agent), result)
    return merged


def _rates(
    services: Iterable[tuple[str, str]], prices: PriceList
) -> dict[tuple[str, str], Schedule]:
    return {service: prices.schedule(*service) for service in services}


def _cache_file(host: Host, agent: str) -> Path:
    return host.cache_dir / f"usage-{agent}-merged.bin"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - NAMED_FILES:,} more" if len(names) > NAMED_FILES else ""
    return ", ".join(names[:NAMED_FILES]) + more
