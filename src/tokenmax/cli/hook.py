"""The help for `tokenmax hook`. The calls themselves are answered before click is imported."""

import click

from tokenmax.hook import table


@click.group()
def hook() -> None:
    """What the agents run around their shell calls.

    Each hook reads the agent's event as JSON on standard input. If anything goes wrong it does
    nothing and exits 0. `tokenmax install all --mode aggressive` sets them up.
    """


for _row in table():
    if _help := _row.handler.__doc__:
        _usage = " ".join(_row.usage[1:])
        hook.add_command(click.Command(_row.usage[0], help=_help, options_metavar=_usage))
