"""The two overall figures: billable input reclaimed, and money saved net of pings."""

import operator
from collections import defaultdict

from tokenmax.history.pricing.prices import Tokens
from tokenmax.report.stats import grouped
from tokenmax.turnlog.estimates import Bootstrap, Json, combined, percent_less
from tokenmax.turnlog.log import PASSTHROUGH, TREATMENT, LoggedRequest

BILLABLE = "input_tokens + cache_creation_input_tokens"


def tokens(turns: list[LoggedRequest], bootstrap: Bootstrap) -> Json:
    base, treated = _arms(turns)
    base_mean = bootstrap.mean([turn.billable for turn in base], "billable", PASSTHROUGH)
    treated_mean = bootstrap.mean([turn.billable for turn in treated], "billable", TREATMENT)
    reclaimed = combined(base_mean, treated_mean, operator.sub)
    per_arm = grouped(turns, lambda turn: (turn.profile, turn.arm))
    return {
        "billableDef": BILLABLE,
        "baseline": {"arm": PASSTHROUGH, **_totals(base)},
        "treatment": _totals(treated),
        "reclaimedPerTurn": reclaimed.mean,
        "reclaimedPerTurnCI": reclaimed.as_json(),
        "reclaimedTotal": None if reclaimed.mean is None else round(reclaimed.mean * len(treated)),
        "reclaimedTotalIsProjected": len(base) != len(treated),
        "pctLessPerTurn": percent_less(base_mean, treated_mean).mean,
        **_paired(turns, bootstrap),
        "perArm": [
            {"knobProfile": profile, "arm": arm, **_totals(group, in_full=True)}
            for (profile, arm), group in sorted(per_arm.items())
        ],
    }


def money(turns: list[LoggedRequest], pings: list[LoggedRequest], bootstrap: Bootstrap) -> Json:
    """Overall, and for each profile against its own passthrough turns or else all of them."""
    priced = [turn for turn in turns if turn.usd is not None]
    base, treated = _arms(priced)
    own_base = grouped(base, lambda turn: turn.profile)
    own_pings = grouped(pings, lambda ping: ping.profile)
    profiles = [
        {
            "knobProfile": profile,
            **_money(own_base.get(profile, base), own, own_pings.get(profile, []), bootstrap),
        }
        for profile, own in sorted(grouped(treated, lambda turn: turn.profile).items())
    ]
    return {**_money(base, treated, pings, bootstrap), "perProfile": profiles}


def _arms(turns: list[LoggedRequest]) -> tuple[list[LoggedRequest], list[LoggedRequest]]:
    by_arm = grouped(turns, lambda turn: turn.arm)
    return by_arm.get(PASSTHROUGH, []), by_arm.get(TREATMENT, [])


def _totals(turns: list[LoggedRequest], *, in_full: bool = False) -> Json:
    total = Tokens.sum(turn.tokens for turn in turns)
    billable = total.input + total.cache_write
    totals = {
        "nTurns": len(turns),
        "totalBillable": billable,
        "meanBillablePerTurn": billable / len(turns) if turns else None,
        "totalCacheRead": total.cache_read,
    }
    rest = {
        "totalInput": total.input,
        "totalCacheCreation": total.cache_write,
        "totalOutput": total.output,
    }
    return totals | rest if in_full else totals


def _paired(turns: list[LoggedRequest], bootstrap: Bootstrap) -> Json:
    """A pair is one request sent through both arms. Of turns with one number, the first counts."""
    numbered = [turn for turn in turns if turn.line.pair_seq is not None]
    # Numbers start again with each run, so a profile that holds both arms pairs by itself.
    whole = {
        profile
        for profile, group in grouped(numbered, lambda turn: turn.profile).items()
        if all(_arms(group))
    }
    slots: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for turn in numbered:
        run = turn.profile if turn.profile in whole else ""
        slots[run, str(turn.line.pair_seq)].setdefault(turn.arm, turn.billable)
    pairs = [slot for slot in slots.values() if len(slot) == 2]
    gains = [pair[PASSTHROUGH] - pair[TREATMENT] for pair in pairs] if len(pairs) > 1 else []
    reclaimed = bootstrap.mean(gains, "paired")
    base_total = sum(pair[PASSTHROUGH] for pair in pairs)
    return {
        "nPairs": len(pairs),
        "nPairsIncomplete": len(slots) - len(pairs),
        "nPairRepeats": len(numbered) - sum(map(len, slots.values())),
        "reclaimedPerTurnPaired": reclaimed.mean,
        "reclaimedPerTurnPairedCI": reclaimed.as_json() if gains else None,
        "reclaimedTotalPaired": sum(gains) if gains else None,
        "pctLessPaired": sum(gains) / base_total * 100 if gains and base_total else None,
    }


def _money(
    base: list[LoggedRequest],
    treated: list[LoggedRequest],
    pings: list[LoggedRequest],
    bootstrap: Bootstrap,
) -> Json:
    base_usd, treated_usd = ([turn.usd or 0 for turn in arm] for arm in (base, treated))
    ping_usd = sum(ping.usd or 0 for ping in pings)
    # A turn carries the pings that kept it warm; all share those that no treatment turn followed.
    shared = (ping_usd - sum(turn.pings_usd for turn in treated)) / (len(treated) or 1)
    net_usd = [(turn.usd or 0) + turn.pings_usd + shared for turn in treated]
    before = bootstrap.mean(base_usd, "usd", PASSTHROUGH)
    after = bootstrap.mean(treated_usd, "usd", TREATMENT)
    # Pings that have no price must not pass for free ones.
    pings_known = not pings or any(ping.usd is not None for ping in pings)
    net = bootstrap.mean(net_usd if pings_known else [], "usd", TREATMENT)
    less, less_net = percent_less(before, after), percent_less(before, net)
    return {
        "passthroughUsd": sum(base_usd) if base else None,
        "treatmentUsd": sum(treated_usd) if treated else None,
        "pingUsd": ping_usd if pings_known else None,
        "passthroughUsdPerTurn": before.mean,
        "treatmentUsdPerTurn": after.mean,
        "treatmentUsdPerTurnWithPings": net.mean,
        "pctLessUsd": less.mean,
        "pctLessUsdCI": less.as_json(),
        "pctLessUsdWithPings": less_net.mean,
        "pctLessUsdWithPingsCI": less_net.as_json(),
    }
