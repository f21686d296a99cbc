"""Joins the files of one agent, so that each request counts once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from operator import attrgetter

import msgspec

from tokenmax import registry
from tokenmax.history.pricing.prices import Tokens
from tokenmax.history.records import Reading, Request
from tokenmax.recipes import AGENTS

# Session, project, model, tier, and whether the output is a placeholder.
Origin = tuple[str, str, str, str, bool]
ORIGIN = attrgetter("session", "project", "model", "tier", "placeholder")


class Block(msgspec.Struct):
    """Requests as columns, so that a long history needs no object for each of them."""

    origins: list[Origin]
    origin: list[int]  # Positions in `origins`.
    key: list[str]
    time: list[float]
    counters: list[list[int]]  # A column for each field of Tokens.

    @classmethod
    def of(cls, requests: Sequence[Request]) -> "Block":
        origins: dict[Origin, int] = defaultdict(count().__next__)
        origin = list(map(origins.__getitem__, map(ORIGIN, requests)))
        keys, times = [each.key for each in requests], [each.time for each in requests]
        counters = [list(map(attrgetter(name), requests)) for name in Tokens._fields]
        return cls(list(origins), origin, keys, times, counters)

    def requests(self) -> list[Request]:
        origins = map(self.origins.__getitem__, self.origin)
        rows = zip(self.key, self.time, origins, *self.counters, strict=True)
        return [Request(key, time, *at[:3], *counts, *at[3:]) for key, time, at, *counts in rows]


class Digest(msgspec.Struct):
    """A reading whose requests have moved into a block."""

    block: Block
    rest: Reading

    @classmethod
    def of(cls, reading: Reading) -> "Digest":
        return cls(Block.of(reading.requests), msgspec.structs.replace(reading, requests=[]))


def each_once(digests: Sequence[Digest], agent: str | None = None) -> Block:
    """Oldest first. Of several copies, the earliest says when and where, the fullest how much."""
    threads = [digest.rest.thread for digest in digests if digest.rest.thread]
    forks = filter(None, (registry.find(name, "forks") for name in ([agent] if agent else AGENTS)))
    settled = [request for part in forks for request in part.settle(threads)]
    copies = _concatenated([*(digest.block for digest in digests), Block.of(settled)])
    keys, output = copies.key, copies.counters[-1]
    earliest: dict[str, int] = {}
    for row in sorted(range(len(keys)), key=copies.time.__getitem__):
        first = earliest.setdefault(keys[row], row)
        if output[row] > output[first]:
            for column in copies.counters:
                column[first] = column[row]
            earlier, fuller = (copies.origins[copies.origin[at]] for at in (first, row))
            copies.origin[first] = len(copies.origins)
            copies.origins.append((*earlier[:3], *fuller[3:]))
    rows = list(earliest.values())
    return Block(
        copies.origins,
        [copies.origin[row] for row in rows],
        list(earliest),
        [copies.time[row] for row in rows],
        [[column[row] for row in rows] for column in copies.counters],
    )


def _concatenated(blocks: Iterable[Block]) -> Block:
    whole = Block.of([])
    for block in blocks:
        whole.origin += map(len(whole.origins).__add__, block.origin)
        whole.origins += block.origins
        whole.key += block.key
        whole.time += block.time
        for column, more in zip(whole.counters, block.counters, strict=True):
            column += more
    return whole
