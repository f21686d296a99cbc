"""What `tune` shows: the basis of its choice, each lever that changes, and the list of them all."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tokenmax.engine.check.masks import without_addresses
from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.levers import lever_states_here
from tokenmax.engine.state.manifest import NOTHING, Site
from tokenmax.recipes.levers import kept, levers_of
from tokenmax.recipes.recipe import recipe
from tokenmax.report.tables import Cell
from tokenmax.system.host import Host
from tokenmax.tune.choice import Values

if TYPE_CHECKING:
    from tokenmax.audit.findings import Findings

Rows = list[list[Cell]]


def basis(advice: "Mapping[str, Findings]", values: Values, scope: str) -> Iterator[str]:
    if any(found.requests and found.together.recommended for found in advice.values()):
        yield (
            "Savings are inferred: your recent work replayed at list prices, beyond what the agent "
            "does now. Quality is not measured."
        )
    yield from left_out(advice, values, scope)


def left_out(advice: "Mapping[str, Findings]", values: Values, scope: str) -> Iterator[str]:
    """Why a lever that one might expect is not in the plan."""
    for name in dict.fromkeys(
        name
        for agent, found in advice.items()
        for name, offer in found.levers.items()
        if offer.recommended and name not in values[agent]
    ):
        yield f"In a {scope}, {name} is set only if you name it: --set {name}."
    in_use = {agent: found for agent, found in advice.items() if found.requests}
    for agent, found in (in_use or advice).items():
        for name, offer in found.levers.items():
            if doubt := without_addresses(offer.doubt or ""):
                yield f"{name} on {recipe(agent).title} is {offer.verdict}. {doubt}"
    if advice and not any(found.together.recommended for found in advice.values()):
        yield "The audit recommends no change. `tokenmax tune --list` has the other levers."


def changes(
    plan: Plan, values: Values, advice: "Mapping[str, Findings]"
) -> Iterator[tuple[str, Rows]]:
    """For each agent that changes, a heading and its levers."""
    for agent, site in plan.sites.items():
        slots = [step.slot for step in plan.steps if step.is_change and step.slot.site == site]
        owners = dict.fromkeys(name for slot in slots for name in slot.part.levers)
        files = {
            f"{it.path} -> {it.target}" if it.path.is_symlink() else str(it.path) for it in slots
        }
        names = [name for name in owners if name in values.get(agent, ())]
        if rows := [row for name in names for row in _change(plan, site, name, advice.get(agent))]:
            yield f"{recipe(agent).title}: {', '.join(sorted(files))}", rows


def _change(plan: Plan, site: Site, name: str, advice: "Findings | None") -> Iterator[list[Cell]]:
    lever, after = levers_of(site.agent)[name], plan.after.installations.get(site, NOTHING)
    if (value := after.levers.get(name)) is None:
        yield [("  unset", "red"), name]
        return
    yield [("  set", "green"), (name if lever.features else lever.spelled(value), "bold")]
    yield [("  does", "dim"), lever.does]
    if advice and advice.levers[name].recommended:
        yield [("  saves", "dim"), _saving(advice, name)]
    yield [("  gives up", "dim"), lever.given_up(value, after.records)]
    if keep := kept(value):
        yield [("  keeps", "dim"), ", ".join(keep)]


def _saving(advice: "Findings", name: str) -> str:
    from tokenmax.audit.show.wording import money, ranged

    offer = advice.levers[name]
    if not offer.beyond:
        return offer.reason
    return f"About {ranged(offer.beyond)} of the {money(advice.cost)} spent"


def listing(host: Host, agents: Sequence[str], scope: str) -> dict[str, dict[str, Any]]:
    """Each agent's levers and where they stand, as the JSON has them."""
    draft = Draft(host)
    return {
        agent: {
            "levers": {
                name: {"value": it.value, "state": it.state} | levers_of(agent)[name].described()
                for name, it in lever_states_here(draft, agent, scope).items()
            }
        }
        for agent in agents
    }


def listed(agent: str, levers: Mapping[str, Any], states: Mapping[str, tuple[str, str]]) -> Rows:
    rows: Rows = []
    for name, found in levers.items():
        lever, value = levers_of(agent)[name], found["value"]
        rows.append([(f"  {lever.usage}", "bold"), lever.does])
        rows.append(["", (f"Gives up: {lever.gives_up}", "dim")])
        if found["state"] in states:
            state, style = states[found["state"]]
            rows.append(
                ["", (state if value is None else f"{state}: {lever.spelled(value)}", style)]
            )
    return rows or [[f"Levers are not supported for {agent}.", ""]]
