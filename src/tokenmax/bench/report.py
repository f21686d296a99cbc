"""Puts the report together."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from tokenmax.bench import install_date
from tokenmax.bench.analysis import AgentUsage, compare
from tokenmax.bench.figures import Figures, Naming
from tokenmax.history.columns import Columns
from tokenmax.history.gather import History
from tokenmax.history.pricing.prices import PriceList, Tokens
from tokenmax.history.projects import repositories
from tokenmax.history.window import Window
from tokenmax.recipes.recipe import recipe
from tokenmax.report.formats import percent
from tokenmax.system.host import Host


class Total:
    """The sums of `Figures`, over several agents."""

    def __init__(self, parts: Sequence[Figures]) -> None:
        self.parts = [part for part in parts if part]
        self.sessions = sum(part.sessions for part in parts)
        self.unpriced = sum(part.unpriced for part in parts)
        self.shortfall = math.fsum(part.shortfall for part in parts)
        is_unpriced = 0 < len(self) == self.unpriced
        self.cost = None if is_unpriced else math.fsum(part.cost or 0 for part in parts)

    @property
    def tokens(self) -> Tokens:
        return Tokens.sum(part.tokens for part in self.parts)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def joined(self) -> Figures:
        """Slower than the sums, so only for a breakdown."""
        naming = self.parts[0].naming if self.parts else None
        requests = Columns.joined([part.requests for part in self.parts])
        return Figures(requests.at(requests.by_time()), naming)


class UsageReport(NamedTuple):
    window: Window
    by: str | None
    split: float | None  # In place of the install.
    install: install_date.InstallDate
    history: History
    agents: dict[str, AgentUsage]
    prices: PriceList

    @property
    def total(self) -> Total:
        return Total([usage.figures for usage in self.agents.values()])

    @property
    def unpriced_models(self) -> list[str]:
        partly_priced = (usage.figures for usage in self.agents.values() if usage.figures.unpriced)
        used = {model for figures in partly_priced for model in figures.requests.tally("model")}
        return [model for model in self.prices.unpriced if model in used]

    @property
    def warnings(self) -> list[str]:
        mixes = [warning for agent in self.agents for warning in self.mix_warnings(agent)]
        return mixes + self.data_warnings

    def mix_warnings(self, agent: str) -> list[str]:
        step = self.agents[agent].step_change
        return [
            f"{recipe(agent).title}: the mix of {dimension}s changed, which alone can move the "
            f"median: {shift.name} went from {percent(shift.before, 0)} to "
            f"{percent(shift.after, 0)} of the requests. See --by {dimension}."
            for dimension, shift in (step.mix_shifts.items() if step else ())
        ]

    @property
    def data_warnings(self) -> list[str]:
        return self.history.warnings(self.window, self.unpriced_models) + self.install.warnings


def build(
    host: Host,
    agents: Sequence[str],
    window: Window,
    prices: PriceList,
    by: str | None,
    split: float | None,
    on_progress: Callable[[int, int], None],
    *,
    keeps: bool,
) -> UsageReport:
    install = install_date.find(host)
    history = History(host, agents, prices, keeps=keeps, since=window.since)
    list(history.read(history.missing, "requests", on_progress))

    @cache
    def projects() -> dict[str, str]:
        folders = (each.names[at] for each in history.requests.values() for at in set(each.project))
        return repositories(folders, host.home)

    naming = Naming(window.zone, projects)
    asked = [] if split is None else [install_date.InstalledSpan(split)]
    usage = {
        agent: compare(
            Figures(requests.within(window), naming), asked or install.spans.get(agent, ())
        )
        for agent, requests in history.requests.items()
    }
    return UsageReport(window, by, split, install, history, usage, prices)
