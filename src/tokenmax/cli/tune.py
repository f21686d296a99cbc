"""tune: set the levers that save, and take them back."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from tokenmax.cli import changes, output, plans
from tokenmax.cli.install import WRITING, run_call
from tokenmax.cli.options import (
    ADVICE_MODE,
    Flags,
    contract_command,
    install_options,
    refuse_flags,
    save_option,
)
from tokenmax.engine.plan.changes import Plan
from tokenmax.engine.plan.invocation import TUNE
from tokenmax.recipes import agents_of
from tokenmax.system.host import Host
from tokenmax.tune import choice, report


@contract_command(*WRITING, "mode", mode=ADVICE_MODE)
@install_options
@click.option("--set", "named", metavar="NAME[=VALUE]", multiple=True, help="Set only this lever.")
@click.option("--unset", metavar="NAME", multiple=True, help="Take this lever back.")
@click.option("--list", "listing", is_flag=True, help="Describe the levers, and change nothing.")
@click.option("--since", metavar="WHEN", help="Go by the history from then on. Default: 30d.")
@save_option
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
    --unset may repeat, and replay no history.
    """
    agents = agents_of(target)
    if listing:
        if named or unset or save:
            raise click.UsageError("--list changes nothing. Leave out --set, --unset and --save.")
        return _list(host, flags, target)
    is_idle = bool(flags.mode and (named or unset))  # --mode changes only what is recommended
    if save:
        refuse_flags("tune --save records the install as it is", *["mode"] * is_idle, *of_install)
    if not flags.as_json and (is_idle or any(it is not None for it in of_install.values())):
        output.warn("tune leaves the mode, tools and hooks as they are. `install` changes those.")
    call = flags.call(TUNE, target, save=save)._replace(mode=None)
    if named or unset:
        values, savings = choice.named(host, agents, named, unset), {}
    else:
        from tokenmax.cli.advice import advise, show_advice  # the audit is slow to import

        advice = advise(host, flags, agents, since)
        values, savings = advice.values, advice.savings()
        if changes.asks(flags) and advice.recommends:
            call, screen = call._replace(levers=values), partial(show_advice, advice)
            return run_call(host, flags, call, screen, [*advice.left_out()], fills_screen=True)
        if not flags.as_json:
            output.note(*advice.basis())

    def show(plan: Plan, host: Host) -> None:
        for heading, rows in report.changes(plan, values, savings):
            output.heading(host.short(heading))
            output.table(["", ""], rows)
        if rows := plans.config_rows(plan, host):
            output.table([""] * 4, rows)

    return run_call(host, flags, call._replace(levers=values, insists=bool(named or unset)), show)


# Accepted, so that a script can pass tune the flags of install; but they do nothing here.
for _option in tune.params:
    if isinstance(_option, click.Option) and _option.name in ("tools", "hooks", "rtk_hook"):
        _option.hidden = True


def _list(host: Host, flags: Flags, target: str) -> int:
    agents = report.listing(host, agents_of(target), flags.scope)
    if flags.as_json:
        document = {"scope": flags.scope, "agents": agents, "changed_files": [], "warnings": []}
        output.print_json(f"tune {target}", document)
        return 0
    for agent, found in agents.items():
        output.heading(plans.title(agent))
        output.table(["", ""], report.listed(agent, found["levers"], plans.LEVER_STATES))
        output.say()
    output.say("Next: `tokenmax audit --details` shows what your own history says of each.")
    return 0
