"""What the config file is to say: it outranks the records, and a flag that differs updates it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tokenmax.config import file_of, reading
from tokenmax.config.choices import Choices, Config
from tokenmax.edits.base import Unsafe
from tokenmax.engine.plan import found_values, sites
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.invocation import CliCall
from tokenmax.engine.plan.lever_values import completed
from tokenmax.engine.plan.levers import lever_states_here
from tokenmax.engine.plan.wanted import Wanted, tools_of
from tokenmax.engine.state.manifest import Site
from tokenmax.errors import UserError
from tokenmax.recipes import AGENTS
from tokenmax.recipes.levers import levers_of
from tokenmax.recipes.probes import Probe
from tokenmax.recipes.roots import is_present
from tokenmax.system import disk, git


class ConfigFile(NamedTuple):
    draft: Draft
    call: CliCall
    probes: Mapping[str, Probe]
    path: Path
    data: bytes | None
    old: Config | None  # None: it has no say in an install

    @classmethod
    def read(cls, draft: Draft, call: CliCall, probes: Mapping[str, Probe]) -> "ConfigFile":
        path, data, old = file_of(call.scope, draft.host.cwd, draft.host.home), None, None
        try:
            data = draft.inputs[disk.resolve(path)] = reading.read(path)
            if data is not None:
                from tokenmax.config.checking import check  # msgspec is slow to import

                old = check(path, data, call.scope)
        except UserError:
            if not call.verb.removes:  # a typo must not hold anybody captive
                raise
        return cls(draft, call, probes, path, data, old and _less_unused(draft, call, old))

    def with_flags(self) -> Config | None:
        draft, call, old = self.draft, self.call, self.old
        if call.verb.removes or not (old or call.save):
            return old
        config = old or self._remembered()
        agents, before = dict(config.agents), old and tools_of(draft, old, call.scope)
        for agent in self._joining(config):
            agents[agent] = config.common if old else self._choices_of(agent)
        config = config._replace(tools=self._new_tools(config) if agents else config.tools)
        for agent, choices in agents.items():
            site, rtk = sites.locate(draft, agent, call.scope), choices.wants_rtk(before)
            if agent in call.agents:
                hooks = choices.hooks if call.hooks is None else call.hooks
                if hooks and not choices.hooks and not draft.installation(site).rtk_hook:
                    rtk = False
                choices = choices._replace(mode=call.mode or choices.mode, hooks=hooks)
                if call.rtk_hook is not None:
                    choices, rtk = choices._replace(rtk=call.rtk_hook), call.rtk_hook
            if rtk is None and config.tools is not None:
                shared = (sites.keeps_hook(draft, slot) for slot in draft.slots(site).values())
                rtk = any(shared) or self.probes["rtk"].hook_answers
            # The hook does not come or go because the list of tools changes.
            if rtk is not None and rtk != choices.wants_rtk(tools_of(draft, config, call.scope)):
                choices = choices._replace(rtk=rtk)
            agents[agent] = choices if choices.hooks else choices._replace(rtk=None)
            if call.save and call.verb.adds and sites.collides(draft, site):
                config = config._replace(rename_command=True)
            if call.scope == "project" and (old and old.mode_of(agent)) != choices.mode:
                levers = {**_own_caps(draft, site, choices.mode), **config.levers.get(agent, {})}
                config = config.with_levers(agent, levers)
        return config._replace(agents={agent: agents[agent] for agent in AGENTS if agent in agents})

    def write(self, config: Config, planned: Iterable[Wanted]) -> None:
        """With the values that the levers from the command line have got."""
        for wanted in planned:
            agent, now = wanted.site.agent, self.draft.installation(wanted.site).levers
            levers = dict(config.levers.get(agent, {}))
            for name in wanted.asked:
                if name in now:
                    levers[name] = now[name]
                elif wanted.levers[name] is None:
                    levers.pop(name, None)
            config = config.with_levers(agent, levers)
        if config == self.old or not (self.old or config.agents or config.levers):
            return
        target, scope, here = disk.resolve(self.path), self.call.scope, self.draft.host.cwd
        # Outside a repository, nothing tells whether the user made the link.
        if scope == "project" and not (target.is_relative_to(here) or git.top(here)):
            message = f"{self.path} is a link out of the project, to {target}."
            raise UserError(message, "Make it a file of the project.", code="preflight_failed")
        from tokenmax.config.writing import written  # it imports msgspec too

        self.draft.write_file(self.path, written(self.data, config, scope), scope)

    def _remembered(self) -> Config:
        """What is in force here, for a first --save."""
        draft = self.draft
        located = [sites.locate(draft, agent, self.call.scope) for agent in AGENTS]
        installed = [site for site in located if sites.is_installed(draft, site)]
        pins = (draft.installation(site).tools for site in installed)
        return Config(
            self.path,
            agents={site.agent: self._choices_of(site.agent) for site in installed},
            tools=next((pin for pin in pins if pin is not None), None),
            levers={site.agent: found for site in located if (found := _held(draft, site))},
            rename_command=any(sites.is_renamed(draft, site) for site in installed),
        )

    def _choices_of(self, agent: str) -> Choices:
        found = sites.remembered(self.draft, sites.locate(self.draft, agent, self.call.scope))
        return Choices(found.mode, found.hooks, None if found.rtk_hook else False)

    def _joining(self, config: Config) -> list[str]:
        """`all` means the file's agents, unless it has none or the user saves."""
        call = self.call
        is_meant = call.save and not (self.old and config.agents)
        if call.target_given:
            is_meant = call.target != "all" or call.save or not config.agents
        new = set(call.agents) - config.agents.keys() if call.verb.adds and is_meant else ()
        return [agent for agent in new if is_present(agent, self.draft.host)]

    def _new_tools(self, config: Config) -> tuple[str, ...] | None:
        call, asked = self.call, self.call.tools
        if asked == "auto" and call.scope == "user":
            return None
        if asked is None and not call.save:
            return config.tools
        pinned = tools_of(self.draft, config, call.scope) if asked is None else asked
        present = tuple(name for name, probe in self.probes.items() if probe.present)
        return pinned if isinstance(pinned, tuple) else present


