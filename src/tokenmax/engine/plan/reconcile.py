"""Compares what is wanted, what is recorded and what is on disk, and plans the difference.

install, repair, uninstall and tune differ only in what they want and in what they do about edits.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tokenmax import config
from tokenmax.edits.base import Unsafe
from tokenmax.engine.plan import scopes, sites
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.parts import PartPlanner
from tokenmax.engine.plan.request import Request
from tokenmax.engine.state.changes import Plan
from tokenmax.engine.state.manifest import NOTHING, Installation, Site
from tokenmax.engine.state.slots import Slot
from tokenmax.errors import UserError
from tokenmax.recipes import SHARED
from tokenmax.recipes.content import Context, render
from tokenmax.recipes.hook_lines import form_for
from tokenmax.recipes.probes import Probe
from tokenmax.recipes.recipe import GUIDANCE, SETTINGS
from tokenmax.recipes.roots import is_present

if TYPE_CHECKING:
    from tokenmax.engine.plan.configured import Configured


def reconcile(draft: Draft, request: Request, probes: Mapping[str, Probe]) -> Plan:
    file = _config_file(draft, request, probes)
    located = [sites.locate(draft, agent, request.scope) for agent in request.agents]
    planner = _Planner(draft, request, probes)
    chosen = {
        site.agent: site
        for site in located
        if planner.concerns(site) or (file and request.verb != "uninstall" and file.concerns(site))
    }
    if file:
        _plan_by_file(planner, file, located, chosen)
    else:
        for site in chosen.values():
            if planner.deals_with_parts(site):
                planner.plan_site(site, wanted=request.verb != "uninstall")
            planner.plan_levers(site)
    for site in located:
        levers = dict(draft.before.installations.get(site, NOTHING).levers)
        if request.verb == "uninstall":
            levers |= file.config.levers.get(site.agent, {}) if file else {}
        kept = draft.installations.get(site, NOTHING).levers
        gone = {name: value for name, value in levers.items() if name not in kept}
        if gone or (request.verb == "uninstall" and site.agent in chosen):
            from tokenmax.engine.plan.configured import left_behind

            left_behind(
                draft, site, gone, file.old if file and request.verb == "uninstall" else None
            )
    if request.verb != "tune":
        scopes.plan_remedies(draft, request)
        if file and request.scope == "user":
            planner = planner._replace(request=request._replace(tools=file.pinned_tools))
        active = (draft.installations.get(site, NOTHING).active for site in chosen.values())
        planner.plan_shared(any_agent=any(active))
    plan = draft.finish(f"{request.verb} {request.target}", request.scope, chosen, probes)
    return plan._replace(config=file.config.path) if file else plan


def _config_file(
    draft: Draft, request: Request, probes: Mapping[str, Probe]
) -> "Configured | None":
    path = config.file_of(request.scope, draft.host.cwd, draft.host.home)
    if not (request.save or os.path.exists(path)):
        return None
    from tokenmax.engine.plan.configured import Configured

    try:
        file = Configured(draft, request, probes, path)
    except UserError:
        if request.verb == "uninstall":  # a typo must not hold anybody captive
            return None
        raise
    return file if file.governs else None


def _plan_by_file(
    planner: "_Planner", file: "Configured", located: Sequence[Site], chosen: dict[str, Site]
) -> None:
    """Takes out of `chosen` the agents that the file does not name."""
    draft, verb, named = planner.draft, planner.request.verb, file.config.agents
    unnamed = [site.agent for site in located if site.agent not in named]
    if verb == "tune" and named and not (planner.request.target_given or planner.request.save):
        for agent in set(unnamed).difference(file.config.levers):
            chosen.pop(agent, None)
    for site in located:
        was_installed = sites.is_installed(draft, site)
        if verb != "uninstall" and site.agent in chosen:
            file.record_found(site)
        if verb == "uninstall" and site in draft.installations:
            chosen[site.agent] = site
        if site.agent not in chosen:
            continue
        request = file.request_for(site)
        own = planner._replace(request=request)
        if verb == "uninstall":
            own.plan_site(site, wanted=False)
        elif verb == "tune":
            pass
        elif site.agent in named and (was_installed or file.concerns(site)):
            own.plan_site(site, wanted=True)
        else:
            if was_installed:
                removal = request._replace(verb="uninstall", agents=unnamed, tools=None)
                own._replace(request=removal).plan_site(site, wanted=False)
            if site.agent not in file.config.levers or not file.concerns(site):
                del chosen[site.agent]
                if site not in draft.installations:
                    continue
        own.plan_levers(site)
    if verb != "uninstall":
        file.write(chosen)


class _Planner(NamedTuple):
    draft: Draft
    request: Request
    probes: Mapping[str, Probe]

    def concerns(self, site: Site) -> bool:
        draft, request = self.draft, self.request
        if request.verb == "uninstall":
            return site in draft.installations or sites.is_installed(draft, site)
        # A project's files are the team's, whichever agents this machine has.
        for_team = request.verb == "repair" and site.scope == "project"
        if not (request.include_missing_agents or for_team or is_present(site.agent, draft.host)):
            return False
        is_tuned = bool(draft.installations.get(site, NOTHING).levers)
        return request.verb != "repair" or is_tuned or sites.is_installed(draft, site)

    def deals_with_parts(self, site: Site) -> bool:
        """Whether the command concerns more than the site's levers."""
        verb = self.request.verb
        return verb != "tune" and (verb != "repair" or sites.is_installed(self.draft, site))

    def plan_levers(self, site: Site) -> None:
        if (
            self.request.levers.get(site.agent)
            or self.draft.installations.get(site, NOTHING).levers
        ):
            from tokenmax.engine.plan.tuning import plan_levers

            plan_levers(self.draft, self.request, site)

    def plan_shared(self, *, any_agent: bool) -> None:
        site = sites.locate(self.draft, SHARED, "user")
        installed = self.draft.installations.items()
        in_use = any(found.active for other, found in installed if other.agent != SHARED)
        if self.request.verb != "uninstall":
            if any_agent:
                self.plan_site(site, wanted=True)
        elif not in_use and site in self.draft.installations:
            self.plan_site(site, wanted=False)

    def plan_site(self, site: Site, *, wanted: bool) -> None:
        installation = self._choices(site)._replace(active=wanted)
        self.draft.installations[site] = installation
        if self.request.tools is not None:
            for reader in self._readers(site):
                found = self.draft.installations[reader]
                self.draft.installations[reader] = found._replace(tools=installation.tools)
        pinned = self.draft.pins[site] = self._pin(site)
        present = tuple(name for name, probe in self.probes.items() if probe.present)
        tools = present if pinned is None else pinned
        context = Context(tools, site.scope, form_for(self.draft.host))
        levers = {*installation.levers, *self.request.levers.get(site.agent, ())}
        unused = scopes.unused_names(self.draft, self.request, site)
        # A team's cap is no one person's to change.
        is_teams = self.request.from_file and site.scope == "project"
        for slot in self.draft.slots(site).values():
            part = slot.part
            if scopes.is_remedy(part):
                continue
            if levers.intersection(part.levers) or (part.kind in SETTINGS and not part.modes):
                continue  # `plan_levers` decides
            is_due = wanted and part.id not in unused and self._wants(slot, installation)
            content = render(part, context) if is_due else None
            try:
                planner = PartPlanner(self.draft, self.request, unused)
                planner.plan(slot, content, context, is_teams and part.kind in SETTINGS)
            except Unsafe as refusal:
                if content is not None or self.draft.record(slot):
                    self.draft.refuse(slot, _with_way_around(refusal, slot, content))
                elif not wanted and part.kind == "block" and part.modes:
                    self.draft.warnings.append(f"{slot.path} was left alone: {refusal.cause}.")

    def _choices(self, site: Site) -> Installation:
        request = self.request
        found = self.draft.installations.get(site, NOTHING)
        if not found.active:
            fresh = Installation(found.records, inode=sites.inode(site))
            found = fresh._replace(levers=found.levers, tuned_at=found.tuned_at)
            found = found._replace(mode=sites.mode_shown(self.draft, site) or found.mode)
        if request.mode and site.agent != SHARED:
            found = found._replace(mode=request.mode)
        if request.hooks is not None and site.agent != SHARED:
            found = found._replace(hooks=request.hooks)
        # `hooks = false` leaves no place in the file for the rtk hook, so that choice stays here.
        by_file = request.from_file and request.hooks is not False
        if (request.rtk_hook is not None or by_file) and site.agent != SHARED:
            found = found._replace(rtk_hook=request.rtk_hook is not False)
        if request.tools is not None and request.scope == "user":
            found = found._replace(tools=None if request.tools == "auto" else request.tools)
        return found

    def _readers(self, site: Site) -> list[Site]:
        """The site, and those that share its guidance through a link and so need the same tools."""
        guidance = self.draft.slots(site).get(GUIDANCE)
        others = self.draft.other_owners(guidance) if guidance else []
        return sorted([site, *(other.site for other in others if other.site.scope == site.scope)])

    def _pin(self, site: Site) -> tuple[str, ...] | None:
        asked = self.request.tools
        if site.scope == "project" and asked != "auto":
            return sites.project_tools(self.draft, site) if asked is None else asked
        pins = (self.draft.installations[reader].tools for reader in self._readers(site))
        return next((pin for pin in pins if pin is not None), None)

    def _wants(self, slot: Slot, installation: Installation) -> bool:
        part = slot.part
        return (
            installation.mode in part.modes
            and (installation.hooks or not part.runs)
            and (installation.rtk_hook or part.needs != "rtk")
            and (not part.needs or self.probes[part.needs].hook_answers or self._stays(slot))
            and not (part.posix_only and self.draft.host.is_windows)
            and not sites.is_misplaced(self.draft, slot)
        )

    def _stays(self, slot: Slot) -> bool:
        """Whether a hook is written although its tool is not here."""
        if self.request.from_file and self.request.rtk_hook:
            return True
        is_shared = slot.site.scope == "project" and slot.part.outlasts_tool
        return is_shared and sites.is_in_place(self.draft, slot)


def _with_way_around(refusal: Unsafe, slot: Slot, wanted: str | None) -> Unsafe:
    if not slot.part.runs or wanted is None:
        return refusal
    hint = f"{refusal.hint} With --no-hooks, install leaves this file alone."
    return Unsafe(refusal.cause, hint, refusal.line)
