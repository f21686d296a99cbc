"""Writes report.md, report.csv, summary.json and manifest.json."""

from collections.abc import Iterator
from pathlib import Path

from tokenmax.report import formats
from tokenmax.report.formats import plural
from tokenmax.report.tables import markdown_text
from tokenmax.turnlog import wording
from tokenmax.turnlog.analysis import Analysis
from tokenmax.turnlog.estimates import Json
from tokenmax.turnlog.log import LoggedRequest

NAMES = ("report.md", "report.csv", "summary.json", "manifest.json")
OWN_TEXT = '"pricingHash":'
COLUMNS = """
    ts arm knobProfile sessionKey model ttlMode cadenceMode thinkingBudget gapMs gapBucket
    input_tokens cache_creation_tokens cache_read_tokens output_tokens ephemeral_5m_tokens
    ephemeral_1h_tokens cache_hit_rate usd_estimate wallMs ttftMs httpStatus pingsSincePrevTurn
    msSinceLastPing clawbackVersion pricingHash
"""


def write(folder: Path, analysis: Analysis) -> None:
    summary, manifest, turns = analysis
    # These first: they show a later run that the others are ours.
    formats.write_json(folder / "summary.json", summary)
    formats.write_json(folder / "manifest.json", manifest)
    formats.write_text(folder / "report.md", "\n\n".join(_markdown(summary, manifest)) + "\n")
    rows = (_row(turn, summary["pricingHash"]) for turn in turns)
    formats.write_csv(folder / "report.csv", COLUMNS.split(), rows)


def _row(turn: LoggedRequest, pricing_hash: str) -> tuple[object, ...]:
    line, tokens = turn.line, turn.tokens
    return (
        *(line.ts, turn.arm, turn.profile, line.session_key, line.model, line.ttl_mode),
        *(line.cadence_mode, line.thinking_budget, turn.gap_ms, turn.bucket),
        *(tokens.input, tokens.cache_write, tokens.cache_read, tokens.output),
        *(tokens.cache_write_5m, tokens.cache_write_1h, turn.hit_rate),
        None if turn.usd is None else round(turn.usd, 6),
        *(line.wall_ms, line.ttft_ms, line.http_status, turn.pings, turn.ms_since_ping),
        *(line.clawback_version, pricing_hash),
    )


def _markdown(summary: Json, manifest: Json) -> Iterator[str]:
    label, tokens, priced = summary["label"], summary["tokens"], summary["priced"]
    yield "# Turn log report"
    yield (
        f"{plural(summary['nTurns'], 'turn')} and {plural(summary['nPings'], 'ping')}. "
        f"Label: `{label}` ({label.meaning})."
    )
    for warning in summary["warnings"]:
        yield f"> **Warning:** {markdown_text(warning)}"

    yield "## Headline"
    first, *rest = wording.headline(tokens)
    yield "\n".join(
        f"- {line}" for line in (f"**{first}**", f"**{wording.money(summary)}**", *rest)
    )
    yield (
        f"Billable input is `{tokens['billableDef']}`. It leaves out pings, cache reads, output "
        "and the higher price of one-hour writes. The money figure has them all, over all turns."
    )
    yield wording.arms_table(summary).markdown()

    yield "## Savings by gap bucket"
    yield (
        "Cost per turn before pings, against the passthrough turns of all profiles. Under "
        f"{wording.MIN_BUCKET_TURNS} turns in either arm, a saving is `insufficient`."
    )
    yield wording.savings_table(summary["savings"]).markdown()

    yield "## Prefix fragmentation"
    yield "Each session key beyond the first starts the same prefix with a cold cache."
    yield wording.fragmentation_table(summary["prefixFragmentation"]).markdown()

    yield "## Keep-alive ping coverage"
    yield "The share of turns with a ping in the gap before them."
    yield wording.pings_table(summary["arms"]).markdown()

    yield "## Wall-clock coverage"
    yield wording.coverage_table(manifest["coverage"]).markdown()

    yield "## Cost appendix"
    yield "Each profile against its own passthrough turns, or all of them if it has none."
    yield wording.profiles_table(priced).markdown()
    yield "Each arm in detail. A profile's pings are shared equally among its treatment turns."
    yield wording.detail_table(summary["arms"]).markdown()
    yield (
        f"List prices from {manifest['pricingVersion']}, pricing hash `{summary['pricingHash']}`. "
        f"Intervals from {summary['bootstrap']:,} resamples, seed {summary['seed']}."
    )
