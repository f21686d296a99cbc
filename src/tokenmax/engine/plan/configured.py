"""Plans by the config file: it outranks what is remembered, and a flag that differs updates it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from tokenmax.config import reading
from tokenmax.config.checking import check
from tokenmax.config.choices import Choices, Config
from tokenmax.edits.base import Unsafe
from tokenmax.edits.json_entry import canonical
from tokenmax.engine.plan import scopes, sites
from tokenmax.engine.plan.advice import command_line
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.request import Request
from tokenmax.engine.state.manifest import NOTHING, Site
from tokenmax.engine.state.slots import Slot
from tokenmax.engine.state.stored import digest
from tokenmax.errors import UserError
from tokenmax.recipes import AGENTS
from tokenmax.recipes.notes import Note
from tokenmax.recipes.probes import Probe
from tokenmax.recipes.recipe import SETTINGS
from tokenmax.recipes.roots import is_present
from tokenmax.recipes.visibility import View
from tokenmax.system import disk, git


class Configured:
    """`old` is the file as it stands, and `config` what it will say."""

    def __init__(
        self, draft: Draft, request: Request, probes: Mapping[str, Probe], path: Path
    ) -> None:
        self.draft, self.request, self.probes = draft, request, probes
        self.data = draft.inputs[disk.resolve(path)] = reading.read(path)
        self.old = None if self.data is None else check(path, self.data, request.scope)
        self.governs = bool(self.old or request.save)
        self.config = self.old or (self._remembered(path) if request.save else Config(path))
        if self.governs and request.verb != "uninstall":
            self.config = self._with_flags(self.config)

    @property
    def pinned_tools(self) -> tuple[str, ...] | Literal["auto"]:
        tools = self._tools(self.config)
        return "auto" if tools is None else tools

    def concerns(self, site: Site) -> bool:
        """Whether the file asks for something at this site. A project's files are the team's."""
        is_named = site.agent in self.config.agents or site.agent in self.config.levers
        return is_named and (site.scope == "project" or is_present(site.agent, self.draft.host))

    def request_for(self, site: Site) -> Request:
        """The command line that would ask for what the file does."""
        config, request = self.config, self.request._replace(from_file=True)
        if request.verb in ("uninstall", "tune"):
            return request
        named = config.levers.get(site.agent, {})
        recorded = self.draft.installations.get(site, NOTHING).levers
        choices, tools = config.agents.get(site.agent, Choices()), self._tools(config)
        return request._replace(
            mode=choices.mode,
            hooks=choices.hooks,
            rtk_hook=_wants_rtk_hook(choices, tools) if choices.hooks else request.rtk_hook,
            tools=self.pinned_tools,
            levers={site.agent: {**dict.fromkeys(recorded), **named}},
            insists=True,
            rename_command=config.rename_command,
        )

    def record_found(self, site: Site) -> None:
        """Values that are already as the file asks. We did not write them, so we only borrow them.

        A lever that is whole may be another machine's work, and goes if the user asks for that.
        """
        draft, old, agent = self.draft, self.old, site.agent
        earlier = draft.installations.get(site, NOTHING)
        named = old.levers.get(agent, {}) if old else {}
        asked, mode = self.request.levers.get(agent, {}), self._mode_before(agent)
        levers = {**self.config.levers.get(agent, {}), **asked}
        before = _contents(draft, site, named, mode)
        after = _contents(draft, site, {n: it for n, it in levers.items() if it is not None}, None)
        # What we passed over when we set the same thing here is the user's.
        passed = set(_contents(draft, site, earlier.levers, earlier.active and earlier.mode))
        # So is what is there before the guidance that the file asks for.
        is_first = mode and self.request.verb != "tune" and not sites.is_installed(draft, site)
        slots = draft.slots(site)
        partial = {slots[n].part.lever for n in before if not _holds(draft, slots[n], before[n])}
        for slot_id, content in dict.fromkeys((*before.items(), *after.items())):
            slot, name = slots[slot_id], slots[slot_id].part.lever
            is_new = before.get(slot_id) != content
            is_advice = name in asked and not self.request.insists
            if not _holds(draft, slot, content) or (is_new and is_advice):
                continue
            found = draft.installations.setdefault(site, NOTHING._replace(inode=sites.inode(site)))
            new = [it for it in slot.part.levers if it in named and it not in found.levers]
            draft.installations[site] = found._replace(
                levers={**found.levers, **{it: named[it] for it in new}},
                tuned_at={**found.tuned_at, **dict.fromkeys(new, self.request.time)},
            )
            if not (record := draft.record(slot)) and slot.part.kind not in SETTINGS:
                draft.adopt(slot, content)  # nobody else writes our text
            elif slot.part.kind in SETTINGS and not (record and record.hash == digest(content)):
                is_own = is_new or name in partial or (not record and slot_id in passed)
                draft.borrow(slot, content, inherited=not (is_own or is_first))
        staying = self.config.agents[agent].mode if agent in self.config.agents else None
        for slot_id in before.keys() - after.keys() - _contents(draft, site, {}, staying).keys():
            record, slot = draft.record(slots[slot_id]), slots[slot_id]
            if record and record.inherited and _holds(draft, slot, before[slot_id]):
                draft.forget_replaced(slot)
                draft.adopt(slot, before[slot_id])

    def write(self, planned: Mapping[str, Site]) -> None:
        levers = {agent: dict(named) for agent, named in self.config.levers.items()}
        for agent, site in planned.items():
            now = self.draft.installations.get(site, NOTHING).levers
            for name, value in self.request.levers.get(agent, {}).items():
                if name in now:
                    levers.setdefault(agent, {})[name] = now[name]
                elif value is None:
                    levers.get(agent, {}).pop(name, None)
        config = self.config._replace(levers={a: levers[a] for a in AGENTS if levers.get(a)})
        if config == self.old or not (self.old or config.agents or config.levers):
            return
        from tokenmax.config.writing import written

        target, scope, here = disk.resolve(config.path), self.request.scope, self.draft.host.cwd
        # Outside a repository, nothing tells whether the user made the link.
        if scope == "project" and not (target.is_relative_to(here) or git.top(here)):
            message = f"{config.path} is a link out of the project, to {target}."
            raise UserError(message, "Make it a file of the project.", code="preflight_failed")
        self.draft.write_file(config.path, written(self.data, config, scope), scope)

    def _remembered(self, path: Path) -> Config:
        """What is in force here, for a first --save."""
        draft = self.draft
        located = [sites.locate(draft, agent, self.request.scope) for agent in AGENTS]
        installed = [site for site in located if sites.is_installed(draft, site)]
        pins = [draft.installations.get(site, NOTHING).tools for site in installed]
        config = Config(
            path,
            tools=next((pin for pin in pins if pin is not None), None),
            levers={site.agent: found for site in located if (found := _held(draft, site))},
            rename_command=any(scopes.is_renamed(draft, site) for site in installed),
        )
        return config._replace(agents={site.agent: self._choices_of(site) for site in installed})

    def _choices_of(self, site: Site) -> Choices:
        found = self.draft.installations.get(site, NOTHING)
        if not found.active:
            return Choices(sites.mode_shown(self.draft, site) or found.mode)
        return Choices(found.mode, found.hooks, None if found.rtk_hook else False)

    def _with_flags(self, config: Config) -> Config:
        request, before = self.request, self._tools(config)
        agents = dict(config.agents)
        for site in self._joining(config):
            agents[site.agent] = config.common if self.old else self._choices_of(site)
        config = config._replace(tools=self._new_tools(config) if agents else config.tools)
        for agent, choices in agents.items():
            site = sites.locate(self.draft, agent, request.scope)
            rtk = _wants_rtk_hook(choices, before if self.old else None)
            if agent in request.agents:
                hooks = choices.hooks if request.hooks is None else request.hooks
                found = self.draft.installations.get(site, NOTHING)
                if hooks and not choices.hooks and not found.rtk_hook:
                    rtk = False
                choices = choices._replace(mode=request.mode or choices.mode, hooks=hooks)
                if request.rtk_hook is not None:
                    choices, rtk = choices._replace(rtk=request.rtk_hook), request.rtk_hook
            if rtk is None and config.tools is not None:
                rtk = self._has_rtk_hook(site)
            # The hook does not come or go because the list of tools changes.
            if rtk is not None and rtk != _wants_rtk_hook(choices, self._tools(config)):
                choices = choices._replace(rtk=rtk)
            agents[agent] = choices if choices.hooks else choices._replace(rtk=None)
            if request.save and request.verb == "install" and scopes.collides(self.draft, site):
                config = config._replace(rename_command=True)
            if request.scope == "project" and self._mode_before(agent) != choices.mode:
                config = _with_own_caps(config, self.draft, site, choices.mode)
        return config._replace(agents={agent: agents[agent] for agent in AGENTS if agent in agents})

    def _joining(self, config: Config) -> list[Site]:
        """`all` means the file's agents, unless it has none or the user saves."""
        request = self.request
        means_all = request.save or (request.target_given and not config.agents)
        if request.verb != "install" or (request.target == "all" and not means_all):
            return []
        if self.old and config.agents and not request.target_given:
            return []
        new = (agent for agent in request.agents if agent not in config.agents)
        here = (agent for agent in new if is_present(agent, self.draft.host))
        return [sites.locate(self.draft, agent, request.scope) for agent in here]

    def _new_tools(self, config: Config) -> tuple[str, ...] | None:
        request, asked = self.request, self.request.tools
        if asked == "auto" and request.scope == "user":
            return None
        if asked is None and not request.save:
            return config.tools
        pinned = self._tools(config) if asked is None else asked
        present = tuple(name for name, probe in self.probes.items() if probe.present)
        return pinned if isinstance(pinned, tuple) else present

    def _tools(self, config: Config) -> tuple[str, ...] | None:
        """A project that pins none keeps the list in its guidance."""
        if config.tools is not None or self.request.scope == "user":
            return config.tools
        return sites.project_tools(self.draft, sites.locate(self.draft, AGENTS[0], "project"))

    def _has_rtk_hook(self, site: Site) -> bool:
        hooks = (slot for slot in self.draft.slots(site).values() if slot.part.outlasts_tool)
        is_shared = site.scope == "project" and any(sites.is_in_place(self.draft, s) for s in hooks)
        return is_shared or self.probes["rtk"].hook_answers

    def _mode_before(self, agent: str) -> str | None:
        return self.old.agents[agent].mode if self.old and agent in self.old.agents else None


