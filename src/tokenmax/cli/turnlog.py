"""`tokenmax turnlog`"""

import os
from pathlib import Path
from typing import Any

import click

from tokenmax.cli import output
from tokenmax.cli.options import json_option
from tokenmax.history.pricing.prices import PriceList
from tokenmax.report import folders
from tokenmax.report.formats import plural
from tokenmax.system.host import Host
from tokenmax.turnlog import analysis, estimates, files, log, wording


def _path(text: str) -> Path:
    # A shell leaves the ~ of --out=~/name and of NAME=~/name as it is.
    return Path(os.path.expanduser(text))


def _labelled(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> list[tuple[str, Path]]:
    pairs = [value.partition("=") for value in values]
    if not all(name and path for name, _, path in pairs):
        raise click.BadParameter("write it as NAME=PATH.")
    return [(name, _path(path)) for name, _, path in pairs]


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, type=_path)
@click.option("--out", metavar="DIR", type=_path, required=True, help="Where to write the report.")
@click.option(
    "--label",
    "labelled",
    metavar="NAME=PATH",
    multiple=True,
    callback=_labelled,
    help="Read PATH as the profile NAME. Otherwise a file's name is its profile.",
)
@click.option(
    "--warmup",
    metavar="N",
    type=click.IntRange(min=0),
    default=0,
    help="Drop the first N turns of each timeline.",
)
@click.option(
    "--prices", metavar="FILE", type=_path, help="Add or override prices; see `bench --help`."
)
@click.option("--seed", metavar="N", default=42, help="Seed of the intervals. Default: 42.")
@click.option(
    "--bootstrap",
    "draws",
    metavar="N",
    type=click.IntRange(100, 100_000),
    default=2000,
    help="Resamples for each interval. Default: 2000.",
)
@json_option
@click.pass_obj
def turnlog(
    host: Host,
    paths: tuple[Path, ...],
    out: Path,
    labelled: list[tuple[str, Path]],
    warmup: int,
    prices: Path | None,
    seed: int,
    draws: int,
    as_json: bool,
) -> None:
    """Compare the arms of a caching proxy's turn logs.

    PATH is one of clawback's NDJSON logs, or a folder of them. Writes report.md, report.csv,
    summary.json and manifest.json.
    """
    if not paths and not labelled:
        raise click.UsageError("Name at least one turn log, or a folder of them.")
    price_list = PriceList(host, prices)
    logs = log.find(paths, labelled)
    written = [host.cwd / out / name for name in files.NAMES]
    folders.check_free(out, files.NAMES, [each.path for each in logs], files.OWN_TEXT)
    with output.progress("Analysing turns"):
        for each in logs:
            log.read(each)
        found = analysis.analyse(logs, price_list, estimates.Bootstrap(seed, draws), warmup)
        files.write(out, found)
    if as_json:
        output.print_json("turnlog", {"files": written, **found.summary})
    else:
        _show(found.summary)
        output.say(f"Report: {out / files.NAMES[0]}")


def _show(summary: dict[str, Any]) -> None:
    output.say(f"{plural(summary['nTurns'], 'turn')} and {plural(summary['nPings'], 'ping')}")
    output.note(f"{summary['label']}: {summary['label'].meaning}\n")
    output.heading(wording.headline(summary["tokens"])[0])
    output.heading(wording.money(summary) + "\n")
    for table in (wording.arms_table(summary), wording.profiles_table(summary["priced"])):
        if table.rows:
            output.show(table)
            output.say()
    prefixes = summary["prefixFragmentation"]
    if fragmented := sum(prefix["distinctSessionKeys"] > 1 for prefix in prefixes):
        output.say(f"Prefixes split over several session keys: {fragmented} of {len(prefixes)}.")
    output.warn(*summary["warnings"])
