"""The audit's levers, for `tune` and `install --tune`: asking for them, and showing their plan."""

from collections.abc import Sequence
from datetime import UTC
from typing import NamedTuple

from tokenmax.audit.findings import Findings
from tokenmax.cli import output
from tokenmax.cli.options import Flags
from tokenmax.cli.window import moment
from tokenmax.engine.plan.changes import Plan
from tokenmax.recipes.notes import Note
from tokenmax.system.host import Host
from tokenmax.tune import brief, choice, report


class Advice(NamedTuple):
    findings: dict[str, Findings]
    values: choice.Values

    def is_in(self, plan: Plan) -> bool:
        """Whether that plan sets a lever."""
        return bool(brief.entries(plan, self.values, self.findings))

    def notes(self, scope: str) -> list[str]:
        return list(map(Note, report.left_out(self.findings, self.values, scope)))

    def show(self, plan: Plan, host: Host) -> None:
        for line in brief.screen(plan, self.values, self.findings, host):
            output.say(*line)


def advise(host: Host, flags: Flags, agents: Sequence[str], since: str | None) -> Advice:
    start = moment("--since", since or "30d", UTC)
    with output.reading() as on_progress:
        return Advice(*choice.advised(host, agents, flags.scope, start, flags.mode, on_progress))
