"""Puts the report together."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tokenmax.agents.recipes import recipe
from tokenmax.host import Host
from tokenmax.measure.prices import PriceList
from tokenmax.measure.report import percent
from tokenmax.measure.usage import install_date
from tokenmax.measure.usage.analysis import AgentUsage, Turns, analyse
from tokenmax.measure.usage.history import History, gather, select


class Query(NamedTuple):
    agents: Sequence[str]
    since: float | None
    folder: Path | None
    by: str | None


class Report(NamedTuple):
    query: Query
    install: install_date.InstallDate
    history: History
    agents: dict[str, AgentUsage]
    prices: PriceList

    @property
    def warnings(self) -> list[str]:
        warnings = [
            f"{recipe(agent).title}: the mix of {dimension}s changed, which alone can move the "
            f"median: {shift.name} went from {percent(shift.before, 0)} to "
            f"{percent(shift.after, 0)} of the turns. See --by {dimension}."
            for agent, usage in self.agents.items()
            if usage.step_change
            for dimension, shift in usage.step_change.mix_shifts.items()
        ]
        if self.prices.unpriced:
            warnings.append(
                f"Unpriced, and so left out of the cost: {', '.join(self.prices.unpriced)}. "
                "Add rates with --prices FILE."
            )
        return [*warnings, *self.install.warnings, *self.history.warnings]


def build(
    host: Host, query: Query, prices: PriceList, on_progress: Callable[[int, int], None]
) -> Report:
    install = install_date.find(host)
    history = gather(host, query.agents, on_progress, meanwhile=prices.warm_up)
    agents = {
        agent: analyse(
            Turns.priced(select(requests, query.since, query.folder), prices), install.time
        )
        for agent, requests in history.requests.items()
    }
    return Report(query, install, history, agents, prices)
