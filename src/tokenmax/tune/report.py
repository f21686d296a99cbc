"""What `tune` shows: each lever that changes, and the list of them all."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.levers import lever_states_here
from tokenmax.recipes.levers import kept, levers_of
from tokenmax.recipes.recipe import recipe
from tokenmax.report.tables import Cell
from tokenmax.system.host import Host
from tokenmax.tune.choice import Values

Rows = list[list[Cell]]


def changes(
    plan: Plan, values: Values, savings: Mapping[tuple[str, str], str]
) -> Iterator[tuple[str, Rows]]:
    """For each agent that changes, a heading and its levers."""
    for agent, site in plan.sites.items():
        slots = [step.slot for step in plan.steps if step.is_change and step.slot.site == site]
        owners = dict.fromkeys(name for slot in slots for name in slot.part.levers)
        files = {
            f"{it.path} -> {it.target}" if it.path.is_symlink() else str(it.path) for it in slots
        }
        names = [name for name in owners if name in values.get(agent, ())]
        changed = (_change(plan, agent, name, savings.get((agent, name))) for name in names)
        if rows := list(chain.from_iterable(changed)):
            yield f"{recipe(agent).title}: {', '.join(sorted(files))}", rows


def _change(plan: Plan, agent: str, name: str, saving: str | None) -> Iterator[list[Cell]]:
    lever, after = levers_of(agent)[name], plan.installed[agent]
    if (value := after.levers.get(name)) is None:
        yield [("  unset", "red"), name]
        return
    yield [("  set", "green"), (name if lever.features else lever.spelled(value), "bold")]
    yield [("  does", "dim"), lever.does]
    if saving is not None:
        yield [("  saves", "dim"), saving]
    yield [("  gives up", "dim"), lever.given_up(value, after.records)]
    if keep := kept(value):
        yield [("  keeps", "dim"), ", ".join(keep)]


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
