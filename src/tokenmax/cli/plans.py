"""Shows a plan to a person: its steps and its problems."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tokenmax import config
from tokenmax.cli import output
from tokenmax.engine.plan.changes import Action, Plan, Problem
from tokenmax.errors import UserError
from tokenmax.recipes import AGENTS, SHARED
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.notes import Background, Note
from tokenmax.recipes.recipe import recipe
from tokenmax.system.host import Host

STYLES = {Action.ADD: "green", Action.UPDATE: "cyan", Action.REMOVE: "red", Action.KEEP: "yellow"}
LEVER_STATES = {
    "set": ("set", "green"),
    "user": ("yours", ""),
    "overridden": ("overridden", "yellow"),
}


def title(agent: str) -> str:
    return "All agents" if agent == SHARED else recipe(agent).title


def near(path: Path, scope: str, host: Host) -> str:
    """From the project's folder, for a file of the project."""
    is_in_project = scope == "project" and path.is_relative_to(host.cwd)
    return path.relative_to(host.cwd).as_posix() if is_in_project else host.short(path)


def show_steps(plan: Plan, host: Host) -> None:
    rows: list[list[output.Cell]] = []
    last_agent = None
    for step in sorted(plan.steps, key=lambda step: (*AGENTS, SHARED).index(step.slot.site.agent)):
        if step.action is Action.NONE:
            continue
        slot, agent = step.slot, step.slot.site.agent
        name = near(slot.path, slot.site.scope if slot.site.root == host.cwd else "user", host)
        if slot.path.is_symlink():
            name += f" -> {host.short(slot.target)}"
        action = (step.action.value, STYLES[step.action])
        # A lever has a row, however many keys it sets.
        what = slot.part.id if slot.part.modes else plan.lever_of(slot) or slot.part.id
        if agent != last_agent or rows[-1][1:] != [action, what, name]:
            rows.append([(title(agent) if agent != last_agent else "", "bold"), action, what, name])
        last_agent = agent
    if rows := [*rows, *config_rows(plan, host)]:
        output.table([""] * 4, rows)


def config_rows(plan: Plan, host: Host) -> list[list[output.Cell]]:
    of_parts = {step.slot.target for step in plan.steps}
    rows: list[list[output.Cell]] = []
    for (path, *_), target, before, after, *_ in plan.changes:
        if target not in of_parts and path == config.file_of(plan.scope, path.parent, host.home):
            action = Action.ADD if before is None else Action.UPDATE if after else Action.REMOVE
            name = path.name if path.parent == host.cwd else host.short(path)
            rows.append(
                [("Your choices", "bold"), (action.value, STYLES[action]), "config file", name]
            )
    return rows


def lever_rows(
    agent: str, levers: Mapping[str, Mapping[str, Any]], drifted: Collection[str]
) -> Iterator[list[output.Cell]]:
    name = title(agent)
    for lever, found in levers.items():
        if state := LEVER_STATES.get(found["state"]):
            value = found["value"]
            text = lever if value is None else levers_of(agent)[lever].spelled(value)
            yield [(name, "bold"), text, ("drifted", "yellow") if lever in drifted else state]
            name = ""


def show_warnings(warnings: Iterable[str], host: Host, *, background: bool = False) -> None:
    """In two groups, with those that ask for action last."""
    shown = [it for it in dict.fromkeys(warnings) if background or not isinstance(it, Background)]
    for heading, style, is_note in (
        ("Good to know", "bold", True),
        ("To do", "bold yellow", False),
    ):
        if group := [host.short(text) for text in shown if isinstance(text, Note) == is_note]:
            output.listing(heading, style, group)


def refusal(problems: Sequence[Problem]) -> UserError:
    return UserError(
        "\n".join(problem.message for problem in problems),
        "\n".join(dict.fromkeys(problem.hint for problem in problems)),
        code="preflight_failed",
    )


def show_problems(problems: Iterable[Problem], host: Host) -> None:
    for problem in problems:
        output.error(UserError(host.short(problem.message), host.short(problem.hint)))
