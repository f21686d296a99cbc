"""The allowance and the lock-outs, for people and for programs."""

import time
from collections.abc import Iterator
from typing import Any

from tokenmax.audit.allowance import LOCKED, Allowance, Limits, Span
from tokenmax.history.limits import Sighting, name_of
from tokenmax.history.times import iso
from tokenmax.history.window import Window
from tokenmax.recipes.recipe import recipe
from tokenmax.report.formats import plural

ELSEWHERE = "Use on other machines is not seen here."


def lead(limits: Limits, window: Window) -> Iterator[str]:
    """The sentences with which a subscriber's audit begins."""
    if limits.span:
        yield f"{_window(limits.span, window)} {ELSEWHERE}"
        return
    for agent, (latest, lock_outs) in limits.allowances.items():
        title = recipe(agent).title
        if latest:
            used = "; ".join(_used(it, window) for it in latest)
            yield f"{title} allowance: {used}."
        if lock_outs:
            last = window.minute(lock_outs[-1].window.locked_out_at or 0)
            yield (
                f"{plural(len(lock_outs), 'lock-out')}, the last at {last}. "
                f"`tokenmax audit {agent} --window {LOCKED}` shows what filled that window."
            )


def _used(seen: Sighting, window: Window) -> str:
    share = f"{seen.percent:.0f}% of the {name_of(seen.length)} limit used"
    if seen.resets_at and seen.resets_at > time.time():
        return f"{share}, until {window.minute(seen.resets_at)}"
    return f"{share} when last seen, on {window.day(seen.time)}"


def _window(span: Span, window: Window) -> str:
    agent, length, found = span
    ends = f"{window.minute(found.start)} to {window.minute(found.end)}"
    text = f"{recipe(agent).title}'s {name_of(length)} window, {ends}"
    text += "." if found.is_recorded else " (inferred)."
    if found.locked_out_at:
        return f"{text} You were locked out at {window.minute(found.locked_out_at)}."
    return f"{text} {found.fullest.percent:.0f}% of the limit was used." if found.fullest else text


def as_json(allowance: Allowance | None) -> dict[str, Any] | None:
    if not allowance:
        return None
    limits = {
        name_of(it.length): {
            "used_pct": it.percent,
            "seen_at": iso(it.time),
            "resets_at": it.resets_at and iso(it.resets_at),
        }
        for it in allowance.latest
    }
    return {"limits": limits, "lock_outs": list(map(span_as_json, allowance.lock_outs))}


def span_as_json(span: Span) -> dict[str, Any]:
    found = span.window
    return {
        "agent": span.agent,
        "limit": name_of(span.length),
        "started_at": iso(found.start),
        "ended_at": iso(found.end),
        "recorded": found.is_recorded,
        "used_pct": found.fullest and found.fullest.percent,
        "locked_out_at": found.locked_out_at and iso(found.locked_out_at),
    }
