"""The warnings that go with a plan: what is missing, and what the agent will not see."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tokenmax import config
from tokenmax.edits.base import Unsafe
from tokenmax.engine.state.changes import Action, Plan, State
from tokenmax.engine.state.manifest import NOTHING, Site
from tokenmax.recipes.content import line_in
from tokenmax.recipes.hook_lines import USUAL_FOLDER, cannot_start
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.notes import Background, Note
from tokenmax.recipes.probes import NOT_FOUND, Probe
from tokenmax.recipes.recipe import CAP, recipe
from tokenmax.recipes.roots import is_present
from tokenmax.recipes.rules import rtk_obstacle
from tokenmax.recipes.tools import known_tools
from tokenmax.recipes.visibility import View, hidden_from, lever_obstacles, pending_steps
from tokenmax.system import disk, git
from tokenmax.system.host import Host

if TYPE_CHECKING:
    from tokenmax.engine.plan.levers import LeverState


def command_line(verb: str, target: str, scope: str) -> str:
    """For a hint, complete enough to be pasted."""
    return f"`tokenmax {verb} {target}{' --scope project' if scope == 'project' else ''}`"


def tool_faults(probes: Mapping[str, Probe]) -> list[str]:
    warnings = [
        f"{probe.path} {probe.problem}, so {name} counts as missing."
        for name, probe in probes.items()
        if probe.problem not in (None, NOT_FOUND)
    ]
    return warnings + [
        f"This {name} does not answer `{name} {' '.join(call)}`, so it gets no hook. Upgrade it."
        for name, probe in probes.items()
        if (call := known_tools()[name].hook_probe) and probe.present and not probe.hook_answers
    ]


def pinned_tools(plan: Plan) -> Collection[str] | None:
    """The only tools that the user cares for. None: all of them."""
    pins = [plan.pins[site] for site in plan.sites.values()]
    hooked = {step.slot.part.needs for step in plan.steps if step.content and step.slot.part.needs}
    return None if None in pins else hooked.union(*(pin or () for pin in pins))


def tool_warnings(probes: Mapping[str, Probe], pinned: Collection[str] | None = None) -> list[str]:
    """The preflight warnings, which --force silences."""
    warnings = tool_faults(probes)
    wanted = (name for name in probes if pinned is None or name in pinned)
    if missing := [name for name in wanted if probes[name].problem == NOT_FOUND]:
        names = ", ".join(missing)
        found = f"No tool found ({names})" if len(missing) == len(probes) else f"Not found: {names}"
        if pinned is None:
            how = "`tokenmax doctor` says how to get each; none is required."
            warnings.append(Background(f"{found}. {how}"))
        else:
            how = "`tokenmax doctor` says how to get each."
            warnings.append(f"{found}. The agents are told to use these tools; {how}")
    return warnings


def notices(plan: Plan) -> list[str]:
    """What to know about the parts that this plan adds."""
    added = [step.slot for step in plan.steps if step.action is Action.ADD]
    notes = [slot.part.notice for slot in added if slot.part.notice]
    notes += [
        f"{slot.path} is a link out of the project, to {slot.target}."
        for slot in added
        if slot.site.scope == "project" and not slot.target.is_relative_to(slot.site.root)
        if not slot.part.ignores
    ]
    levers = {(slot.site.agent, slot.part.lever) for slot in added if not slot.part.modes}
    notes += filter(None, (levers_of(agent)[name].warning for agent, name in sorted(levers)))
    return list(map(Note, notes))


def levers_alone(plan: Plan, verb: str) -> list[str]:
    is_active = any(plan.after.installations.get(it, NOTHING).active for it in plan.sites.values())
    if verb != "install" or not plan.config or not plan.sites or is_active:
        return []
    install = command_line("install", "all", plan.scope)
    return [Note(f"{plan.config} names levers alone. {install} adds the guidance and hooks.")]


def config_left(plan: Plan, host: Host) -> list[str]:
    path = config.file_of(plan.scope, host.cwd, host.home)
    if not os.path.exists(path):
        return []
    install = command_line("install", "all", plan.scope)
    return [Note(f"{path} stays, as it is yours. Delete it, or {install} follows it again.")]


def project_folder(plan: Plan, host: Host) -> list[str]:
    if plan.scope != "project" or os.path.exists(host.cwd / config.PROJECT_FILE):
        return []
    top = git.top(host.cwd)
    if top in (None, host.cwd, disk.resolve(host.home)):
        return []
    return [
        Note(
            f"The project is the current folder, {host.cwd}, but the repository's root is {top}. "
            "For the whole repository, run this there."
        )
    ]


def tracked_personal_files(plan: Plan) -> list[str]:
    """Ignoring a file does nothing once git has it."""
    slots = (step.slot for step in plan.steps if step.slot.part.ignores and step.content)
    return [
        f"{path} is personal, but it is in git. "
        f"`git rm --cached {slot.part.ignores}` takes it out and keeps the file."
        for slot in slots
        if git.is_tracked(path := slot.site.root / slot.part.ignores)
    ]


def untrimmed(plan: Plan) -> list[str]:
    def is_all_hooks(site: Site, mode: str) -> bool:
        parts = recipe(site.agent).parts(site.scope).values()
        return {bool(part.runs) for part in parts if list(part.modes) == [mode]} == {True}

    found = {site: it for site in plan.sites.values() if (it := plan.after.installations.get(site))}
    return [
        f"{recipe(site.agent).title}'s {it.mode} mode is all hooks, so with --no-hooks nothing "
        "is trimmed. --hooks adds them."
        for site, it in found.items()
        if not it.hooks and is_all_hooks(site, it.mode)
    ] + [
        f"With --no-hooks, nothing points {recipe(site.agent).title} to a failure that its output "
        "cap cuts. --hooks adds the rescue hook."
        for site, it in found.items()
        if not it.hooks and it.mode == "aggressive" and CAP in it.records
    ]


def lever_standings(
    plan: Plan, view: View, agent: str, *, ours: bool = False
) -> "dict[str, LeverState]":
    from tokenmax.engine.plan.levers import standings

    site = plan.sites[agent]
    found = plan.after.installations.get(site, NOTHING)
    return standings(site, found, view, found.levers if ours else None)


def lever_states(plan: Plan, view: View, agent: str) -> dict[str, dict[str, object]]:
    found = lever_standings(plan, view, agent).items()
    return {name: {"value": it.value, "state": it.state} for name, it in found}


def obstacles(plan: Plan, view: View) -> list[str]:
    return [reason for agent in _tuned(plan) for reason in lever_obstacles(agent, view)]


def overridden(plan: Plan, view: View) -> list[str]:
    return [
        f"{recipe(agent).title}'s {name} is overridden by {source}. Remove that to let it apply."
        for agent in _tuned(plan)
        for name, (_, _, source) in lever_standings(plan, view, agent, ours=True).items()
        if source
    ]


def leftovers(uninstall: Plan) -> list[str]:
    """The edited parts that an earlier uninstall kept."""
    return [
        f"The {slot.part.id} that you edited is still in {slot.path}. "
        f"{command_line('uninstall', f'{slot.site.agent} --force', slot.site.scope)} removes it."
        for slot, state, _, _ in uninstall.steps
        if state is State.EDITED and slot.site in uninstall.sites.values()
    ]


def harms(plan: Plan) -> list[str]:
    """Parts in place that break the agent, and that the plan would remove."""
    return [
        f"{step.slot.path}: {step.slot.part.harm}. "
        f"{command_line('repair', 'all', plan.scope)} replaces it."
        for step in plan.steps
        if step.slot.part.harm and step.action is Action.REMOVE
    ]


def hidden(plan: Plan, view: View) -> list[str]:
    # A project's files serve agents that this machine lacks, as in CI. Nothing is to do for those.
    plan = plan._replace(sites={a: it for a, it in plan.sites.items() if is_present(a, view.host)})
    after = plan.after.installations
    active = [agent for agent, site in plan.sites.items() if after.get(site, NOTHING).active]
    reasons = [reason for agent in active for reason in hidden_from(agent, view)]
    reasons = list(dict.fromkeys((*reasons, *obstacles(plan, view))))
    if plan.sites and plan.scope == "project" and _in_home(view.host):
        reasons.append(
            Note(
                "The project is your home folder, so its files count in every folder below it, and "
                "some are the same as those of --scope user."
            )
        )
    waits = (_waits(agent, plan, view) for agent in plan.sites)
    return [*reasons, *_dead_hooks(active, view), *dict.fromkeys(it for w in waits for _, it in w)]


def _dead_hooks(agents: Collection[str], view: View) -> list[str]:
    """Our lines fail in silence, so nothing else would tell."""
    found: dict[tuple[str, bool], dict[Path, str]] = {}
    for agent in agents:
        parts = recipe(agent).parts(view.scope).values()
        for part in (part for part in parts if part.runs):
            path = view.part_path(agent, view.scope, part.id)
            data = view.read(path) or b""
            is_shared = view.scope == "project" and not part.personal
            with suppress(Unsafe):
                for content in part.edit.read(data) if b"tokenmax" in data else ():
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


def elsewhere(plan: Plan, agents: Collection[str]) -> list[Site]:
    """These agents' other installations, less those whose folder is gone or has moved."""
    tuned = [site for site, found in plan.after.installations.items() if found.levers]
    known = dict.fromkeys((*plan.after.active_sites(), *tuned))
    others = (site for site in known if site not in plan.sites.values())
    return [site for site in others if site.agent in agents and os.path.isdir(site.root)]


