"""From logs to the contents of summary.json and manifest.json."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tokenmax.errors import UserError
from tokenmax.history.pricing.prices import PriceList
from tokenmax.report.formats import plural
from tokenmax.report.stats import Label, grouped
from tokenmax.turnlog import headline, strata, timeline
from tokenmax.turnlog.estimates import Bootstrap, Json
from tokenmax.turnlog.log import PASSTHROUGH, PING, TREATMENT, Log, LoggedRequest, iso

FORMAT = 1
ENOUGH_TURNS = 200
NO_MODEL = "(no model)"


class Analysis(NamedTuple):
    summary: Json
    manifest: Json
    turns: list[LoggedRequest]


def analyse(logs: list[Log], prices: PriceList, bootstrap: Bootstrap, warmup: int) -> Analysis:
    requests = [request for log in logs for request in log.requests]
    for request in requests:
        request.usd = prices.cost(request.line.model or NO_MODEL, request.tokens, request.ms / 1000)
    pings = [request for request in requests if request.arm == PING]
    turns = timeline.place(requests, warmup)
    discarded = len(requests) - len(pings) - len(turns)
    if not turns:
        raise _no_turns(logs, discarded)
    versions = {turn.line.clawback_version for turn in turns} - {None}
    shared = {
        "format": FORMAT,
        "generatedAt": iso(time.time_ns() // 1_000_000),
        "seed": bootstrap.seed,
        "bootstrap": bootstrap.draws,
        "warmup": warmup,
        "nDiscarded": discarded,
        "pricingHash": prices.hash,
        "clawbackVersions": sorted(map(str, versions)),
    }
    tokens = headline.tokens(turns, bootstrap)
    money = headline.money(turns, pings, bootstrap)
    arms, savings = strata.by_gap(turns, money, bootstrap)
    is_paired = tokens["reclaimedPerTurnPaired"] is not None
    label = Label.BENCHMARK_COUNTERFACTUAL if is_paired else Label.OBSERVED
    # The money figure covers every turn, so one without a partner takes its control away.
    money_label = label if 2 * tokens["nPairs"] == len(turns) else Label.OBSERVED
    summary = shared | {
        "label": label,
        "nTurns": len(turns),
        "nPings": len(pings),
        "nSkipped": sum(log.skipped.total() for log in logs),
        "tokens": tokens,
        "priced": money | {"label": money_label, "unpricedModels": prices.unpriced},
        "arms": arms,
        "savings": savings,
        "prefixFragmentation": strata.fragmentation(turns),
        "warnings": [
            *_skipped(logs),
            *_repeated(requests),
            *_about_arms(turns, tokens),
            *_unpriced(requests, prices),
            *prices.file_warnings,
        ],
    }
    manifest = shared | {
        "pricingVersion": prices.source,
        "pricingTable": prices.table,
        "inputs": [_input(log) for log in logs],
        "coverage": _coverage(turns + pings),
    }
    return Analysis(summary, manifest, turns)


def _input(log: Log) -> Json:
    return {
        "path": str(log.path),
        "knobProfile": log.profile,
        "nRecords": len(log.requests),
        "nSkipped": log.skipped.total(),
        "arms": sorted({request.arm for request in log.requests}),
        **_span(log.requests),
    }


def _coverage(requests: list[LoggedRequest]) -> list[Json]:
    groups = grouped(requests, lambda request: (request.profile, request.arm))
    return [
        {"knobProfile": profile, "arm": arm, "nRecords": len(group), **_span(group)}
        for (profile, arm), group in sorted(groups.items())
    ]


def _span(requests: list[LoggedRequest]) -> Json:
    if not (times := [request.ms for request in requests]):
        return {"minTs": None, "maxTs": None, "spanMs": None}
    return {"minTs": iso(min(times)), "maxTs": iso(max(times)), "spanMs": max(times) - min(times)}


def _no_turns(logs: list[Log], discarded: int) -> UserError:
    if discarded:
        return UserError(f"--warmup drops all {plural(discarded, 'turn')}.", "Lower it.")
    names = ", ".join(str(log.path) for log in logs)
    return UserError(
        " ".join([f"There are no turns in {names}.", *_skipped(logs)]),
        "A turn log has one JSON object on each line, with ts, arm, model and usage.",
    )


def _skipped(logs: list[Log]) -> Iterator[str]:
    for log in logs:
        if log.skipped:
            causes = ", ".join(f"{cause} ({lines})" for cause, lines in log.skipped.most_common())
            yield (
                f"{log.path}: skipped {plural(log.skipped.total(), 'line')}, "
                f"from line {log.first_skipped}: {causes}."
            )


def _repeated(requests: list[LoggedRequest]) -> Iterator[str]:
    distinct = {
        (each.ms, each.arm, each.line.session_key, each.line.wall_ms, each.tokens)
        for each in requests
    }
    if repeats := len(requests) - len(distinct):
        yield (
            f"Counted more than once: {plural(repeats, 'record')} with the time, arm, session and "
            "usage of another. If a log and its copy were both given, leave one out."
        )


def _about_arms(turns: list[LoggedRequest], tokens: Json) -> Iterator[str]:
    sizes = Counter(turn.arm for turn in turns)
    small = [arm for arm in (PASSTHROUGH, TREATMENT) if sizes[arm] < ENOUGH_TURNS]
    if len(sizes) == 1:
        yield f"There are only {turns[0].arm} turns, so nothing to compare them with."
    elif small:
        listed = ", ".join(f"{arm} has {sizes[arm]}" for arm in small)
        yield f"Under {ENOUGH_TURNS} turns an arm is too few to rely on: {listed}."
    elif 1 < tokens["nPairs"] < ENOUGH_TURNS:
        pairs = plural(tokens["nPairs"], "pair")
        yield f"The headline rests on {pairs}: under {ENOUGH_TURNS} is too few to rely on."
    if empty := Counter(turn.arm for turn in turns if not any(turn.tokens)):
        listed = ", ".join(f"{arm} has {number}" for arm, number in sorted(empty.items()))
        yield f"Turns without usage, such as errors, count as zero tokens: {listed}."
    if repeats := tokens["nPairRepeats"]:
        yield f"Left out of the pairs, for a pairSeq already used: {plural(repeats, 'turn')}."


def _unpriced(requests: list[LoggedRequest], prices: PriceList) -> Iterator[str]:
    if left_out := sum(request.usd is None for request in requests):
        yield (
            f"Unpriced: {', '.join(prices.unpriced)}. The dollar figures leave out "
            f"{plural(left_out, 'request')}; give the rates with --prices FILE."
        )
