"""`tokenmax trial`, and its `init`."""

import shlex
from pathlib import Path

import click

from tokenmax.cli import output
from tokenmax.cli.options import json_option, one_of
from tokenmax.cli.trial_report import report
from tokenmax.cli.trial_run import run
from tokenmax.recipes import AGENTS
from tokenmax.system.host import Host
from tokenmax.trial import scaffold, spec


@click.group()
def trial() -> None:
    """Test in paired runs whether an optimizer cuts the bill.

    Write a trial with `init`, try it for free with `run --rehearse`, pay for it with `run`, and
    read the verdict with `report`.
    """


@trial.command()
@click.argument("folder", metavar="DIR", type=Path)
@click.option(
    "--example",
    type=one_of("default", "settings"),
    help="`default` compares tokenmax's modes on eight tasks; `settings`, nine Claude settings.",
)
@click.option("--prompt", metavar="TEXT", help="Instead, one task on the current git commit.")
@click.option("--check", metavar="COMMAND", help="With --prompt: exits 0 once the task is done.")
@click.option(
    "--agent", type=one_of(*AGENTS), help="The agent to run. Default: the first of these on PATH."
)
@click.option("--model", metavar="NAME", help="The model to pin.")
@json_option
@click.pass_obj
def init(
    host: Host,
    folder: Path,
    example: str | None,
    prompt: str | None,
    check: str | None,
    agent: str | None,
    model: str | None,
    as_json: bool,
) -> None:
    """Write DIR/trial.toml, commented and ready to run."""
    candidates = scaffold.agents_for(example)
    agent = agent or next(filter(host.which, candidates), candidates[0])
    warnings = []
    if prompt is None and check is None:
        scaffold.write_example(host, folder, example or "default", agent, model)
    elif example or not (prompt and prompt.strip() and check and check.strip()):
        raise click.UsageError("Give both --prompt and --check, or --example alone.")
    else:
        warnings = scaffold.write_own_task(host, folder, prompt, check, agent, model)
    path = folder / spec.FILE_NAME
    written = spec.load(path)
    arms, tasks = [arm.name for arm in written.arms], [task.name for task in written.tasks]
    if as_json:
        facts = {"agent": agent, "model": written.model, "arms": arms, "tasks": tasks}
        output.print_json("trial init", {"file": host.cwd / path, **facts, "warnings": warnings})
        return
    output.say(f"Wrote {path}")
    rows = [("Agent", f"{agent}, {written.model}"), ("Arms", ", ".join(arms))]
    output.table(("", ""), [*rows, ("Tasks", ", ".join(tasks))])
    output.warn(*warnings)
    start = shlex.join(["tokenmax", "trial", "run", str(path), "--out"])
    output.say("\nRehearse it, free and with no key:")
    output.say(
        f"  {start} {shlex.quote(str(folder / 'rehearsal'))} --rehearse", "cyan", to_copy=True
    )
    output.say("\nThen pay for it; it shows the most that it can cost, and asks:")
    output.say(f"  {start} {shlex.quote(str(folder / 'results'))}", "cyan", to_copy=True)


trial.add_command(run)
trial.add_command(report)
