"""`tokenmax hook statusline`: one line that says what to do, from the agent's JSON alone.

It runs at each refresh, so it imports nothing slow. A part whose fields are missing is left out.
"""

import json
import os
import time

from tokenmax.adapters.claude.line import memo
from tokenmax.system import limit_log

YELLOW, RED = "33", "31"
SEPARATOR = " · "
MARGIN = 4  # the columns that the agent keeps for itself
LIFETIMES = {"5m": 300, "1h": 3600}
LIMITS = {"five_hour": "5h", "seven_day": "week"}
NEARLY_FULL = 0.9
# Below this a cold cache costs cents, and needs nobody's attention.
WORTH_KEEPING = 50_000


class Item:
    """`short` is for a narrow terminal, where the lowest `rank` goes first."""

    def __init__(self, rank: int, text: str, short: str = "", colour: str = "") -> None:
        self.text, self.short, self.colour = text, short or text, colour
        self.rank = rank + {"": 0, YELLOW: 10, RED: 20}[colour]


def answer(raw: bytes) -> str:
    event, now = json.loads(raw), time.time()
    limits = _limits(event)
    _record(limits, now)
    items = [_context(event), _cache(event, now), _cost(event)]
    items += [_limit(name, *found, now) for name, found in limits.items()]
    if not (shown := [item for item in items if item]):
        return ""
    columns = os.environ.get("COLUMNS", "").lstrip("0")  # 0 is a terminal of unknown size
    width = int(columns) - MARGIN - 2 * memo.settings(event)[1] if columns.isdecimal() else 1000
    return _fitted(shown, width)


def _context(event: object) -> Item | None:
    usage = memo.dig(event, "context_window", "current_usage")
    kinds = ("input", "cache_creation_input", "cache_read_input")
    if not (tokens := sum(_number(usage, f"{kind}_tokens") or 0 for kind in kinds)):
        return None
    point, size = memo.settings(event)[0], _number(event, "context_window", "context_window_size")
    if not (most := point or size):
        return Item(4, f"context {_tokens(tokens)}", _tokens(tokens))
    share = f"{_tokens(tokens)}/{_tokens(most)}"
    if tokens < NEARLY_FULL * most:
        return Item(4, f"context {share}", share)
    return Item(4, f"context {share}, {'compacts soon' if point else 'nearly full'}", share, YELLOW)


def _cache(event: object, now: float) -> Item | None:
    cache = memo.dig(event, "prompt_cache")
    expiry, is_warm = _number(cache, "expires_at"), memo.dig(cache, "warm")
    if memo.dig(cache, "caching_observed") is False or (expiry is None and is_warm is not False):
        return None
    lifetime = LIFETIMES.get(str(memo.dig(cache, "ttl")), 300)
    tokens = _number(cache, "recache_tokens_if_cold") or 0
    colour = YELLOW if tokens >= WORTH_KEEPING else ""
    left = max(expiry if expiry and is_warm is not False else 0, _last_ping(event) + lifetime) - now
    if left > 0:
        is_late = left <= min(lifetime / 5, 300)
        return Item(3, f"cache {-int(-left // 60)}m", colour=colour if is_late else "")
    if not tokens:
        return Item(3, "cache cold", "cold")
    dollars = memo.rewrite_dollars(event, tokens, lifetime)
    cost = _tokens(tokens) if dollars is None else f"${dollars:,.2f}"
    verb = "rewrites " if dollars is None else ""
    return Item(3, f"cache cold, next prompt {verb}{cost}", f"cold {cost}", colour)


def _last_ping(event: object) -> float:
    """The agent's own expiry does not count the pings of keep-warm, so the mod tells of them."""
    session, _, millis = os.environ.get("TOKENMAX_LAST_PING", "").partition(" ")
    is_ours = session == memo.dig(event, "session_id") and millis.isdecimal()
    return int(millis) / 1000 if is_ours else 0


def _cost(event: object) -> Item | None:
    dollars = _number(event, "cost", "total_cost_usd")
    return Item(0, f"${dollars:,.2f}") if dollars else None


def _limits(event: object) -> dict[str, tuple[float, float | None]]:
    """The percent used of each, and when it resets."""
    return {
        name: (percent, _number(event, "rate_limits", name, "resets_at"))
        for name in LIMITS
        if (percent := _number(event, "rate_limits", name, "used_percentage")) is not None
    }


def _limit(name: str, percent: float, resets_at: float | None, now: float) -> Item | None:
    rank, text = 2 if name == "five_hour" else 1, f"{LIMITS[name]} {_whole(percent)}%"
    if resets_at and resets_at <= now:
        return None  # the figure is of a window that is over
    if resets_at and percent >= 100:
        clock = _clock(resets_at, now)
        return Item(rank, f"{text}, resets {clock}", f"{LIMITS[name]} resets {clock}", RED)
    colour = RED if percent >= 100 * NEARLY_FULL else ""
    if resets_at and (at := limit_log.reached_at(percent, resets_at, limit_log.LENGTHS[name], now)):
        clock = _clock(at, now)
        return Item(rank, f"{text}, full at {clock}", f"{text} full {clock}", colour or YELLOW)
    return Item(rank, text, colour=colour)


def _record(limits: dict[str, tuple[float, float | None]], now: float) -> None:
    seen = [(int(now), name, int(at), _whole(used)) for name, (used, at) in limits.items() if at]
    home = os.path.expanduser("~")
    root = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(home, ".claude")
    try:  # noqa: SIM105
        limit_log.record(home, limit_log.account_of(root, home), seen)
    except OSError:
        pass


def _fitted(items: list[Item], width: int) -> str:
    def length() -> int:
        return len(SEPARATOR.join(item.text for item in items))

    by_rank = sorted(items, key=lambda item: item.rank)
    for item in by_rank:
        if length() > width:
            item.text = item.short
    for item in by_rank[:-1]:
        if length() > width:
            items.remove(item)
    items[0].text = items[0].text[: max(width, 1)]
    is_plain = os.environ.get("NO_COLOR")
    return SEPARATOR.join(
        f"\x1b[{it.colour}m{it.text}\x1b[0m" if it.colour and not is_plain else it.text
        for it in items
    )


def _number(holder: object, *keys: str) -> float | None:
    value = memo.dig(holder, *keys)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number and 0 <= value < 1e10 else None


def _whole(percent: float) -> int:
    """100 only for a limit that is reached."""
    return round(percent) if percent >= 100 else min(round(percent), 99)


def _tokens(count: float) -> str:
    return f"{count / 1e6:.3g}M" if count >= 999_500 else f"{max(count / 1000, 1):.0f}k"


def _clock(moment: float, now: float) -> str:
    return time.strftime(
        "%H:%M" if moment - now < 12 * 3600 else "%a %H:%M", time.localtime(moment)
    )
