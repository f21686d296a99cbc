"""Whether what we write takes effect: what hides it, what outranks it, what it waits for."""

from collections.abc import Collection, Iterator
from pathlib import Path

from tokenmax.edits.base import readable
from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.plan.invocation import command_line
from tokenmax.engine.plan.levers import lever_states
from tokenmax.recipes.content import line_in
from tokenmax.recipes.hook_lines import USUAL_FOLDER, cannot_start
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.notes import Note
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.roots import is_present
from tokenmax.recipes.rules import rtk_obstacle
from tokenmax.recipes.visibility import View, hidden_reasons, lever_obstacles, pending_steps
from tokenmax.system import disk


def hidden(plan: Plan, view: View) -> list[str]:
    # A project's files serve agents that this machine lacks, as in CI. Nothing is to do for those.
    plan = plan._replace(sites={a: it for a, it in plan.sites.items() if is_present(a, view.host)})
    active = [agent for agent, found in plan.installed.items() if found.active]
    reasons = [reason for agent in active for reason in hidden_reasons(agent, view)]
    reasons += obstacles(plan, view)
    if plan.sites and plan.scope == "project" and disk.resolve(view.host.home) == view.host.cwd:
        reasons.append(
            Note(
                "The project is your home folder, so its files count in every folder below it, and "
                "some are the same as those of --scope user."
            )
        )
    waits = (step for agent in plan.sites for _, step in _waits(agent, plan, view))
    return list(dict.fromkeys((*reasons, *_dead_hooks(active, view), *waits)))


def obstacles(plan: Plan, view: View) -> list[str]:
    tuned = (agent for agent, found in plan.installed.items() if found.levers)
    return [reason for agent in tuned for reason in lever_obstacles(agent, view)]


def overridden(plan: Plan, view: View) -> list[str]:
    return [
        f"{recipe(agent).title}'s {name} is "
        + (
            f"not in force: {it.stopped}"
            if it.stopped
            else f"overridden by {it.outranked_by}. {_way_out(agent, name, it.outranked_by, view)}"
        )
        for agent, found in plan.installed.items()
        if found.levers
        for name, it in lever_states(plan.sites[agent], found, view, found.levers).items()
        if it.state == "overridden"
    ]


def _way_out(agent: str, name: str, source: str, view: View) -> str:
    """A lever that shares its setting can join the project's value, which need not go."""
    shared = (part for part in levers_of(agent)[name].sets if part.kind == "command")
    is_shared = any(source.startswith(part.key[0]) for part in shared)
    folder = view.settings_path(agent, "project").parent
    if is_shared and view.scope == "user" and str(folder) in source:
        return f"{command_line('tune', f'{agent} --set {name}', 'project')} joins it."
    return "Remove that to let it apply."


def levers_as_json(plan: Plan, view: View, agent: str) -> dict[str, dict[str, object]]:
    found = lever_states(plan.sites[agent], plan.installed[agent], view).items()
    return {name: {"value": it.value, "state": it.state} for name, it in found}


def pending_for(agent: str, plan: Plan, view: View) -> dict[str, str]:
    steps: dict[str, str] = {}
    for part_id, step in _waits(agent, plan, view):
        steps[part_id] = f"{steps.get(part_id, '')} {step}".lstrip()
    return steps


def _waits(agent: str, plan: Plan, view: View) -> Iterator[tuple[str, str]]:
    """Each installed part that is not in force yet, with a step that only the user may take."""
    records = plan.installed[agent].records
    yield from pending_steps(agent, records, view).items()
    for part in recipe(agent).parts(view.scope).values():
        if part.id in records and part.needs == "rtk" and (why := rtk_obstacle(agent, view)):
            yield part.id, Note(f"{recipe(agent).title}'s {part.id} is pending: {why}")


def _dead_hooks(agents: Collection[str], view: View) -> list[str]:
    """Our lines fail in silence, so nothing else would tell."""
    found: dict[tuple[str, bool], dict[Path, str]] = {}
    for agent in agents:
        parts = recipe(agent).parts(view.scope).values()
        for part in (part for part in parts if part.runs):
            path = view.part_path(agent, view.scope, part.id)
            data = view.read(path) or b""
            is_shared = view.scope == "project" and not part.personal
            for content in readable(part.edit, data) if b"tokenmax" in data else ():
                if program := cannot_start(line_in(content) or "", view.host):
                    found.setdefault((program, is_shared), {})[path] = agent
    warnings = []
    for (program, is_shared), files in found.items():
        target = "all" if len(set(files.values())) > 1 else next(iter(files.values()))
        repair = f"{command_line('repair', target, view.scope)} renews them."
        link = f"Install tokenmax with uv or pipx, or link it into ~/{USUAL_FOLDER}."
        warnings.append(
            f"Our hooks in {' and '.join(map(str, files))} cannot start, as this machine has no "
            f"working {program}. {link if is_shared else repair}"
        )
    return warnings
