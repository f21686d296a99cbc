"""What OpenCode pays for and does not record, as far as its settings show it."""

import math
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from tokenmax.engine.state.periods import Period, periods
from tokenmax.errors import UserError
from tokenmax.history.unrecorded import Hours, Span, Use
from tokenmax.recipes.settings import Settings, settings_of
from tokenmax.system.host import Host

PINGS = "the cost is too low while `warming` (keep-warm) is on: its pings leave no record."


def hours(host: Host, uses: Collection[Use]) -> Hours:
    """Our lever's times are on record. The user's own setting is taken to have held all along."""
    ours: list[Period] = []
    with suppress(UserError):
        ours = [
            it for it in periods(host) if (it.site.agent, it.lever) == ("opencode", "cache-ttl")
        ]
    ours, settings = [it for it in ours if it.value == "1h"], cache(lambda it: _settings(host, it))

    def spans(folder: str, model: str) -> list[Span]:
        if not model.startswith("anthropic/"):
            return []
        here = [
            (_seconds(it.start), _seconds(it.end))
            for it in ours
            if it.site.scope == "user" or Path(folder).is_relative_to(it.site.root)
        ]
        ended = [span for span in here if span[1] < math.inf]
        if not _asks_for_the_hour(settings(folder), model):
            return ended
        return here if here != ended else [(0, math.inf)]

    return {use: spans(*use) for use in uses}


def doubts(host: Host) -> Iterator[str]:
    if (settings := _settings(host, str(host.cwd))).get("warming") and _is_second(settings):
        yield PINGS


def _settings(host: Host, folder: str) -> Settings:
    is_there = os.path.isabs(folder) and os.path.isdir(folder)
    return settings_of("opencode", host._replace(cwd=Path(folder) if is_there else host.home))


def _asks_for_the_hour(settings: Settings, model: str) -> bool:
    """Each release has its own key. Asking which one runs is slow, so the keys come first."""
    keys = ("models", model.partition("/")[2], "options", "cacheControl"), ("options", "cache")
    is_set = any(settings.get("provider", "anthropic", *key, "ttl") == "1h" for key in keys)
    return is_set and settings.cache(model).seconds == 3600


def _is_second(settings: Settings) -> bool:
    return not (settings.release() or "").startswith("1.")


def _seconds(time: str | None) -> float:
    return datetime.fromisoformat(time).timestamp() if time else math.inf
