"""The warnings that go with a plan: what is missing, and what the agent will not see."""

from collections.abc import Mapping

from tokenmax.agents.pending import pending_steps
from tokenmax.agents.probes import NOT_FOUND, Probe
from tokenmax.agents.visibility import View, adapter
from tokenmax.engine import disk
from tokenmax.engine.plan import Action, Plan
from tokenmax.host import Host


def tool_faults(probes: Mapping[str, Probe]) -> list[str]:
    warnings = [
        f"{probe.path} {probe.problem}, so {name} counts as missing."
        for name, probe in probes.items()
        if probe.problem not in (None, NOT_FOUND)
    ]
    if probes["rtk"].present and not probes["rtk"].hook_answers:
        warnings.append(
            "This rtk does not answer `rtk hook claude`, so it gets no hook. Upgrade it."
        )
    return warnings


def tool_warnings(probes: Mapping[str, Probe]) -> list[str]:
    """The preflight warnings, which --force silences."""
    warnings = tool_faults(probes)
    if missing := [name for name, probe in probes.items() if probe.problem == NOT_FOUND]:
        names = ", ".join(missing)
        found = f"No tool found ({names})" if len(missing) == len(probes) else f"Not found: {names}"
        warnings.append(f"{found}. `tokenmax doctor` says how to get each; none is required.")
    return warnings


def notices(plan: Plan) -> list[str]:
    """What to know about the parts that this plan adds."""
    added = [step.slot for step in plan.steps if step.action is Action.ADD]
    return [slot.part.notice for slot in added if slot.part.notice] + [
        f"{slot.path} is a link out of the project, to {slot.target}."
        for slot in added
        if slot.site.scope == "project" and not slot.target.is_relative_to(slot.site.root)
    ]


def harms(plan: Plan) -> list[str]:
    """Parts in place that break the agent, and that the plan would remove."""
    return [
        f"{step.slot.path}: {step.slot.part.harm}. `tokenmax repair all` replaces it."
        for step in plan.steps
        if step.slot.part.harm and step.action is Action.REMOVE
    ]


def hidden(plan: Plan, view: View) -> list[str]:
    reasons = [reason for agent in plan.sites for reason in adapter(agent).hidden_reasons(view)]
    if plan.sites and plan.scope == "project" and _in_home(view.host):
        reasons.append(
            "The project is your home folder, so its files count in every folder below it, and "
            "some are the same as those of --scope user."
        )
    return reasons + [step for steps in pending(plan, view).values() for step in steps.values()]


def pending(plan: Plan, view: View) -> dict[str, dict[str, str]]:
    return {
        agent: pending_steps(agent, plan.after.installations[site].records, view)
        for agent, site in plan.sites.items()
        if site in plan.after.installations
    }


def _in_home(host: Host) -> bool:
    return disk.resolve(host.home) == host.cwd
