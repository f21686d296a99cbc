"""status: what is installed, and whether it has drifted."""

import click

from tokenmax.cli.options import Flags, contract_command, target_argument
from tokenmax.cli.status_report import report
from tokenmax.system.host import Host


@contract_command("scope")
@target_argument()
@click.option("--check", is_flag=True, help="Exit 1 on drift, or when nothing is installed.")
@click.option("--committed", is_flag=True, help="Judge only the files that a team shares.")
def status(host: Host, flags: Flags, target: str, check: bool, committed: bool) -> int:
    """Show what is installed, and whether it has drifted.

    With --scope project it needs no record of the install, so --check works in a fresh clone:
    it compares the committed files with tokenmax.toml.
    """
    choices = {"as_json": flags.as_json, "check": check, "committed": committed}
    return report(host, target, flags.scope, flags.mode, **choices)
