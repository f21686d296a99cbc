"""Compares what is wanted, what is recorded and what is on disk, and plans the difference."""

from collections.abc import Mapping

from tokenmax.config.choices import Config
from tokenmax.edits.base import Unsafe
from tokenmax.engine.plan import found_values, scopes, sites
from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.fates import Stance
from tokenmax.engine.plan.invocation import CliCall
from tokenmax.engine.plan.parts import PartPlanner
from tokenmax.engine.plan.saving import ConfigFile
from tokenmax.engine.plan.tuning import plan_levers
from tokenmax.engine.plan.wanted import Wanted, resolve, resolve_shared, stance_of
from tokenmax.engine.state.slots import Slot
from tokenmax.recipes.content import Context, render
from tokenmax.recipes.hook_lines import form_for
from tokenmax.recipes.probes import Probe
from tokenmax.recipes.recipe import GUIDANCE, SETTINGS


def reconcile(draft: Draft, call: CliCall, probes: Mapping[str, Probe]) -> Plan:
    file = ConfigFile.read(draft, call, probes)
    config, verb = file.with_flags(), call.verb
    located = [sites.locate(draft, agent, call.scope) for agent in call.agents]
    planned = [wanted for site in located if (wanted := resolve(draft, call, config, site))]
    for wanted in planned:
        found_values.borrow_unwritten(draft, wanted.site, by_file=bool(config))
        if config and not verb.removes:
            found_values.borrow(draft, wanted, file.old or Config(file.path), config)
        _plan_site(draft, wanted, probes)
    for site in located:
        draft.warnings += found_values.left_behind(draft, site, config if verb.removes else None)
    if config:
        file.write(config, planned)

    is_personal = call.scope == "project" and any(it.slot.part.personal for it in draft.steps)
    if is_personal or not verb.levers_only:
        meant = [wanted.site for wanted in planned if wanted.active is not None]
        scopes.plan_remedies(draft, call.scope, stance_of(call), meant, verb.adds)
    chosen = {wanted.site.agent: wanted.site for wanted in planned if wanted.is_reported}
    if shared := resolve_shared(draft, call, config, chosen.values()):
        _plan_site(draft, shared, probes)
    plan = draft.finish(call.name, call.scope, chosen, probes)
    return plan._replace(config=config and config.path, leaving=call.agents if verb.removes else ())


def _plan_site(draft: Draft, wanted: Wanted, probes: Mapping[str, Probe]) -> None:
    if wanted.active is not None:
        _plan_set_up(draft, wanted, probes)
    if wanted.levers or draft.installation(wanted.site).levers:
        plan_levers(draft, wanted)


def _plan_set_up(draft: Draft, wanted: Wanted, probes: Mapping[str, Probe]) -> None:
    """The guidance, command, hooks and caps, which `install` brings."""
    site = wanted.site
    pinned = draft.pins[site] = _remember_choices(draft, wanted)
    present = tuple(name for name, probe in probes.items() if probe.present)
    context = Context(present if pinned is None else pinned, site.scope, form_for(draft.host))
    planner = PartPlanner(draft, wanted, context)
    levers = {*draft.installation(site).levers, *wanted.levers}
    # A team's cap is no one person's to change.
    stance = Stance.FORCE if wanted.from_file and site.scope == "project" else Stance.YIELD
    for slot in draft.slots(site).values():
        part = slot.part
        is_levers = levers.intersection(part.levers) or (part.kind in SETTINGS and not part.modes)
        if is_levers or scopes.is_remedy(part):
            continue
        content = render(part, context) if _is_due(draft, wanted, slot, probes) else None
        try:
            planner.plan(slot, content, stance)
        except Unsafe as refusal:
            if part.runs and content:
                refusal.hint += " With --no-hooks, install leaves this file alone."
            if content or draft.record(slot):
                draft.refuse(slot, refusal)
            elif not wanted.active and part.kind == "block" and part.modes:
                draft.warnings.append(f"{slot.path} was left alone: {refusal.cause}.")


def _remember_choices(draft: Draft, wanted: Wanted) -> tuple[str, ...] | None:
    """Returns the tools that the guidance is to name. None: those that are here."""
    site, tools = wanted.site, wanted.tools
    found = sites.remembered(draft, site)
    found = found._replace(active=bool(wanted.active), mode=wanted.mode or found.mode)
    if wanted.hooks is not None:
        found = found._replace(hooks=wanted.hooks)
    # `hooks = false` leaves no place in the file for the rtk hook, so that choice stays here.
    if wanted.rtk_hook is not None or (wanted.from_file and wanted.hooks):
        found = found._replace(rtk_hook=wanted.rtk_hook is not False)
    draft.installations[site] = found
    if site.scope == "project":
        return sites.project_tools(draft, site.agent) if tools is None else _pinned(tools)
    # Those that share its guidance through a link need the same tools.
    guidance = draft.slots(site).get(GUIDANCE)
    others = draft.other_owners(guidance) if guidance else []
    readers = sorted([site, *(other.site for other in others if other.site.scope == "user")])
    for reader in readers if tools is not None else ():
        draft.installations[reader] = draft.installations[reader]._replace(tools=_pinned(tools))
    pins = (draft.installations[reader].tools for reader in readers)
    return next((pin for pin in pins if pin is not None), None)


def _pinned(tools: object) -> tuple[str, ...] | None:
    return tools if isinstance(tools, tuple) else None


def _is_due(draft: Draft, wanted: Wanted, slot: Slot, probes: Mapping[str, Probe]) -> bool:
    part, choices = slot.part, draft.installation(slot.site)
    return (
        choices.active
        and choices.mode in part.modes
        and not sites.is_unused_name(slot, wanted.renamed)
        and (choices.hooks or not part.runs)
        and (choices.rtk_hook or part.needs != "rtk")
        and (
            not part.needs
            or probes[part.needs].hook_answers
            or bool(wanted.from_file and wanted.rtk_hook)
            or sites.keeps_hook(draft, slot)
        )
        and not (part.posix_only and draft.host.is_windows)
        and not sites.is_misplaced(draft, slot)
    )
