"""diff: what install would change."""

import sys
from typing import Any

import click

from tokenmax.cli import changes, output, plans
from tokenmax.cli.options import Flags, contract_command, install_options
from tokenmax.edits.base import encode
from tokenmax.engine.check import patches, results
from tokenmax.engine.plan.draft import Draft
from tokenmax.engine.plan.invocation import INSTALL
from tokenmax.engine.plan.reconcile import reconcile
from tokenmax.recipes.probes import probe_tools
from tokenmax.system.host import Host


@contract_command("scope", "mode", force="Show what `install --force` would change.")
@install_options
def diff(host: Host, flags: Flags, target: str, **choices: Any) -> int:
    """Print what install would change, as a unified diff.

    It writes nothing, so it also serves to copy the guidance by hand. Your own text is hidden,
    unless it is piped: then it is a patch for `git apply` in your home folder, or with
    --scope project in the project.
    """
    plan = reconcile(Draft(host), flags.call(INSTALL, target, **choices), probe_tools(host))
    warnings, unreadable = results.of_diff(plan, host)
    if flags.as_json:
        document = {
            "mode": flags.mode or plan.mode,
            "scope": plan.scope,
            "changed_files": [],
            "planned_files": plan.files,
            "diff": patches.masked_diff(plan),
            "warnings": warnings,
        }
        output.print_json(
            f"diff {target}", document, plans.refusal(unreadable) if unreadable else None
        )
    else:
        if sys.stdout.isatty():
            changes.show_diff(plan)
        else:
            click.echo(encode(patches.git_patch(plan, host)), nl=False)
        plans.show_warnings(warnings, host)
        plans.show_problems(unreadable, host)
        if plan.sites and not (plan.changes or unreadable) and output.on_terminal():
            output.note("Nothing to change.")
    return 1 if unreadable else 0
