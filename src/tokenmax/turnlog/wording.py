"""The findings as sentences and rows, the same on the terminal and in report.md."""

from collections.abc import Callable

from tokenmax.report.formats import MISSING, count, dollars, percent, plural
from tokenmax.report.tables import Table
from tokenmax.turnlog.estimates import Json

# A saving per bucket needs this many turns in each arm.
MIN_BUCKET_TURNS = 30


def headline(tokens: Json) -> list[str]:
    """Paired turns lead where there are any."""
    if tokens["reclaimedPerTurn"] is None:
        return ["Billable input: no comparison without turns in both arms."]
    pooled = _reclaimed(tokens["reclaimedPerTurnCI"], tokens["pctLessPerTurn"])
    if paired := tokens["reclaimedPerTurnPairedCI"]:
        pairs = plural(tokens["nPairs"], "pair")
        return [
            f"Billable input, {pairs}: {_reclaimed(paired, tokens['pctLessPaired'])}",
            f"Reclaimed in all: {count(tokens['reclaimedTotalPaired'])} tokens.",
            f"All turns, unpaired: {pooled}",
        ]
    projected = ", projected over the treatment turns" * tokens["reclaimedTotalIsProjected"]
    return [
        f"Billable input: {pooled}",
        f"Reclaimed in all: {count(tokens['reclaimedTotal'])} tokens{projected}.",
    ]


def money(summary: Json) -> str:
    net, label = (summary["priced"][key] for key in ("pctLessUsdWithPingsCI", "label"))
    title = "Money, net of pings" + f" (all turns, {label})" * (label != summary["label"])
    if net["mean"] is None:
        return f"{title}: unknown without priced requests in both arms."
    return f"{title}: {_less(net['mean'])} a turn{_doubt(net, _less)}."


def arms_table(summary: Json) -> Table:
    tokens, priced = summary["tokens"], summary["priced"]

    def row(name: str, arm: Json, usd: str, net: str) -> list[str]:
        costs = [dollars(priced[key]) if arm["nTurns"] else MISSING for key in (usd, net)]
        return [name, count(arm["nTurns"]), count(arm["meanBillablePerTurn"]), *costs]

    rows = [
        row("passthrough", tokens["baseline"], "passthroughUsdPerTurn", "passthroughUsdPerTurn"),
        row(
            "treatment", tokens["treatment"], "treatmentUsdPerTurn", "treatmentUsdPerTurnWithPings"
        ),
    ]
    return Table(["Arm", "Turns", "Billable/turn", "Cost/turn", "With pings"], rows, range(1, 5))


def profiles_table(priced: Json) -> Table:
    rows = [
        [
            profile["knobProfile"],
            _points(profile["pctLessUsd"]),
            dollars(profile["pingUsd"]),
            _points(profile["pctLessUsdWithPings"]),
            _range(profile["pctLessUsdWithPingsCI"], _points),
        ]
        for profile in priced["perProfile"]
    ]
    return Table(["Profile", "Money saved", "Pings", "Net of pings", "95%"], rows, range(1, 5))


def savings_table(savings: list[Json]) -> Table:
    rows = []
    for saving in savings:
        enough = min(saving["nTreat"], saving["nBase"]) >= MIN_BUCKET_TURNS
        rows.append(
            [
                saving["knobProfile"],
                saving["gapBucket"],
                f"{saving['nBase']:,}/{saving['nTreat']:,}",
                dollars(saving["meanBaseUsd"]),
                dollars(saving["meanTreatUsd"]),
                _points(saving["savingsPct"]["mean"]) if enough else "insufficient",
                _range(saving["savingsPct"], _points) if enough else "",
            ]
        )
    headers = ["Profile", "Gap", "Turns", "Passthrough", "Treatment", "Saved", "95%"]
    return Table(headers, rows, range(2, 7))


def detail_table(arms: list[Json]) -> Table:
    rows = [
        [
            *_stratum(arm),
            dollars(arm["meanUsdPerTurn"]["mean"]),
            _range(arm["meanUsdPerTurn"], dollars),
            dollars(arm["netUsdPerTurn"]),
            percent(arm["meanCacheHitRate"]["mean"]),
            _range(arm["meanCacheHitRate"], percent),
        ]
        for arm in arms
    ]
    figures = ["Cost/turn", "95%", "With pings", "Cache hits", "95%"]
    return Table(["Profile", "Arm", "Gap", "Turns", *figures], rows, range(3, 9))


def pings_table(arms: list[Json]) -> Table:
    rows = [
        [*_stratum(arm), percent(arm["pingCoverageShare"]), f"{arm['meanPingsSincePrevTurn']:.2f}"]
        for arm in arms
        if arm["pingCoverageShare"]
    ]
    return Table(["Profile", "Arm", "Gap", "Turns", "Covered", "Pings/turn"], rows, range(3, 6))


def fragmentation_table(prefixes: list[Json]) -> Table:
    rows = [
        [
            prefix["knobProfile"],
            prefix["systemStableKey"],
            count(prefix["distinctSessionKeys"]),
            "fragmented" * (prefix["distinctSessionKeys"] > 1),
        ]
        for prefix in prefixes
    ]
    return Table(["Profile", "Prefix", "Session keys", "State"], rows, range(2, 3))


def coverage_table(coverage: list[Json]) -> Table:
    rows = [
        [
            *(arm[key] for key in ("knobProfile", "arm", "minTs", "maxTs")),
            f"{arm['spanMs'] / 3_600_000:,.1f}",
            count(arm["nRecords"]),
        ]
        for arm in coverage
    ]
    return Table(["Profile", "Arm", "First", "Last", "Hours", "Records"], rows, range(4, 6))


def _stratum(arm: Json) -> list[str]:
    return [arm["knobProfile"], arm["arm"], arm["gapBucket"], count(arm["nTurns"])]


def _reclaimed(estimate: Json, points: float | None) -> str:
    share = "" if points is None else f"{_less(points)}, "
    return f"{share}{count(estimate['mean'])} reclaimed a turn{_doubt(estimate, count)}."


def _less(points: float) -> str:
    return f"{_points(abs(points))} {'less' if points >= 0 else 'more'}"


def _points(points: float | None) -> str:
    return percent(None if points is None else points / 100)


def _range(estimate: Json, shown: Callable[[float], str]) -> str:
    if estimate["lo"] is None:
        return MISSING
    return f"{shown(estimate['lo'])} to {shown(estimate['hi'])}"


def _doubt(estimate: Json, shown: Callable[[float], str]) -> str:
    if estimate["lo"] is None:
        return " (too few turns for an interval)"
    spans_zero = estimate["lo"] <= 0 <= estimate["hi"]
    return f" (95%: {_range(estimate, shown)}){': no detectable change' * spans_zero}"