def other_config_folders(plan: Plan, agents: Collection[str]) -> list[str]:
    return [
        f"{recipe(site.agent).title} still has tokenmax in {site.root}. To uninstall there, run "
        f"this again with {recipe(site.agent).root.variable} as it was at that install."
        for site in elsewhere(plan, agents)
        if site.scope == plan.scope == "user"
    ]


def projects_left(plan: Plan, agents: Collection[str], target: str) -> list[str]:
    roots = sorted({site.root for site in elsewhere(plan, agents) if site.scope == "project"})
    if plan.scope != "user" or not roots:
        return []
    more = f" and {len(roots) - 1} more" if len(roots) > 1 else ""
    there = command_line("uninstall", target, "project")
    return [Note(f"Projects keep their own set-up: {roots[0]}{more}. {there} removes it in each.")]


def departed_agents(plan: Plan, host: Host) -> list[str]:
    return [
        f"{recipe(agent).title} is no longer on this machine, so repair skips it. "
        f"`tokenmax uninstall {agent}` forgets it."
        for agent in plan.sites
        if plan.scope == "user" and not is_present(agent, host)
    ]


def pending(plan: Plan, view: View) -> dict[str, dict[str, str]]:
    installed = (agent for agent, site in plan.sites.items() if site in plan.after.installations)
    return {agent: pending_for(agent, plan, view) for agent in installed}


def pending_for(agent: str, plan: Plan, view: View) -> dict[str, str]:
    steps: dict[str, str] = {}
    for part_id, step in _waits(agent, plan, view):
        steps[part_id] = f"{steps.get(part_id, '')} {step}".lstrip()
    return steps


def _waits(agent: str, plan: Plan, view: View) -> Iterator[tuple[str, str]]:
    """Each installed part that is not in force yet, with a step that only the user may take."""
    records = plan.after.installations.get(plan.sites[agent], NOTHING).records
    yield from pending_steps(agent, records, view).items()
    for part in recipe(agent).parts(view.scope).values():
        if part.id in records and part.needs == "rtk" and (why := rtk_obstacle(agent, view)):
            yield part.id, Note(f"{recipe(agent).title}'s {part.id} is pending: {why}")


def _tuned(plan: Plan) -> list[str]:
    after = plan.after.installations
    return [agent for agent, site in plan.sites.items() if after.get(site, NOTHING).levers]


def _in_home(host: Host) -> bool:
    return disk.resolve(host.home) == host.cwd
