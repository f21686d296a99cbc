"""tune: set the levers that save, and take them back."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import click

from tokenmax.cli import output, plans
from tokenmax.cli.install import WRITING, run_request
from tokenmax.cli.options import (
    Flags,
    agents_of,
    contract_command,
    hooks_option,
    save_option,
    target_argument,
    tools_option,
)
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.request import Pull, Request
from tokenmax.engine.state.changes import Plan
from tokenmax.errors import UserError
from tokenmax.recipes import levers
from tokenmax.recipes.roots import is_present
from tokenmax.system.host import Host

if TYPE_CHECKING:
    from tokenmax.audit.advice import Advice

Pulls = dict[str, dict[str, Pull]]


@contract_command(*WRITING)
@target_argument()
@click.option("--set", "named", metavar="NAME[=VALUE]", multiple=True, help="Set only this lever.")
@click.option("--unset", metavar="NAME", multiple=True, help="Take this lever back.")
@click.option("--list", "listing", is_flag=True, help="Describe the levers, and change nothing.")
@click.option("--since", metavar="WHEN", help="Go by the history from then on. Default: 30d.")
@save_option
@tools_option
@hooks_option
def tune(
    host: Host,
    flags: Flags,
    target: str,
    named: Sequence[str],
    unset: Sequence[str],
    listing: bool,
    since: str | None,
    save: bool,
    **of_install: Any,
) -> int:
    """Set the agents' own settings that `audit` recommends.

    Shows each change, its expected saving and what you give up, and asks on a terminal. A value of
    your own stays, unless you name it with --set; --unset and uninstall give it back. --set and
    --unset may repeat, and read no transcript.
    """
    agents = agents_of(target)
    if listing:
        if named or unset:
            raise click.UsageError("--list changes nothing. Leave out --set and --unset.")
        return _list(host, flags, target)
    if not flags.as_json and (flags.mode or any(it is not None for it in of_install.values())):
        output.warn("tune leaves the mode, tools and hooks as they are. `install` changes those.")
    advice = {} if named or unset else _advice(host, flags, agents, since)
    pulls = _named(named, unset, agents) if named or unset else _recommended(advice, flags.scope)
    request = Request("tune", target, agents, flags.scope, levers=pulls, save=save)
    if advice and not flags.as_json:
        _show_basis(advice, pulls, flags.scope)
    return run_request(host, flags._replace(mode=None), request, partial(_show_changes, advice))


# Accepted, so that a script can pass tune the flags of install; but they do nothing here.
for _option in tune.params:
    if isinstance(_option, click.Option) and _option.name in ("tools", "hooks", "rtk_hook"):
        _option.hidden = True


def _named(named: Sequence[str], unset: Sequence[str], agents: Sequence[str]) -> Pulls:
    pulls = {
        agent: {name: Pull(value, insists=True) for name, value in values.items()}
        for agent, values in levers.parse_choices(named, agents).items()
    }
    for name in unset:
        for agent, lever in levers.find(name, agents).items():
            if pulls[agent].setdefault(lever.name, Pull(None)).insists:
                message = f"{lever.name} is named by both --set and --unset."
                raise UserError(message, "Leave out one of the two.", code="bad_lever")
    return pulls


def _advice(
    host: Host, flags: Flags, agents: Sequence[str], since: str | None
) -> "dict[str, Advice]":
    from tokenmax.audit.advice import advise
    from tokenmax.cli.window import moment

    here = [agent for agent in agents if levers.levers_of(agent) and is_present(agent, host)]
    if len(agents) == 1 and not levers.levers_of(agents[0]):
        levers.find("", agents)
    start, folder = moment("--since", since, UTC), host.cwd if flags.scope == "project" else None
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(output.progress("Reading transcripts")))
        return advise(host, here, start, folder, lambda done, of: bar()(completed=done, total=of))


def _recommended(advice: "Mapping[str, Advice]", scope: str) -> Pulls:
    """One person's history does not show which features a team uses."""
    return {
        agent: {
            name: Pull(offer.value)
            for name, offer in found.levers.items()
            if offer.recommended
            and not (scope == "project" and levers.levers_of(agent)[name].features)
        }
        for agent, found in advice.items()
    }


