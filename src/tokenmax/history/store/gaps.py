"""The missing days, as the reports name them."""

import math
from collections.abc import Sequence

from tokenmax.history.window import Window

Gap = tuple[float, float]  # A start of 0: all that came before its end.
# A report of 30 days begins a moment before the 30 days that the agent is later found to keep.
MOMENT = 600


def missing_days(gaps: Sequence[Gap], window: Window) -> list[dict[str, str | None]]:
    """The first and the last day of each gap within the window."""
    until = math.inf if window.until is None else window.until - 1
    since = window.since or 0
    inside = ((max(start, since), min(end, until)) for start, end in gaps if end > since + MOMENT)
    return [
        {"from": window.day(start) if start else None, "until": window.day(end)}
        for start, end in inside
        if start <= end
    ]


def warning(title: str, gaps: Sequence[Gap], window: Window) -> list[str]:
    spans = [
        " to ".join(dict.fromkeys([first, last])) if first else f"the days up to {last}"
        for first, last in ((it["from"], str(it["until"])) for it in missing_days(gaps, window))
    ]
    text = (
        f"{title}: counts are missing for {' and '.join(spans)}. Any transcripts of those days "
        "were deleted before tokenmax had read them."
    )
    return [text] if spans else []
