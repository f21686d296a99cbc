"""Shows a plan to a person: its steps, its diff and its problems."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from tokenmax.agents import SHARED
from tokenmax.agents.recipes import recipe
from tokenmax.cli import output
from tokenmax.edits.base import encode
from tokenmax.engine.plan import Action, Change, Plan, Problem
from tokenmax.errors import UserError
from tokenmax.host import Host

STYLES = {Action.ADD: "green", Action.UPDATE: "cyan", Action.REMOVE: "red", Action.KEEP: "yellow"}
CONTEXT_LINES = 3


def short(text: str | Path, host: Host) -> str:
    """With ~ for the home folder."""
    return str(text).replace(f"{host.home}{os.sep}", f"~{os.sep}")


def title(agent: str) -> str:
    return "All agents" if agent == SHARED else recipe(agent).title


def show_steps(plan: Plan, host: Host) -> None:
    rows: list[list[output.Cell]] = []
    last_agent = None
    for step in plan.steps:
        if step.action is Action.NONE:
            continue
        slot, agent = step.slot, step.slot.site.agent
        in_project = slot.site.scope == "project" and slot.site.root == host.cwd
        name = slot.part.project if in_project else short(slot.path, host)
        if slot.path.is_symlink():
            name += f" -> {short(slot.target, host)}"
        action = (step.action.value, STYLES[step.action])
        rows.append(
            [(title(agent) if agent != last_agent else "", "bold"), action, slot.part.id, name]
        )
        last_agent = agent
    if rows:
        output.table([""] * 4, rows)


def show_warnings(warnings: Iterable[str], host: Host) -> None:
    for warning in warnings:
        output.warn(short(warning, host))


def refusal(problems: Sequence[Problem]) -> UserError:
    return UserError(
        "\n".join(problem.message for problem in problems),
        "\n".join(dict.fromkeys(problem.hint for problem in problems)),
        code="preflight_failed",
    )


def show_problems(problems: Iterable[Problem], host: Host) -> None:
    for problem in problems:
        output.error(UserError(short(problem.message, host), short(problem.hint, host)))


def unified_diff(plan: Plan) -> str:
    return "".join(line for change in plan.changes for line in _diff_lines(change))


def show_diff(plan: Plan) -> None:
    diff = unified_diff(plan)
    if not sys.stdout.isatty():
        click.echo(encode(diff), nl=False)  # byte for byte, for `patch`
        return
    for line in diff.replace("\r\n", "\n").removesuffix("\n").split("\n") if diff else ():
        header = line.startswith(("--- ", "+++ "))
        style = "bold" if header else {"+": "green", "-": "red", "@": "cyan"}.get(line[0])
        output.say(line, style, to_copy=True)


def _diff_lines(change: Change) -> Iterator[str]:
    import difflib

    old, new = (
        re.findall(r"[^\n]*\n|[^\n]+", (data or b"").decode("utf-8", "surrogateescape"))
        for data in (change.before, change.after)
    )
    # difflib is quadratic, so it gets only the lines around the change.
    skip = max(_equal_lines(old, new) - CONTEXT_LINES, 0)
    old, new = old[skip:], new[skip:]
    if (tail := _equal_lines(old[:CONTEXT_LINES:-1], new[:CONTEXT_LINES:-1]) - CONTEXT_LINES) > 0:
        old, new = old[:-tail], new[:-tail]
    old_name, new_name = (
        "/dev/null" if data is None else str(change.paths[0])
        for data in (change.before, change.after)
    )
    for line in difflib.unified_diff(old, new, old_name, new_name, n=CONTEXT_LINES):
        if skip and line.startswith("@@"):
            line = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skip), line)
        yield line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"


def _equal_lines(old: Sequence[str], new: Sequence[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(old), len(new)))
