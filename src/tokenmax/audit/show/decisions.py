"""What only the user can decide, in the words that the terminal and the page share."""

from tokenmax.audit.decisions import Decision
from tokenmax.audit.findings import Findings

HEADING = "Only you can decide"
TITLES = {
    "model": "{instead} in place of {name}",
    "effort": "Effort {instead} in place of {name}",
    "instructions": "Halving {name}",
    "mcp_server": "Dropping the unused MCP server {name}",
    "plugin": "Dropping the unused plugin {name}",
    "hook_output": "Dropping what {name} hooks add",
}
NOTABLE = 0.01  # Of the bill.


def title(decision: Decision, *, is_brief: bool = False) -> str:
    name = decision.name
    if is_brief and decision.kind == "model" and ", " in name:
        name = f"{name.count(', ') + 1} older models"
    return TITLES[decision.kind].format(name=name, instead=decision.instead)


def notable(audits: list[Findings]) -> list[Decision]:
    """Those for the first screen, the largest first."""
    least = NOTABLE * sum(audit.cost for audit in audits)
    found = (each for audit in audits for each in audit.decisions if each.saving.middle >= least)
    return sorted(found, key=lambda each: -each.saving.middle)
