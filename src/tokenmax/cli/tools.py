"""`tokenmax tools bench | judge | report`."""

import shlex
from pathlib import Path
from typing import Any

import click

from tokenmax.cli import output
from tokenmax.cli.options import json_option, one_of, yes_option
from tokenmax.errors import UserError
from tokenmax.headless import launch
from tokenmax.recipes import AGENTS
from tokenmax.system.host import Host
from tokenmax.tools import bench as measuring
from tokenmax.tools import judge as judging
from tokenmax.tools import results, scorecards, suite, tables

FOLDER = click.Path(file_okay=False, path_type=Path)
folder_argument = click.argument("folder", metavar="DIR", type=FOLDER)


@click.group()
def tools() -> None:
    """Measure what each tool cuts, against the best stock command.

    Run `bench` first, which needs no model. Then `judge`, if you wish, and `report`.
    """


@tools.command()
@click.option("--out", required=True, type=FOLDER, metavar="DIR", help="Where the results go.")
@click.option(
    "--suite",
    "suite_name",
    default="python",
    metavar="NAME|FILE",
    help="python (the default), python-extra, cassandra, or your own TOML file.",
)
@click.option("--repo", type=FOLDER, metavar="PATH", help="The folder that inputs are copied from.")
@click.option("--tool", "only", multiple=True, metavar="NAME", help="Only this tool; may repeat.")
@click.option(
    "--runs",
    type=click.IntRange(2, 100),
    default=3,
    metavar="N",
    help="How often to run each task. Default: 3.",
)
@click.option("--force", is_flag=True, help="Replace results in DIR that have been judged.")
@json_option
@click.pass_obj
def bench(
    host: Host,
    out: Path,
    suite_name: str,
    repo: Path | None,
    only: tuple[str, ...],
    runs: int,
    force: bool,
    as_json: bool,
) -> None:
    """Compare each tool with the raw input and with stock commands.

    Every command runs in a fresh copy of its inputs, and its output must pass an exact check.
    """
    path = suite.find(suite_name, host.cwd)
    loaded = suite.load(path)
    tasks = suite.select(loaded, only)
    source = measuring.find_source(host, loaded, repo)
    folder = (host.cwd / out).resolve()
    measuring.check_out_folder(folder, force=force)
    with output.progress("Measuring", len(tasks) + 1) as update:
        done = measuring.run(
            host,
            path.stem,
            tasks,
            source,
            folder,
            repetitions=runs,
            on_task=lambda task: update(advance=1, description=task.name),
        )
    card = scorecards.efficacy(done)
    warnings = done.warnings + [f"{it.name}: {it.reason}" for it in done.tasks if it.reason]
    if as_json:
        output.print_json("tools bench", {"out": folder, **card, "warnings": warnings})
    else:
        _show_sizes(card)
        _show_next(out, warnings)


@tools.command()
@folder_argument
@click.option("--agent", type=one_of(*AGENTS), help="Ask through this installed agent.")
@click.option("--endpoint", metavar="URL", help="Or ask this OpenAI-compatible server.")
@click.option("--key-env", metavar="NAME", help="The variable that holds the endpoint's API key.")
@click.option("--model", metavar="NAME", help="The small model. Each agent has a default.")
@click.option(
    "--larger-model",
    metavar="NAME",
    help="Asked only where the task allows it and the small model cannot answer.",
)
@click.option(
    "--max-bytes",
    type=click.IntRange(1, 4_000_000),
    default=500_000,
    metavar="N",
    help="Report a longer text as too long, and do not send it. Default: 500000.",
)
@click.option("--dry-run", is_flag=True, help="Show what would be sent, and send nothing.")
@yes_option
@json_option
@click.pass_obj
def judge(host: Host, /, folder: Path, dry_run: bool, yes: bool, as_json: bool, **who: Any) -> int:
    """Ask a model each question, from the raw and the reduced text.

    This sends the tasks' inputs to the model, and may cost money. It asks first.
    """
    if bool(who["agent"]) == bool(who["endpoint"]):
        raise click.UsageError("Give either --agent or --endpoint.")
    if who["agent"] and who["key_env"]:
        raise click.UsageError("--key-env is for --endpoint. An agent reads its own variable.")
    panel = judging.make_panel(host, **who)
    full_path = host.cwd / folder
    measured = results.read_bench(full_path)
    quizzes = judging.quizzes(full_path, measured)
    plan = judging.planned(quizzes, panel.max_bytes)
    if not as_json:
        for line in judging.describe(plan, panel):
            output.say(line)
        if (full_path / results.JUDGE_FILE).exists():
            output.say("The new answers replace the earlier ones.")
    if dry_run:
        if as_json:
            output.print_json("tools judge", {"out": full_path, "planned": plan, "warnings": []})
        return 0
    if who["agent"]:
        launch.credentials(who["agent"], host)
    if not yes:
        if as_json or not output.on_terminal():
            hint = "Add --yes to go ahead, or --dry-run to see what would be sent."
            raise UserError("Nothing was sent: a judge may cost money.", hint, code="not_confirmed")
        if not click.confirm("Send them?"):
            raise UserError("Nothing was sent.", code="not_confirmed")
    with output.progress("Asking", len(quizzes) + 1) as update:
        judgement = judging.run(
            full_path, quizzes, panel, lambda quiz: update(advance=1, description=quiz.task)
        )
    card = scorecards.quality(measured, judgement)
    warnings, failed = judging.faults(judgement)
    if as_json:
        head = {"status": "partial" if failed else "ok", "out": full_path}
        output.print_json("tools judge", {**head, **card, "warnings": warnings})
    else:
        output.say()
        _show_scores(card)
        _show_next(folder, warnings)
    return int(failed)


@tools.command()
@folder_argument
@json_option
@click.pass_obj
def report(host: Host, folder: Path, as_json: bool) -> None:
    """Write the scorecards and the HTML report of the results in DIR."""
    full_path = host.cwd / folder
    measured = results.read_bench(full_path)
    sizes = scorecards.efficacy(measured)
    scores = scorecards.quality(measured, results.read_judgement(full_path))
    paths = scorecards.write_reports(full_path, measured, sizes, scores)
    if as_json:
        document = {"out": full_path, **sizes, "quality": scores, "files": paths}
        output.print_json("tools report", {**document, "warnings": measured.warnings})
        return
    _show_sizes(sizes)
    output.say()
    if scores["judged"]:
        _show_scores(scores)
    else:
        output.note("No model has judged these results: see `tokenmax tools judge --help`.")
    output.warn(*measured.warnings)
    output.say(f"\nWrote {folder / paths[-1].name}, and beside it:")
    for path in paths[:-1]:
        output.say(f"  {path.name}")


def _show_next(folder: Path, warnings: list[str]) -> None:
    output.warn(*warnings)
    output.say(f"\nNext: tokenmax tools report {shlex.quote(str(folder))}", to_copy=True)


def _show_sizes(card: dict[str, Any]) -> None:
    output.heading(f"Bytes of output: suite {card['suite']}, on {card['source']}")
    output.show(tables.sizes_by_task(card))
    output.say()
    output.note(*tables.size_notes(card))


def _show_scores(card: dict[str, Any]) -> None:
    output.heading(f"Answers through {card['through']}: 1 is right, 0 is wrong")
    output.show(tables.scores_by_task(card))
    output.note("\nOne answer from each text. Two zeros say nothing about the tool.")
