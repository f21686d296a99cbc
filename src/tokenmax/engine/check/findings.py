"""What there is to warn of, beside a plan."""

import os
from collections.abc import Collection, Iterator, Mapping

from tokenmax import config
from tokenmax.engine.check import effect, lever_notes
from tokenmax.engine.plan.changes import Action, Plan
from tokenmax.engine.plan.invocation import Invocation, command_line
from tokenmax.engine.state.manifest import Site
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.notes import Background, Note
from tokenmax.recipes.probes import NOT_FOUND, Probe
from tokenmax.recipes.recipe import CAP, recipe
from tokenmax.recipes.tools import known_tools
from tokenmax.recipes.visibility import View
from tokenmax.system import disk, git
from tokenmax.system.host import Host


def of_change(call: Invocation, plan: Plan, host: Host, tools: Mapping[str, Probe]) -> list[str]:
    view, found = View(host, plan.scope, plan.planned), project_folder(plan, host)
    if call.verb == "uninstall":
        return [*found, *_left_by_uninstall(call, plan, host)]
    if call.verb == "tune":
        found += lever_notes.notes(plan, call, host)
        return [*found, *effect.obstacles(plan, view), *effect.overridden(plan, view)]
    if plan.sites and not call.force:
        found += tool_warnings(tools, _pinned_tools(plan))
    found += _notices(plan)
    if call.levers:
        found += [*lever_notes.notes(plan, call, host), *effect.overridden(plan, view)]
    is_active = any(it.active for it in plan.installed.values())
    if call.verb == "install" and plan.config and plan.sites and not is_active:
        way = f"{command_line('install', 'all', plan.scope)} adds the guidance and hooks."
        found.append(Note(f"{plan.config} names levers alone. {way}"))
    return [*found, *untrimmed(plan), *tracked_personal_files(plan), *effect.hidden(plan, view)]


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


def untrimmed(plan: Plan) -> Iterator[str]:
    for agent, found in plan.installed.items():
        title, parts = recipe(agent).title, recipe(agent).parts(plan.scope).values()
        of_the_mode = [part for part in parts if list(part.modes) == [found.mode]]
        if not found.hooks and of_the_mode and all(part.runs for part in of_the_mode):
            yield (
                f"{title}'s {found.mode} mode is all hooks, so with --no-hooks nothing is trimmed. "
                "--hooks adds them."
            )
        elif not found.hooks and of_the_mode and CAP in found.records:
            yield (
                f"With --no-hooks, nothing points {title} to a failure that its output cap cuts. "
                "--hooks adds the rescue hook."
            )


def harms(plan: Plan) -> list[str]:
    """Parts in place that break the agent, and that the plan would remove."""
    return [
        f"{step.slot.path}: {step.slot.part.harm}. "
        f"{command_line('repair', 'all', plan.scope)} replaces it."
        for step in plan.steps
        if step.slot.part.harm and step.action is Action.REMOVE
        if not step.slot.part.levers  # the adapter names those, with or without a record
    ]


def elsewhere(plan: Plan, agents: Collection[str]) -> list[Site]:
    """These agents' other installations, less those whose folder is gone or has moved."""
    tuned = [site for site, found in plan.after.installations.items() if found.levers]
    known = dict.fromkeys((*plan.after.active_sites(), *tuned))
    others = (site for site in known if site not in plan.sites.values())
    return [site for site in others if site.agent in agents and os.path.isdir(site.root)]


def _left_by_uninstall(call: Invocation, plan: Plan, host: Host) -> Iterator[str]:
    others = elsewhere(plan, call.agents) if plan.scope == "user" else []
    for agent, _, root in (site for site in others if site.scope == "user"):
        yield (
            f"{recipe(agent).title} still has tokenmax in {root}. To uninstall there, run this "
            f"again with {recipe(agent).root.variable} as it was at that install."
        )
    if roots := sorted({site.root for site in others if site.scope == "project"}):
        more = f" and {len(roots) - 1} more" if len(roots) > 1 else ""
        way = f"{command_line('uninstall', call.target, 'project')} removes it in each."
        yield Note(f"Projects keep their own set-up: {roots[0]}{more}. {way}")
    if os.path.exists(path := config.file_of(plan.scope, host.cwd, host.home)):
        install = command_line("install", "all", plan.scope)
        yield Note(f"{path} stays, as it is yours. Delete it, or {install} follows it again.")


def _pinned_tools(plan: Plan) -> Collection[str] | None:
    """The only tools that the user cares for. None: all of them."""
    pins = [plan.pins[site] for site in plan.sites.values()]
    hooked = {step.slot.part.needs for step in plan.steps if step.content and step.slot.part.needs}
    return None if None in pins else hooked.union(*(pin or () for pin in pins))


def _notices(plan: Plan) -> list[str]:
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
