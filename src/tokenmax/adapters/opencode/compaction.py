"""Where each release compacts, given a model's limit and the user's buffer."""

import math
import re
from bisect import bisect_left
from collections.abc import Mapping
from typing import Any, NamedTuple

MOST_OUTPUT, RESERVED = 32_000, 20_000  # release 1
SHARE, LEAST_BUFFER = 0.15, 16_000  # release 2


class Threshold(NamedTuple):
    is_first_release: bool
    buffer: Any = None  # tokens; in release 2 also a percentage

    def compacts_at(self, limit: Mapping[str, int]) -> float:
        context, most = limit.get("context", 0), limit.get("input", 0)
        output = min(limit.get("output", MOST_OUTPUT), MOST_OUTPUT)
        buffer = self.buffer if type(self.buffer) is int else None
        if self.is_first_release:
            reserved = min(RESERVED, output) if buffer is None else buffer
            return max(0, most - reserved if most else context - output) if context else math.inf
        if not (size := min(most or context, context or most)):
            return math.inf
        if share := re.fullmatch(r"(\d{1,3}(\.\d+)?)%", str(self.buffer)):
            buffer = round(size * float(share[1]) / 100)
        if buffer is None or buffer >= size:
            buffer = max(int(size * SHARE), LEAST_BUFFER if size >= 2 * LEAST_BUFFER else 0)
        return size - buffer

    def input_for(self, tokens: int, limit: Mapping[str, int], ceiling: int) -> int | None:
        """The `limit.input` below the ceiling with which it compacts there, if there is one."""

        def compacts_at(size: int) -> float:
            return self.compacts_at({**limit, "input": size})

        # Release 2 disregards a buffer that is not below the limit.
        least = tokens + (self.buffer if type(self.buffer) is int else 0)
        size = least + bisect_left(range(least, ceiling), float(tokens), key=compacts_at)
        return size if size < ceiling and compacts_at(size) == tokens else None
