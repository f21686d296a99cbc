"""How often `tokenmax bench` calls a simulated history a change. Seeded, so figures repeat."""

import argparse
import sys
from pathlib import Path

from timing import print_table

from tokenmax.measure.usage.step import Verdict

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.histories import share_called_a_change, verdicts

SESSIONS = [(10, 10), (20, 20), (50, 50), (100, 15), (300, 300)]


def row(histories, before, after):
    same = verdicts(histories, before, after)
    fallen = verdicts(histories // 5, before, after, scale=0.7)
    return [
        f"{before}, {after}",
        f"{same[Verdict.TOO_LITTLE_DATA] / histories:.0%}",
        f"{share_called_a_change(same):.1%}",
        f"{share_called_a_change(fallen):.0%}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=1000, help="with no change, for each row")
    histories = parser.parse_args().histories
    print_table(
        ["sessions before, after", "too little data", "false alarms", "a 30% fall is found"],
        (row(histories, before, after) for before, after in SESSIONS),
    )


if __name__ == "__main__":
    main()
