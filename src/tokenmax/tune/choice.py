"""The levers that a run of `tune` asks for: those that the user names, or the audit's."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tokenmax.engine.plan import sites
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.lever_values import missing_names, other_owner
from tokenmax.errors import UserError
from tokenmax.recipes.levers import Lever, find, levers_of, parse_choices
from tokenmax.recipes.roots import is_present
from tokenmax.system.host import Host

if TYPE_CHECKING:
    from tokenmax.audit.findings import Findings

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


def advised(
    host: Host,
    agents: Sequence[str],
    scope: str,
    since: float | None,
    mode: str | None,
    on_progress: Callable[[int, int], None],
) -> "tuple[dict[str, Findings], Values]":
    """By the audit's own report, so that the two cannot disagree. That is slow to import."""
    from tokenmax.audit.report import build
    from tokenmax.history.pricing.prices import PriceList
    from tokenmax.history.window import Window

    if len(agents) == 1 and not levers_of(agents[0]):
        raise UserError(f"Levers are not supported for {agents[0]}.", code="not_supported")
    here = [agent for agent in agents if levers_of(agent) and is_present(agent, host)]
    window = Window(since, None, host.cwd if scope == "project" else None)
    advice = build(host, here, window, PriceList(host), {}, on_progress, mode=mode).agents
    draft = Draft(host)
    return advice, {agent: _recommended(draft, agent, scope, it) for agent, it in advice.items()}


def _recommended(draft: Draft, agent: str, scope: str, advice: "Findings") -> dict[str, Any]:
    values = {name: offer.value for name, offer in advice.levers.items() if offer.recommended}
    of_features = {name for name, lever in levers_of(agent).items() if lever.kind == "features"}
    if scope == "project":
        # One person's history does not show which features a team uses, nor warn the others.
        own = of_features | {name for name, lever in levers_of(agent).items() if lever.warning}
        return {name: value for name, value in values.items() if name not in own}
    # Asked for again, such a lever adapts to what the user has since begun to use.
    held = draft.installation(sites.locate(draft, agent, scope)).levers
    again = of_features | {name for name, lever in levers_of(agent).items() if lever.follows_use}
    return {name: held[name] for name in again.intersection(held)} | values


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
