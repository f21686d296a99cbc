"""Whether `bench --by window` cuts Claude Code's history as `ccusage blocks` does.

Takes homes with real transcripts. Exits 1 if a window's ends differ.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from timing import TOKENMAX, measure, print_table


def main(homes: list[Path], cache: str) -> bool:
    rows, agrees = [], True
    for home in homes:
        env = {"HOME": cache, "CLAUDE_CONFIG_DIR": f"{home}/.claude", "PATH": os.environ["PATH"]}
        report = measure([TOKENMAX, "bench", "claude", "--by", "window", "--json"], env=env)
        ours = {
            (row["started_at"], row["ended_at"]): sum(row["totals"].values())
            for row in json.loads(report.stdout)["agents"]["claude"]["breakdown"]
        }
        blocks = measure(["ccusage", "blocks", "--offline", "--json"], env=env)
        theirs = {
            (block["startTime"], block["endTime"]): block["totalTokens"]
            for block in json.loads(blocks.stdout)["blocks"]
            if block["totalTokens"]
        }
        counts = (
            len(ours),
            len(theirs),
            len(ours.keys() & theirs),
            len(ours.items() & theirs.items()),
        )
        rows.append([home.name, *map(str, counts)])
        agrees &= ours.keys() == theirs.keys()
    print_table(["History", "Windows", "ccusage's", "Same ends", "Same tokens too"], rows)
    return agrees


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main([Path(name).resolve() for name in sys.argv[1:]], folder))
