"""What the status line needs of the settings and the price list, which are too slow to ask often.

An answer holds until a file that it rests on changes, and for an hour at most.
"""

import json
import os
import time
from zlib import crc32

TYPE_CHECKING = False  # `typing` would slow every refresh
if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path
    from typing import Any

    Answer = tuple[Any, list[Path]]  # with the files that it rests on

FORMAT, MAX_AGE_SECONDS, MAX_ANSWERS = 1, 3600, 30
# One of these is in the name of each variable that moves the point of compaction.
TELLING_WORDS = ("COMPACT", "CONTEXT", "MODEL", "OUTPUT_TOKENS", "CLAUDE_CONFIG_DIR")


def dig(value: object, *keys: str) -> "Any":
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def settings(event: object) -> tuple[float | None, int]:
    """The context size at which the agent compacts, if it does; and the line's padding."""
    folder = dig(event, "workspace", "project_dir") or dig(event, "cwd")
    size = dig(event, "context_window", "context_window_size")
    variables = sorted(it for it in os.environ.items() if any(w in it[0] for w in TELLING_WORDS))
    point, padding = _remembered(
        _ask_settings,
        _model(event),
        folder if isinstance(folder, str) and os.path.isdir(folder) else "",
        size if type(size) is int else None,
        also=variables,
    )
    return point, padding


def rewrite_dollars(event: object, tokens: float, lifetime: int) -> float | None:
    """What it costs to write that much to the cache. None for a model without a price."""
    tier = "fast" if dig(event, "fast_mode") is True else ""
    for above, rate in _remembered(_ask_prices, _model(event), tier, lifetime):
        if tokens > above:
            return float(tokens * rate / 1e6)
    return None


def _model(event: object) -> str:
    return model[:200] if isinstance(model := dig(event, "model", "id"), str) else ""


def _ask_settings(model: str, folder: str, size: int | None) -> "Answer":
    from tokenmax.adapters.claude.settings import Settings
    from tokenmax.recipes.settings import HOOK_BYTES
    from tokenmax.recipes.visibility import View
    from tokenmax.system.host import Host

    host = Host.current()
    found = Settings("claude", View(host._replace(cwd=host.cwd / folder), "user"), HOOK_BYTES)
    point, padding = found.running_compaction(model, size), found.get("statusLine", "padding")
    answer = None if found.unread else point, padding if type(padding) is int else 0
    return answer, [layer.path for layer in found.files()]


def _ask_prices(model: str, tier: str, lifetime: int) -> "Answer":
    from tokenmax.config import user_file
    from tokenmax.errors import UserError
    from tokenmax.history.pricing.prices import PriceList
    from tokenmax.system.host import Host

    host = Host.current()
    try:
        schedule = PriceList(host).schedule(model.partition("[")[0], tier)
    except UserError:  # a damaged config file, which every command names
        schedule = ()
    current = (it for it in schedule if it.since <= time.time())
    rates = [
        (it.above, it.cache_write_1h if lifetime > 300 else it.cache_write_5m) for it in current
    ]
    return rates, [user_file(host.home)]


def _remembered(ask: "Callable[..., Answer]", *arguments: object, also: object = None) -> "Any":
    path = os.path.join(_folder(), f"status-line-{FORMAT}.json")
    # A checksum, as a variable may hold a secret.
    key, now = str(crc32(ascii((ask.__name__, arguments, also)).encode())), time.time()
    try:
        with open(path, "rb") as file:
            saved = json.load(file).items()
        answers = {name: it for name, it in saved if 0 <= now - it["at"] < MAX_AGE_SECONDS}
        if key in answers and _stamps(list(answers[key]["files"])) == answers[key]["files"]:
            return answers[key]["value"]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        answers = {}
    from contextlib import suppress
    from pathlib import Path

    from tokenmax.system import disk

    value, files = ask(*arguments)
    answers[key] = {"at": now, "files": _stamps(list(map(str, files))), "value": value}
    newest = sorted(answers.items(), key=lambda it: it[1]["at"])[-MAX_ANSWERS:]
    with suppress(OSError):
        disk.write_private(Path(path), json.dumps(dict(newest)).encode(), durable=False)
    return value


def _folder() -> str:
    """A line that came with synced settings, or outlived our folder, must not create that."""
    if os.path.isdir(state := os.path.expanduser("~/.tokenmax")):
        return state
    return os.path.join(os.path.expanduser(os.getenv("XDG_CACHE_HOME") or "~/.cache"), "tokenmax")


def _stamps(paths: list[str]) -> dict[str, list[int] | None]:
    found = {path: os.stat(path) for path in paths if os.path.exists(path)}
    return dict.fromkeys(paths) | {path: [it.st_mtime_ns, it.st_size] for path, it in found.items()}
