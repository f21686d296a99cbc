"""The figures of a set of requests, and the ways to divide it."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from operator import not_
from typing import NamedTuple

from tokenmax.bench import step
from tokenmax.bench.install_date import InstalledSpan
from tokenmax.history.columns import Columns, rows_by
from tokenmax.history.pricing.prices import Tokens
from tokenmax.history.times import EPOCH, Zone, midnight
from tokenmax.history.window import Window
from tokenmax.report.stats import percentile

ROLLING_DAYS = 7
# The name of the period that holds a day. A week goes by its Monday.
CALENDAR: dict[str, Callable[[date], str]] = {
    "day": str,
    "week": lambda day: str(day - timedelta(day.weekday())),
    "month": lambda day: str(day)[:7],
}


class Naming(NamedTuple):
    """What turns a request's time into a day, and its folder into a project."""

    zone: Zone = UTC
    projects: Callable[[], Mapping[str, str]] = dict  # Asked for late, as it looks at the disk.


class Figures:
    """Each figure is worked out when it is first asked for."""

    def __init__(self, requests: Columns, naming: Naming | None = None) -> None:
        self.requests = requests
        self.naming = naming or Naming()

    def __len__(self) -> int:
        return len(self.requests)

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(*(sum(getattr(self.requests, name)) for name in Tokens._fields))

    @cached_property
    def sessions(self) -> int:
        return len(set(self.requests.session))

    @cached_property
    def pings(self) -> "Figures":
        return Figures(self.requests.where(self.requests.is_ping), self.naming)

    @cached_property
    def turns(self) -> Columns:
        """Without pings, which count as money and tokens but say nothing of the work."""
        is_ping = self.requests.is_ping
        return self.requests.where(list(map(not_, is_ping))) if any(is_ping) else self.requests

    @property
    def without_pings(self) -> "Figures":
        return self if self.turns is self.requests else Figures(self.turns, self.naming)

    @cached_property
    def sample(self) -> step.Sample:
        return step.Sample.of(self.turns.session, self.turns.context)

    @property
    def median_input(self) -> int | None:
        return _median(self.sample.ordered) if self.turns else None

    @cached_property
    def median_output(self) -> int | None:
        return _median(sorted(self.turns.output)) if self.turns else None

    @property
    def cache_read_ratio(self) -> float:
        return sum(self.turns.cache_read) / max(sum(self.turns.context), 1)

    @cached_property
    def unpriced(self) -> int:
        return self.requests.cost.count(None)

    @cached_property
    def cost(self) -> float | None:
        """Of the requests that have a price; None if there are requests and none has."""
        return (
            None if 0 < len(self) == self.unpriced else math.fsum(filter(None, self.requests.cost))
        )

    @property
    def shortfall(self) -> float:
        return math.fsum(self.requests.shortfall)

    def tally(self, dimension: str) -> Counter[str]:
        """The number of requests of each model, or project."""
        found: Counter[str] = Counter()
        for name, number in self.requests.tally(dimension).items():
            found[self._name(dimension, name)] += number
        return found

    @property
    def main_project(self) -> str:
        return self.tally("project").most_common(1)[0][0]

    def split(self, time: float) -> tuple["Figures", "Figures"]:
        before, after = self.requests.between(0, time), self.requests.between(time, math.inf)
        return Figures(before, self.naming), Figures(after, self.naming)

    def sides(self, spans: Sequence[InstalledSpan]) -> tuple["Figures", "Figures"]:
        """Those before the first span, and those within one, in the folders that ever had one."""
        before, after = self.split(spans[0].start)
        if spans[0] == InstalledSpan(spans[0].start):
            return before, after
        folders, positions = self.requests.tally("project"), set(self.requests.project)
        by_folder = defaultdict(list)
        for span in spans:
            for folder in Window(folder=span.project).covered(folders):
                by_folder[folder].append(span)
        own = {position: by_folder[self.requests.names[position]] for position in positions}
        alike = [bool(own[position]) for position in before.requests.project]
        within = [
            any(span.start <= time < span.end for span in own[position])
            for time, position in zip(after.requests.time, after.requests.project, strict=True)
        ]
        return (
            Figures(before.requests.where(alike), self.naming),
            Figures(after.requests.where(within), self.naming),
        )

    def grouped(self, *dimensions: str) -> list[tuple[tuple[str, ...], "Figures"]]:
        """Days, weeks and months in order; all else with the most dollars first."""
        rows = rows_by(zip(*map(self._names, dimensions), strict=True))
        groups = [(key, Figures(self.requests.at(rows[key]), self.naming)) for key in sorted(rows)]
        if dimensions[0] not in CALENDAR:
            groups.sort(key=lambda group: (-(group[1].cost or 0), -group[1].tokens.total))
        return groups

    def rolling_medians(self) -> dict[int, int]:
        """For each day of use, counted from 1970: the median input of its last seven days."""
        medians, turns = {}, self.turns
        for day, rows in self._days(turns.time):
            since = midnight(day - timedelta(ROLLING_DAYS - 1), self.naming.zone)
            inputs = turns.context[bisect_left(turns.time, since) : rows.stop]
            medians[(day - EPOCH).days] = _median(sorted(inputs))
        return medians

    def _days(self, times: Sequence[float]) -> Iterator[tuple[date, range]]:
        zone, start = self.naming.zone, 0
        while start < len(times):
            day = datetime.fromtimestamp(times[start], zone).date()
            end = bisect_left(times, midnight(day + timedelta(1), zone), start + 1)
            yield day, range(start, end)
            start = end

    def _names(self, dimension: str) -> Iterable[str]:
        if dimension in CALENDAR:
            periods: list[str] = []
            for day, rows in self._days(self.requests.time):
                periods += [CALENDAR[dimension](day)] * len(rows)
            return periods
        column = getattr(self.requests, dimension)
        names = {at: self._name(dimension, self.requests.names[at]) for at in set(column)}
        return map(names.__getitem__, column)

    def _name(self, dimension: str, recorded: str) -> str:
        return (
            self.naming.projects().get(recorded, recorded) if dimension == "project" else recorded
        )


def whole(value: float) -> int:
    """Halves round up, as in the JavaScript that scripts first got these figures from."""
    return math.floor(value + 0.5)


def _median(ordered: Sequence[int]) -> int:
    return whole(percentile(ordered, 0.5))
