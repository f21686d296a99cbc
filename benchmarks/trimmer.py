"""What survives of real output: with Claude Code's own cut, and with our trimmer before it.

    python benchmarks/trimmer.py FOLDER...

A folder has NAME.log.gz for each case in its cases.json, a list of {name, command, exit} with
either `must_keep`, the texts that explain the failure, or `whole: true` for output that is data.
"""

import gzip
import json
import re
import sys
from pathlib import Path

from timing import print_table

from tokenmax.adapters.claude.trim import failure_cut, success_cut
from tokenmax.hook.policy import excerpt_of

COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
SAVED = f"/home/you/.claude/projects/shop/{'0' * 36}/tool-results/tokenmax-0123456789.txt"


def as_shown(command: str, text: str, exit_code: int) -> tuple[str, str]:
    """Without the trimmer, and with it."""
    own_cut = failure_cut if exit_code else success_cut
    excerpt = excerpt_of(command, text, own_cut, ())
    return own_cut(text), own_cut(excerpt.text(SAVED) if excerpt else text)


def rows(folder: Path) -> list[list[str]]:
    results: dict[str, list[tuple[bool, bool, int, int, int]]] = {"logs": [], "data": []}
    for case in json.loads((folder / "cases.json").read_bytes()):
        packed = (folder / f"{case['name']}.log.gz").read_bytes()
        text = gzip.decompress(packed).decode(errors="replace")
        shown = as_shown(case["command"], text, case["exit"])
        needed = case.get("must_keep") or [COLOUR.sub("", text)]
        alone, ours = (all(part in COLOUR.sub("", one) for part in needed) for one in shown)
        if alone and not ours:
            print(f"Worse than the default: {case['name']}", file=sys.stderr)
        sizes = (len(one.encode()) for one in (text, *shown))
        results["data" if case.get("whole") else "logs"].append((alone, ours, *sizes))
    return [
        [
            f"{folder.name}: {len(found)} {kind}",
            *(str(sum(case[column] for case in found)) for column in (0, 1)),
            str(sum(alone and not ours for alone, ours, *_ in found)),
            *(f"{sum(case[column] for case in found) // len(found):,}" for column in (2, 3, 4)),
        ]
        for kind, found in results.items()
        if found
    ]


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    print_table(
        ["Output", "Kept, default", "Kept, trimmed", "Worse", "Mean bytes", "Default", "Trimmed"],
        [row for name in sys.argv[1:] for row in rows(Path(name))],
    )
