"""The detail behind the headline: by profile, arm and gap bucket, and by prefix."""

from collections import defaultdict

from tokenmax.report.stats import grouped
from tokenmax.turnlog.estimates import Bootstrap, Json, percent_less
from tokenmax.turnlog.log import PASSTHROUGH, TREATMENT, LoggedRequest
from tokenmax.turnlog.timeline import BUCKETS

KEY_LENGTH = 12
# A folder of logs has hundreds of strata, each with two intervals.
POOLS = 32


def by_gap(
    turns: list[LoggedRequest], money: Json, bootstrap: Bootstrap
) -> tuple[list[Json], list[Json]]:
    """summary.json's `arms`, and its `savings` against the passthrough turns of all profiles."""
    bootstrap = bootstrap._replace(pools=POOLS)
    profiles = {entry["knobProfile"]: entry for entry in money["perProfile"]}
    passthrough = (turn for turn in turns if turn.arm == PASSTHROUGH and turn.usd is not None)
    bases = {
        bucket: (len(group), bootstrap.mean(_dollars(group), "base", bucket))
        for bucket, group in grouped(passthrough, lambda turn: turn.bucket).items()
    }
    strata = grouped(turns, lambda turn: (turn.profile, turn.arm, turn.bucket))
    arms, savings = [], []
    for key in sorted(strata, key=lambda key: (*key[:2], BUCKETS.index(key[2]))):
        (profile, arm, bucket), group = key, strata[key]
        dollars = _dollars(group)
        hits = [rate for turn in group if (rate := turn.hit_rate) is not None]
        usd = bootstrap.mean(dollars, "usd", *key)
        ping_usd, net = _with_pings(usd.mean, profiles.get(profile) if arm == TREATMENT else None)
        arms.append(
            {
                "knobProfile": profile,
                "arm": arm,
                "gapBucket": bucket,
                "nTurns": len(group),
                "meanUsdPerTurn": usd.as_json() | {"n": len(dollars)},
                "meanCacheHitRate": bootstrap.mean(hits, "hit", *key).as_json() | {"n": len(hits)},
                "totalUsd": sum(dollars) if dollars else None,
                "pingOverheadUsd": ping_usd,
                "netUsdPerTurn": net,
                "meanPingsSincePrevTurn": sum(turn.pings for turn in group) / len(group),
                "pingCoverageShare": sum(turn.pings > 0 for turn in group) / len(group),
            }
        )
        if arm == TREATMENT and dollars and bucket in bases:
            base_turns, base = bases[bucket]
            savings.append(
                {
                    "knobProfile": profile,
                    "gapBucket": bucket,
                    "nTreat": len(dollars),
                    "nBase": base_turns,
                    "meanTreatUsd": usd.mean,
                    "meanBaseUsd": base.mean,
                    "savingsPct": percent_less(base, usd).as_json(),
                }
            )
    return arms, savings


def fragmentation(turns: list[LoggedRequest]) -> list[Json]:
    """One prefix under several session keys starts the provider's cache cold for each."""
    sessions = defaultdict(set)
    for turn in turns:
        if turn.line.system_stable_key and turn.line.session_key:
            sessions[turn.profile, turn.line.system_stable_key].add(turn.line.session_key)
    return [
        {
            "knobProfile": profile,
            "systemStableKey": prefix[:KEY_LENGTH],
            "distinctSessionKeys": len(keys),
            "sessionKeys": sorted(key[:KEY_LENGTH] for key in keys),
        }
        for (profile, prefix), keys in sorted(
            sessions.items(), key=lambda item: (item[0][0], -len(item[1]), item[0][1])
        )
    ]


def _dollars(turns: list[LoggedRequest]) -> list[float]:
    return [turn.usd for turn in turns if turn.usd is not None]


def _with_pings(mean: float | None, profile: Json | None) -> tuple[float | None, float | None]:
    """The cost of a profile's pings, and `mean` with an equal share of them."""
    if profile is None:
        return 0, mean
    if mean is None or profile["pingUsd"] is None:
        return profile["pingUsd"], None
    share = profile["treatmentUsdPerTurnWithPings"] - profile["treatmentUsdPerTurn"]
    return profile["pingUsd"], mean + share