def left_behind(draft: Draft, site: Site, levers: Mapping[str, Any], file: Config | None) -> None:
    """Names the values that equal those of these levers, and stay as we did not write them."""
    now, asked = draft.installations.get(site, NOTHING), file and file.agents.get(site.agent)
    contents = _contents(draft, site, levers, not now.active and (asked or now).mode)
    groups: dict[str, list[Slot]] = {}
    for slot in map(draft.slots(site).__getitem__, contents):
        groups.setdefault(slot.part.lever, []).append(slot)
    for name, slots in groups.items():
        found = (it for it in slots if _holds(draft, it, contents[it.part.id]))
        if not (left := [it for it in found if not (draft.record(it) or draft.other_owners(it))]):
            continue
        way = "Delete what you do not want there."
        if left == slots and file and name in file.levers.get(site.agent, {}):
            way = f"{command_line('tune', f'{site.agent} --unset {name}', site.scope)} removes it."
        keys = (
            ".".join(it.part.key) + f" {contents[it.part.id]}" * (it.part.kind == "json_item")
            for it in left
        )
        draft.warnings.append(
            Note(
                f"{name} stays in {left[0].path} where there is no record that tokenmax wrote it: "
                f"{', '.join(keys)}. {way}"
            )
        )


def _wants_rtk_hook(choices: Choices, tools: tuple[str, ...] | None) -> bool | None:
    """None: the file leaves that to the machine."""
    return choices.rtk if choices.rtk is not None or tools is None else "rtk" in tools


