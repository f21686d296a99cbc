"""The `--live` part of `doctor`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import msgspec

from tokenmax.cli import output
from tokenmax.doctor import wording
from tokenmax.doctor.run import check_all
from tokenmax.doctor.verdict import Result
from tokenmax.recipes.recipe import recipe
from tokenmax.system.host import Host


def check_agents(
    host: Host, agents: Sequence[str], *, show_progress: bool, timeout: float
) -> dict[str, dict[str, object]]:
    """Each agent's `live` object. `timeout` is in seconds, for each start of an agent."""
    if show_progress:
        with output.progress("Starting the agents", total=len(agents)) as update:
            results = check_all(host, agents, timeout, lambda: update(advance=1))
    else:
        results = check_all(host, agents, timeout, lambda: None)
    return {agent: asdict(result) for agent, result in results.items()}


def show(host: Host, results: Mapping[str, Mapping[str, Any]]) -> None:
    for agent, live in results.items():
        output.heading(f"{recipe(agent).title}, live")
        for table in wording.tables(msgspec.convert(live, Result), host.home):
            output.show(table)
            output.say()
    output.note("Run on copies of your files against a scripted model. No tokens were spent.")