def _less_unused(draft: Draft, call: CliCall, config: Config) -> Config:
    """An optional agent counts where it is set up, or is here to be."""

    def is_used(agent: str) -> bool:
        is_coming = call.verb.adds and agent in call.agents
        return (is_coming and is_present(agent, draft.host)) or sites.is_installed(
            draft, sites.locate(draft, agent, call.scope)
        )

    return config.with_optional(list(filter(is_used, config.optional)))


def _held(draft: Draft, site: Site) -> dict[str, Any]:
    """The site's levers, less the parts that the user has changed or deleted since."""
    held = {}
    for name, value in draft.installation(site).levers.items():
        now = lever_states_here(draft, site.agent, site.scope).get(name)
        if now and now.state in ("set", "overridden"):
            lever, ours = levers_of(site.agent)[name], found_values.of(draft, site, {name: value})
            gone = [n for n, it in ours.items() if draft.record(it.slot) and not it.is_there]
            left = lever.without(value, gone)
            held[name] = completed(lever, left, left, site, draft.host)
    return held


def _own_caps(draft: Draft, site: Site, mode: str) -> dict[str, Any]:
    """A project's file must name a cap of the team's own, or it would count as drift."""
    caps = {}
    for slot, _, is_there in found_values.of(draft, site, {}, mode).values():
        with suppress(Unsafe, UserError):
            if draft.contents(slot) and not is_there:
                own = lever_states_here(draft, site.agent, site.scope)[slot.part.lever].value
                caps[slot.part.lever] = levers_of(site.agent)[slot.part.lever].checked(own)
    return caps
