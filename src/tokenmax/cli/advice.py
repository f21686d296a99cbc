"""The audit's levers, for `tune` and `install --tune`: asking for them, and showing their plan."""

from collections.abc import Sequence
from datetime import UTC

from tokenmax.cli import output
from tokenmax.cli.options import Flags
from tokenmax.cli.window import moment
from tokenmax.engine.plan.changes import Plan
from tokenmax.system.host import Host
from tokenmax.tune import brief
from tokenmax.tune.advice import Advice, advised


def advise(host: Host, flags: Flags, agents: Sequence[str], since: str | None) -> Advice:
    start = moment("--since", since or "30d", UTC)
    with output.reading() as on_progress:
        return advised(host, agents, flags.scope, start, flags.mode, on_progress)


def show_advice(advice: Advice, plan: Plan, host: Host) -> None:
    for line in brief.screen(plan, advice, host):
        output.say(*line)
