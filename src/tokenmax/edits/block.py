"""A block of Markdown between two marker lines."""

import re
from functools import lru_cache

from tokenmax.edits.base import (
    BOM,
    CREATED_FILE,
    Facts,
    Unsafe,
    decode,
    encode,
    line_at,
    newline_of,
    starting_facts,
)

START = "<!-- tokenmax:start -->"
END = "<!-- tokenmax:end -->"
# Four spaces would make the line a code sample.
MARKER = re.compile(
    r"(?:^|(?<=\A\ufeff)) {0,3}<!-- tokenmax:(start|end) -->[ \t]*(\r?\n|\Z)", re.MULTILINE
)
LEAD = "lead"  # how many line ends we added before the block


class Block:
    def read(self, data: bytes | None) -> list[str]:
        text = decode(data)
        if markers := _markers(text):
            body = text[markers[0].end() : markers[1].start()]
            return [body.replace("\r\n", "\n").strip("\n")]
        return []

    def put(
        self, data: bytes | None, content: str, facts: Facts, old: str | None = None
    ) -> tuple[bytes, Facts]:
        text = decode(data)
        if markers := _markers(text):
            start, end = markers
            body = f"{content}\n".replace("\n", start[2])
            return encode(text[: start.end()] + body + text[end.start() :]), facts
        lead = 0 if text in ("", BOM) else 1 if text.endswith("\n") else 2
        block = "\n" * lead + f"{START}\n{content}\n{END}\n"
        text += block.replace("\n", newline_of(text))
        _markers(text)  # refuses a block that has landed in an open code fence
        return encode(text), starting_facts(data, facts) | {LEAD: lead}

    def remove(self, data: bytes, content: str, facts: Facts) -> tuple[bytes | None, Facts]:
        text = decode(data)
        start, end = _markers(text)
        above, below, newline = text[: start.start()], text[end.end() :], start[2]
        if facts.get(LEAD) in (1, 2) and above.endswith(("\n" + newline, BOM + newline)):
            above = above.removesuffix(newline)
            # Text added below since needs the line end that the user's last line lacked.
            if facts[LEAD] == 2 and not below:
                above = above.removesuffix(newline)
        rest = encode(above + below)
        return (None if not rest and facts.get(CREATED_FILE) else rest), {}

    def assumed_facts(self) -> Facts:
        return {CREATED_FILE: True, LEAD: 1}


def end_offset(data: bytes) -> int | None:
    """How many bytes of the file an agent must read to get the whole block."""
    text = decode(data)
    markers = _markers(text)
    return len(encode(text[: markers[1].start()])) if markers else None


@lru_cache(maxsize=8)
def _markers(text: str) -> tuple[re.Match[str], ...]:
    """The start and end marker, or nothing. Markers in a code fence are the user's text."""
    found = list(MARKER.finditer(text)) if "<!-- tokenmax:" in text else []
    if found and any(text.find(fence, 0, found[-1].start()) >= 0 for fence in ("```", "~~~")):
        from tokenmax.edits.fences import outside_fences  # slow to import, as is its parser

        outside = set(outside_fences(text, [marker.start() for marker in found]))
        found = [marker for marker in found if marker.start() in outside]
    for position, marker in enumerate(found):
        if position > 1 and marker[1] == "start":
            cause = "the tokenmax block is in the file twice"
            hint = "Delete one of the two blocks with its markers, then retry."
        elif marker[1] == "end" and position != 1:
            cause = "a tokenmax end marker has no start marker"
            hint = f"Delete that line, or add {START} where the block begins, then retry."
        elif marker[1] == "start" and position == 1:
            cause = "the tokenmax start marker is doubled"
            hint = f"Delete the extra marker, or add {END} where the first block ends, then retry."
        elif len(found) == 1:
            cause = "the tokenmax block has no end marker"
            hint = f"Add {END} where the block ends, or delete the start marker, then retry."
        else:
            continue
        raise Unsafe(cause, hint, line_at(text, marker.start()))
    return tuple(found)
