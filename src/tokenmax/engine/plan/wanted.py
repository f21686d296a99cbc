"""Resolves the flags, the config file and the records to what each site is to be."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from tokenmax.config.choices import Choices, Config
from tokenmax.engine.plan import sites
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.fates import Stance
from tokenmax.engine.plan.invocation import CliCall, Tools
from tokenmax.engine.state.manifest import Site
from tokenmax.recipes import SHARED
from tokenmax.recipes.recipe import Part
from tokenmax.recipes.roots import is_present


class Wanted(NamedTuple):
    """A choice of None stays as recorded. Any other also removes parts that are not on record."""

    site: Site
    stance: Stance  # towards our own text, where the user has edited it
    active: bool | None = None  # guidance, command and hooks: there, gone, or left alone
    mode: str | None = None
    hooks: bool | None = None
    rtk_hook: bool | None = None
    tools: Tools = None
    renamed: bool = False  # a command with two names takes its second
    levers: Mapping[str, Any] = {}  # None takes one back; those not listed stay
    asked: Collection[str] = ()  # the levers from the command line; the others are the file's
    insists: bool = False  # the user named those, so a value of their own gives way
    upkeep: bool = True  # the other levers' files and hooks are renewed
    from_file: bool = False  # the choices hold on any machine
    leaving: Collection[str] = ()  # the agents for whose sake no shared guidance stays
    is_reported: bool = True  # False: it is only cleared away, as the file does not name it

    def stance_on(self, part: Part) -> Stance:
        """Towards a value of the user's own, where a lever sets this part."""
        due = (name for name in part.levers if self.levers.get(name) is not None)
        if any(self.insists or name not in self.asked for name in due):
            return Stance.FORCE
        return Stance.SUGGEST if part.lever in self.asked else Stance.YIELD


def resolve(draft: Draft, call: CliCall, config: Config | None, site: Site) -> Wanted | None:
    """`config` has the flags in it already. None: the command has nothing to do at this site."""
    verb, recorded = call.verb, draft.installation(site).levers
    is_installed = sites.is_installed(draft, site)
    wanted = Wanted(site, stance_of(call), from_file=bool(config), leaving=call.agents)
    if verb.removes:
        wanted = wanted._replace(active=False, levers=dict.fromkeys(recorded))
        is_known = is_installed or site in draft.installations
        return wanted if is_known or sites.shares_a_command(draft, site) else None

    asked, is_here = call.levers.get(site.agent, {}), is_present(site.agent, draft.host)
    wanted = wanted._replace(levers=asked, asked=asked.keys(), insists=call.insists)
    is_named = bool(config and (site.agent in config.agents or site.agent in config.levers))
    # A project's files are the team's, whichever agents this machine has.
    is_teams = site.scope == "project"
    is_due = is_named and (is_here or is_teams)
    if verb.levers_only:
        is_left_out = config and config.agents and not (is_named or call.target_given or call.save)
        return wanted._replace(upkeep=False) if is_due or (is_here and not is_left_out) else None
    can_repair = (is_here or is_teams or call.include_missing_agents) and (is_installed or recorded)
    if not (is_due or (is_here if verb.adds else can_repair)):
        return None
    if config:
        return _by_file(draft, call, config, wanted, is_due)
    return wanted._replace(
        active=verb.adds or is_installed or None,
        mode=call.mode,
        hooks=call.hooks,
        rtk_hook=call.rtk_hook,
        tools=call.tools,
        renamed=sites.is_renamed(draft, site) or (verb.adds and sites.collides(draft, site)),
    )


def resolve_shared(
    draft: Draft, call: CliCall, config: Config | None, planned: Iterable[Site]
) -> Wanted | None:
    """The files of all agents come with the first of them, and go with the last."""
    if call.verb.levers_only:
        return None
    shared = Wanted(sites.locate(draft, SHARED, "user"), stance_of(call), call.verb.sets_up)
    if call.scope == "user":
        pins = call.tools if not config else "auto" if config.tools is None else config.tools
        shared = shared._replace(tools=pins)
    if shared.active:
        return shared if any(draft.installation(site).active for site in planned) else None
    is_used = any(it.active for site, it in draft.installations.items() if site.agent != SHARED)
    return shared if shared.site in draft.installations and not is_used else None


def stance_of(call: CliCall) -> Stance:
    return Stance.FORCE if call.force else Stance.MEND if call.verb.mends else Stance.YIELD


def _by_file(
    draft: Draft, call: CliCall, config: Config, wanted: Wanted, is_due: bool
) -> Wanted | None:
    """`is_due`: the file names the agent, and this machine can have it."""
    site, is_installed = wanted.site, sites.is_installed(draft, wanted.site)
    choices, tools = config.agents.get(site.agent, Choices()), tools_of(draft, config, site.scope)
    levers = dict.fromkeys(draft.installation(site).levers) | {**config.levers.get(site.agent, {})}
    if site.agent in config.agents and (is_installed or is_due):
        return wanted._replace(
            active=True,
            mode=choices.mode,
            hooks=choices.hooks,
            rtk_hook=choices.wants_rtk(tools) if choices.hooks else call.rtk_hook,
            tools="auto" if tools is None else tools,
            renamed=config.rename_command,
            levers={**levers, **wanted.levers},
        )
    if not (is_due or is_installed or site in draft.installations):
        return None
    return wanted._replace(
        stance=Stance.FORCE if call.force else Stance.YIELD,
        active=False if is_installed else None,
        levers={**levers, **wanted.levers} if is_due else levers,
        asked=wanted.asked if is_due else (),
        leaving=[agent for agent in call.agents if agent not in config.agents],
        is_reported=is_due,
    )


def tools_of(draft: Draft, config: Config, scope: str) -> tuple[str, ...] | None:
    """A project that pins none keeps the list in its guidance."""
    if config.tools is not None or scope == "user":
        return config.tools
    return sites.project_tools(draft)
