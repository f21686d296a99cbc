"""The levers that the user names to `tune`."""

from collections.abc import Sequence
from typing import Any

from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.lever_values import missing_names, other_owner
from tokenmax.errors import UserError
from tokenmax.recipes.levers import Lever, find, levers_of, parse_choices
from tokenmax.system.host import Host

Values = dict[str, dict[str, Any]]  # by agent and lever; None takes it back


def named(host: Host, agents: Sequence[str], sets: Sequence[str], unsets: Sequence[str]) -> Values:
    """Of the arguments of --set and --unset. Raises UserError."""
    values = parse_choices(sets, agents)
    for agent, found in values.items():
        for name, value in found.items():
            if isinstance(value, list):
                _check_names(host, agent, levers_of(agent)[name], value)
    for name in unsets:
        for agent, lever in find(name, agents).items():
            if values[agent].setdefault(lever.name, None) is not None:
                message = f"{lever.name} is named by both --set and --unset."
                raise UserError(message, "Leave out one of the two.", code="bad_lever")
            values[agent] = dict.fromkeys(_companions(host, agent, lever)) | values[agent]
    return values


def _companions(host: Host, agent: str, lever: Lever) -> list[str]:
    """Our levers that came with this one."""
    held = (it for site, it in Draft(host).installations.items() if site.agent == agent)
    ours = {name for installation in held for name in installation.levers}
    others = levers_of(agent).values()
    return [it.name for it in others if it.comes_with == lever.name and it.name in ours]


def _check_names(host: Host, agent: str, lever: Lever, names: Sequence[str]) -> None:
    for name in names:
        if owner := other_owner(agent, lever, name):
            message = f"{lever.name} cannot take {name}: that name belongs to {owner}."
            raise UserError(message, f"Leave out {name}.", code="bad_lever")
    if missing := missing_names(host, agent, lever, names):
        raise UserError(
            f"{lever.name} would have no effect on {', '.join(missing)}: you have no such skill.",
            "Name skills of your own or of a project. A plugin's skills ignore this setting.",
            code="bad_lever",
        )
