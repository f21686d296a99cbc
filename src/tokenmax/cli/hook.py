"""The help for `tokenmax hook`. The calls themselves are answered before click is imported."""

import click

from tokenmax.hook import run


@click.group()
def hook() -> None:
    """Hooks that the agents run in aggressive mode."""


@hook.command()
def trim() -> int:
    """Shorten the long output of a Claude Code shell call."""
    return run(["trim"])
