"""What the start of every request is made of, and which of it was offered and never used."""

from collections import defaultdict
from collections.abc import Iterable
from typing import get_args

import msgspec

from tokenmax.audit.causes import Causes
from tokenmax.history.events import PrefixPart, Thread

PARTS: tuple[PrefixPart, ...] = get_args(PrefixPart)
# The parts whose use a transcript shows.
CALLABLE: tuple[PrefixPart, ...] = ("tools", "skills", "mcp_servers")
Used = dict[PrefixPart, set[str]]


class Item(msgspec.Struct):
    part: PrefixPart
    name: str
    tokens: int  # At its largest.
    conversations: int
    cost_usd: float
    unused: bool


class Prefix(msgspec.Struct):
    median_tokens: int | None
    by_part: dict[str, float]  # Dollars; `not_recorded` is what the transcripts do not show.
    items: list[Item]  # The dearest first.


def in_use(threads: Iterable[Thread]) -> Used:
    used: Used = {part: set() for part in PARTS}
    for thread in threads:
        for part, names in thread.used.items():
            used[part] |= names
    return used


def anatomy(causes: Causes, used: Used, bytes_per_token: float) -> Prefix:
    # The largest size, the number of conversations and the cost.
    sums: dict[tuple[PrefixPart, str], list[float]] = defaultdict(lambda: [0, 0, 0])
    for conversation, cost in causes.prefixes:
        offered = conversation.thread.offered
        listed = sum(sum(sizes.values()) for sizes in offered.values())
        per_byte = cost / max(conversation.prefix * bytes_per_token, listed, 1)
        for part, sizes in offered.items():
            for name, size in sizes.items():
                figures = sums[part, name]
                figures[:] = max(figures[0], size), figures[1] + 1, figures[2] + size * per_byte
    items = []
    for (part, name), (most, count, cost) in sums.items():
        unused = part in CALLABLE and name not in used[part]
        items.append(Item(part, name, round(most / bytes_per_token), int(count), cost, unused))
    by_part: dict[str, float] = {
        part: sum(item.cost_usd for item in items if item.part == part) for part in PARTS
    }
    by_part["not_recorded"] = max(causes.dollars["prefix"] - sum(by_part.values()), 0)
    sizes_in_order = sorted(conversation.prefix for conversation, _ in causes.prefixes)
    median = round(sizes_in_order[len(sizes_in_order) // 2]) if sizes_in_order else None
    return Prefix(median, by_part, sorted(items, key=lambda item: (-item.cost_usd, item.name)))
