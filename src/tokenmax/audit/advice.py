"""`tune`'s way into the audit, so that the two cannot disagree."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tokenmax.audit.offers import Offer
from tokenmax.audit.report import build
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.times import parse_since
from tokenmax.history.window import Window
from tokenmax.system.host import Host

DEFAULT_SINCE = "30d"


class Advice(NamedTuple):
    requests: int  # 0: there is no history, and the recommended levers are general defaults.
    cost_usd: float
    levers: dict[str, Offer]
    together: Offer  # The recommended ones, whose savings overlap.


def advise(
    host: Host,
    agents: Sequence[str],
    since: float | None,
    folder: Path | None,
    on_progress: Callable[[int, int], None],
) -> dict[str, Advice]:
    """Without `since`, the window is the audit's default. An agent without events is passed by."""
    window = Window(
        parse_since(DEFAULT_SINCE, time.time()) if since is None else since, None, folder
    )
    report = build(host, agents, window, PriceList(host), {}, on_progress)
    return {
        agent: Advice(audit.requests, audit.cost, audit.levers, audit.together)
        for agent, audit in report.agents.items()
    }