def _contents(
    draft: Draft, site: Site, levers: Mapping[str, Any], mode: str | bool | None
) -> dict[str, str]:
    """What these levers and this mode set, by part id."""
    parts = [slot.part for slot in draft.slots(site).values()]
    contents = {p.id: canonical(p.value) for p in parts if p.kind in SETTINGS and mode in p.modes}
    if levers:
        from tokenmax.engine.plan import tuning

        contents |= tuning.contents(draft, site, levers)
    draft.slots(site, *contents)
    return contents


def _holds(draft: Draft, slot: Slot, content: str) -> bool:
    with suppress(Unsafe):  # the planner reports it
        return content in draft.contents(slot)
    return False


def _held(draft: Draft, site: Site) -> dict[str, Any]:
    """The site's levers, less what the user has changed since."""
    if not (found := draft.installations.get(site, NOTHING)).levers:
        return {}
    from tokenmax.engine.plan.lever_values import completed
    from tokenmax.engine.plan.levers import standings
    from tokenmax.recipes.levers import levers_of

    now, held = standings(site, found, View(draft.host, site.scope)), {}
    for name, value in found.levers.items():
        if name in now and now[name].state in ("set", "overridden"):
            lever = levers_of(site.agent)[name]
            left = lever.without(value, _taken_over(draft, site, name, value))
            held[name] = completed(lever, left, left, site, draft.host)
    return held


def _taken_over(draft: Draft, site: Site, name: str, value: Any) -> list[str]:
    """The ids of this lever's parts that we wrote and the user has changed or deleted."""
    ours, slots = _contents(draft, site, {name: value}, None), draft.slots(site)
    return [it for it in ours if draft.record(slots[it]) and not _holds(draft, slots[it], ours[it])]


def _with_own_caps(config: Config, draft: Draft, site: Site, mode: str) -> Config:
    """A project's file must name a cap of the team's own, or it would count as drift."""
    levers = dict(config.levers.get(site.agent, {}))
    for slot_id, content in _contents(draft, site, {}, mode).items():
        slot = draft.slots(site)[slot_id]
        with suppress(Unsafe, UserError):
            if draft.contents(slot) not in ([], [content]) and slot.part.lever not in levers:
                from tokenmax.engine.plan.levers import standings_here
                from tokenmax.recipes.levers import levers_of

                own = standings_here(draft, site.agent, site.scope)[slot.part.lever].value
                levers[slot.part.lever] = levers_of(site.agent)[slot.part.lever].checked(own)
    return config._replace(levers={**config.levers, site.agent: levers}) if levers else config
