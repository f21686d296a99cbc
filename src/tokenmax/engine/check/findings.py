"""What there is to warn of, beside a plan."""

import os
from collections.abc import Collection, Iterator, Mapping

from tokenmax import config
from tokenmax.engine.plan.changes import Action, Plan
from tokenmax.engine.plan.invocation import command_line
from tokenmax.engine.state.manifest import Site
from tokenmax.recipes.notes import Background, Note
from tokenmax.recipes.probes import NOT_FOUND, Probe
from tokenmax.recipes.recipe import CAP, recipe
from tokenmax.recipes.tools import known_tools
from tokenmax.system import disk, git
from tokenmax.system.host import Host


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
