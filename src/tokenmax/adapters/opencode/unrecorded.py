"""What OpenCode pays for and does not record, as far as its settings show it."""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from tokenmax.engine.state.periods import Period, periods
from tokenmax.errors import UserError
from tokenmax.history.unrecorded import Hours, Span, Use
from tokenmax.recipes.settings import Settings, settings_of
from tokenmax.system.host import Host

ALL_ALONG = 0, math.inf
PINGS = "the cost is too low, for its pings under `warming` (keep-warm) leave no record."


def hours(host: Host, uses: Collection[Use]) -> Hours:
    """Our lever's times are on record. The user's own setting is taken to have held all along."""
    ours = [it for it in _periods(host, "cache-ttl") if it.value == "1h"]
    settings = cache(lambda folder: settings_of("opencode", host.at(folder)))

    def spans(folder: str, model: str) -> list[Span]:
        if not model.startswith("anthropic/"):
            return []
        here = [
            _span(it)
            for it in ours
            if it.site.scope == "user" or Path(folder).is_relative_to(it.site.root)
        ]
        ended = [span for span in here if span[1] < math.inf]
        if not _asks_for_the_hour(settings(folder), model):
            return ended
        return here if here != ended else [ALL_ALONG]

    return {use: spans(*use) for use in uses}


def doubts(host: Host, times: Sequence[float]) -> Iterator[str]:
    spans, settings = list(map(_span, _periods(host, "keep-warm"))), settings_of("opencode", host)
    if all(end < math.inf for _, end in spans) and settings.get("warming"):
        spans += [ALL_ALONG] * (not settings.stopped("keep-warm"))
    if any(bisect_left(times, start) < bisect_left(times, end) for start, end in spans):
        yield PINGS


def _periods(host: Host, lever: str) -> list[Period]:
    """Damaged records are for `status` to report."""
    with suppress(UserError):
        return [it for it in periods(host) if (it.site.agent, it.lever) == ("opencode", lever)]
    return []


def _span(period: Period) -> Span:
    end = datetime.fromisoformat(period.end).timestamp() if period.end else math.inf
    return datetime.fromisoformat(period.start).timestamp(), end


def _asks_for_the_hour(settings: Settings, model: str) -> bool:
    """Each release has its own key. Asking which one runs is slow, so the keys come first."""
    keys = ("models", model.partition("/")[2], "options", "cacheControl"), ("options", "cache")
    is_set = any(settings.get("provider", "anthropic", *key, "ttl") == "1h" for key in keys)
    return is_set and settings.cache(model).seconds == 3600
