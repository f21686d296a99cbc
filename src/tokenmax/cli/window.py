"""What `bench` and `audit` share: the flags that choose a part of the history, and their files."""

import functools
import gc
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tokenmax.cli.options import Callback, stacked, target_argument
from tokenmax.history import times
from tokenmax.history.times import Zone
from tokenmax.history.window import Window
from tokenmax.recipes import AGENTS, agents_of
from tokenmax.report import folders
from tokenmax.system.host import Host

FILE = click.Path(dir_okay=False, readable=False)


def absolute(_context: click.Context, _option: click.Parameter, text: str | None) -> Path | None:
    if text == "-":
        raise click.BadParameter("give a path. For figures on standard output, use --json.")
    # A shell leaves the ~ of --flag=~/name as it is.
    return Path(os.path.abspath(os.path.expanduser(text))) if text else None


def window_options(default_since: str = "") -> Callable[[Callback], Callback]:
    """Goes below `contract_command`. The command gets `agents`, `window`, `prices` and `html`.

    `default_since` is an age, counted back from the window's end.
    """
    options = [
        target_argument(),
        click.option(
            "--cli",
            metavar="NAMES",
            default="",
            callback=parse_agents,
            help=f"Several agents in place of one word: any of {','.join(AGENTS)}.",
        ),
        click.option(
            "--since",
            metavar="WHEN",
            help="From 30d ago, from 2026-02-01 or from an ISO time. "
            f"Default: {default_since or 'all history'}.",
        ),
        click.option("--until", metavar="WHEN", help="Up to then. A date includes its day."),
        click.option(
            "--cwd",
            "folder",
            type=click.Path(readable=False),
            callback=absolute,
            help="Only requests in this folder or below it.",
        ),
        click.option(
            "--timezone",
            "zone",
            metavar="ZONE",
            default="UTC",
            callback=_parse_zone,
            help="Of dates typed and shown: Europe/Paris, +02:00 or local. Default: UTC.",
        ),
        click.option(
            "--prices", type=FILE, callback=absolute, help="Add or override prices from TOML."
        ),
        click.option("--html", type=FILE, callback=absolute, help="Write a page with charts."),
    ]

    def decorate(function: Callback) -> Callback:
        @functools.wraps(function)
        def callback(*arguments: Any, target: str, cli: list[str], **values: Any) -> Any:
            if not (agents := [agent for agent in agents_of(target) if agent in cli]):
                raise click.UsageError(f"--cli leaves out {target}. Give only one of the two.")
            limits = (values.pop(name) for name in ("since", "until", "folder", "zone"))
            window = _window(default_since, *limits)
            gc.disable()  # A report keeps what it allocates, so collecting would be in vain.
            return function(*arguments, agents=agents, window=window, **values)

        return stacked(*options)(callback)

    return decorate


def parse_agents(_context: click.Context, _option: click.Parameter, text: str) -> list[str]:
    names = set(text.lower().replace(",", " ").split())
    if unknown := sorted(names - {*AGENTS, "all"}):
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(AGENTS)}.")
    return [agent for agent in AGENTS if not names or names & {agent, "all"}]


def moment(flag: str, text: str | None, zone: Zone) -> float | None:
    """The time that a flag's WHEN names."""
    parse = times.parse_until if flag == "--until" else times.parse_since
    try:
        return parse(text, time.time(), zone) if text else None
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is neither an age such as 30d nor an ISO date such as 2026-02-01.",
            param_hint=repr(flag),
        ) from None


def check_files(host: Host, *, prices: Path | None, **reports: Path | None) -> None:
    """Before any work. `reports` are the files to write, by the name of their flag."""
    named = {f"--{flag}": path for flag, path in (reports | {"prices": prices}).items() if path}
    if len(set(map(os.path.realpath, named.values()))) < len(named):
        raise click.UsageError(f"{' and '.join(named)} must name different files.")
    for flag, path in reports.items():
        if not path:
            continue
        if click.get_current_context().params.get("dry_run"):
            raise click.UsageError(f"--{flag} writes a file, and --dry-run writes none. Drop one.")
        folders.check_file(path, host)


def _parse_zone(_context: click.Context, _option: click.Parameter, text: str) -> Zone:
    try:
        return times.parse_zone(text)
    except ValueError:
        raise click.BadParameter(
            f"{text!r} is not a time zone such as Europe/Paris, +02:00, UTC or local."
        ) from None


def _window(
    default_since: str, since: str | None, until: str | None, folder: Path | None, zone: Zone
) -> Window:
    start, end = moment("--since", since, zone), moment("--until", until, zone)
    if start is not None and end is not None and end <= start:
        raise click.UsageError(f"No time lies between --since {since} and --until {until}.")
    if start is None and default_since:
        now = time.time()
        start = times.parse_since(default_since, now if end is None else min(end, now))
    return Window(start, end, folder, zone)
