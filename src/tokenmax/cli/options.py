"""Flags that several commands share."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import click

from tokenmax import __version__
from tokenmax.config import find_project
from tokenmax.engine.plan.invocation import CliCall, Verb
from tokenmax.recipes import AGENTS
from tokenmax.recipes.tools import known_tools

Callback = Callable[..., Any]
# What --mode means to a command.
INSTALL_MODE = "Aggressive also trims long tool output."
ADVICE_MODE = "Recommend as for this mode: aggressive may add prune. The install stays as it is."


class Flags(NamedTuple):
    """What the contract lets a script pass to every command. `mode` is None unless given."""

    as_json: bool
    yes: bool
    dry_run: bool
    force: bool
    scope: str
    mode: str | None
    backup: bool

    def call(self, verb: Verb, target: str, **choices: Any) -> CliCall:
        call = CliCall(verb, target, self.scope, self.force, self.mode, **choices)
        return call._replace(target_given=is_given("target"))


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")


save_option = click.option(
    "--save", is_flag=True, help="Also write the choices to a config file that you can commit."
)


def one_of(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


def stacked(*options: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    """Several of click's decorators as one."""
    return lambda function: functools.reduce(lambda it, add: add(it), options[::-1], function)


class _Target(click.Choice[str]):
    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        message = f"{value!r} is not an agent."
        if ctx and any("--set" in param.opts for param in ctx.command.params):
            message += f" If it is a lever, write --set {value}."
        return message


def target_argument(*, required: bool = False) -> Callable[[Callback], Callback]:
    choice = _Target(["all", *AGENTS], case_sensitive=False)
    if required:
        return click.argument("target", type=choice)
    return click.argument("target", type=choice, default="all")


def is_given(name: str) -> bool:
    source = click.get_current_context().get_parameter_source(name)
    return source is not click.core.ParameterSource.DEFAULT


def refuse_flags(reason: str, *names: str) -> None:
    """For flags that would be ignored, so that more is changed than the user meant."""
    for option in click.get_current_context().command.params:
        if option.name in names and is_given(option.name):
            flag = "/".join((*option.opts, *option.secondary_opts))
            raise click.UsageError(f"{reason}, so it takes no {flag}.")


def _parse_tools(
    ctx: click.Context, param: click.Parameter, value: str | None
) -> tuple[str, ...] | str | None:
    if value is None:
        return None
    names = [name.replace("ripgrep", "rg") for name in re.findall(r"[^\s,;]+", value.lower())]
    if names in (["auto"], ["none"]):
        return "auto" if names == ["auto"] else ()
    if unknown := [name for name in names or [value] if name not in known_tools()]:
        known = ", ".join(known_tools())
        raise click.BadParameter(f"{unknown[0]!r} is not one of {known}, none or auto.")
    return tuple(name for name in known_tools() if name in names)


_AS_NOW = "Default: as installed, else yes."
# Which agents, and what they get.
install_options = stacked(
    target_argument(),
    click.option(
        "--tools",
        metavar="LIST",
        callback=_parse_tools,
        help="Pin the tools that the guidance names, such as rg,ast-grep; or none, or auto.",
    ),
    click.option("--hooks/--no-hooks", default=None, help=f"Write hooks. {_AS_NOW}"),
    click.option("--rtk-hook/--no-rtk-hook", default=None, help=f"Write rtk's hook. {_AS_NOW}"),
)


def contract_command(
    *shown: str, force: str = "", mode: str = INSTALL_MODE
) -> Callable[[Callback], click.Command]:
    """A command that accepts every contract flag and is called with `(host, flags, ...)`.

    Only the flags named in `shown` mean something to it, so only those appear in its help.
    So does --force, if `force` says what it does here.
    """

    def option(name: str, *spellings: str, **settings: Any) -> Callable[[Callback], Callback]:
        return click.option(*spellings, name, hidden=name not in shown, **settings)

    options = [
        json_option,
        option("yes", "--yes", "-y", is_flag=True, help="Do not ask for confirmation."),
        option("dry_run", "--dry-run", is_flag=True, help="Show the changes and write nothing."),
        click.option("--force", is_flag=True, hidden=not force, help=force),
        option(
            "scope",
            "--scope",
            type=one_of("user", "project"),
            default="user",
            help="Your home (the default), or the folder with tokenmax.toml, else this one.",
        ),
        option(
            "mode",
            "--mode",
            type=one_of("stable", "aggressive"),
            help=f"{mode} Default: as installed, else stable.",
        ),
        option(
            "backup",
            "--backup/--no-backup",
            default=True,
            help="Keep copies of changed files, which `rollback` needs. On by default.",
        ),
        click.version_option(__version__, "-v", "--version", message="%(version)s", hidden=True),
    ]

    def decorate(function: Callback) -> click.Command:
        @functools.wraps(function)
        def callback(**values: Any) -> Any:
            flags = Flags(**{name: values.pop(name) for name in Flags._fields})
            host = click.get_current_context().obj
            if flags.scope == "project" and "scope" in shown:
                host = host._replace(cwd=find_project(host.cwd, host.home) or host.cwd)
            return function(host, flags, **values)

        return click.command(stacked(*options)(callback))

    return decorate