def _show_basis(advice: "Mapping[str, Advice]", pulls: Pulls, scope: str) -> None:
    if any(found.requests and pulls[agent] for agent, found in advice.items()):
        output.note(
            "Savings are inferred: your recent work replayed at list prices, beyond what the agent "
            "does now. Quality is not measured."
        )
    if not any(pulls.values()):
        output.say("The audit recommends no change. `tokenmax tune --list` has the other levers.")
    if scope == "project" and any(found.together.recommended for found in advice.values()):
        output.note("In a project, lean is set only if you name it: --set lean.")


def _show_changes(advice: "Mapping[str, Advice]", plan: Plan, host: Host) -> None:
    changing = [step.slot for step in plan.steps if step.is_change]
    for agent, site in plan.sites.items():
        if not (slots := [slot for slot in changing if slot.site == site]):
            continue
        path = slots[0].path
        link = f" -> {slots[0].target}" if path.is_symlink() else ""
        output.heading(plans.short(f"{plans.title(agent)}: {path}{link}", host))
        values = plan.after.installations[site].levers if site in plan.after.installations else {}
        rows: list[list[output.Cell]] = []
        for name in dict.fromkeys(slot.part.lever for slot in slots):
            lever = levers.levers_of(agent)[name]
            if name not in values:
                rows.append([("  unset", "red"), name])
                continue
            rows.append(
                [
                    ("  set", "green"),
                    (name if lever.features else lever.spelled(values[name]), "bold"),
                ]
            )
            rows.append([("  does", "dim"), lever.does])
            if agent in advice:
                rows.append([("  saves", "dim"), _saving(advice[agent], name)])
            rows.append([("  gives up", "dim"), lever.given_up(values[name])])
            if keep := levers.kept(values[name]):
                rows.append([("  keeps", "dim"), ", ".join(keep)])
        output.table(["", ""], rows)
    if rows := plans.config_rows(plan, host):
        output.table([""] * 4, rows)


def _saving(advice: "Advice", name: str) -> str:
    from tokenmax.audit.wording import money

    offer = advice.levers[name]
    if offer.beyond_default_usd is None:
        return offer.reason
    low, high = (
        money(end or 0) for end in (offer.beyond_default_low_usd, offer.beyond_default_high_usd)
    )
    span = f" ({low} to {high})" if low != high else ""
    return f"About {money(offer.beyond_default_usd)}{span} of the {money(advice.cost_usd)} spent"


def _list(host: Host, flags: Flags, target: str) -> int:
    from tokenmax.engine.plan.levers import standings_here

    draft, agents = Draft(host), {}
    for agent in agents_of(target):
        found = standings_here(draft, agent, flags.scope)
        agents[agent] = {
            name: {"value": found[name].value, "state": found[name].state} | lever.described()
            for name, lever in levers.levers_of(agent).items()
        }
    if flags.as_json:
        listed = {agent: {"levers": found} for agent, found in agents.items()}
        head = {"command": f"tune {target}", "status": "ok", "scope": flags.scope}
        output.print_json(head | {"agents": listed, "changed_files": [], "warnings": []})
        return 0
    for agent, described in agents.items():
        output.heading(plans.title(agent))
        rows: list[list[output.Cell]] = []
        for name, it in described.items():
            lever = levers.levers_of(agent)[name]
            state, style = plans.LEVER_STATES.get(it["state"], ("", ""))
            now = f"{state}: {lever.spelled(it['value'])}" if it["value"] is not None else state
            rows.append([(f"  {lever.usage}", "bold"), lever.does])
            rows.append(["", (f"Gives up: {lever.gives_up}", "dim")])
            if now:
                rows.append(["", (now, style)])
        output.table(["", ""], rows or [[f"Levers are not supported for {agent}.", ""]])
        output.say()
    output.say("Next: `tokenmax audit` prices each on your own history.")
    return 0
