"""How often `tokenmax bench` finds a change. Seeded, so figures repeat.

python benchmarks/step_change.py            on simulated histories
python benchmarks/step_change.py HOME...    the placebo test: every day of each home's real history
                                            is tried as a made-up install date
"""

import argparse
import math
import sys
from collections import Counter
from pathlib import Path

from timing import print_table

from tokenmax.bench import step
from tokenmax.bench.step import StepVerdict
from tokenmax.history.times import DAY, WEEK
from tokenmax.recipes import AGENTS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.histories import drifting, share_called_a_change, step_change
from support.transcripts import requests_in

SIMULATIONS = {
    **{f"{weeks} independent weeks": {"weeks": weeks} for weeks in (4, 8, 12, 24)},
    "12 weeks, falling 6% a week": {"weeks": 12, "spread": 0.1, "trend": -0.06},
    "12 weeks, correlated 0.5 with the week before": {"weeks": 12, "memory": 0.5},
}
CHANGES = (StepVerdict.DECREASE, StepVerdict.INCREASE)


def simulate(histories):
    def found(shape, scale):
        return drifting(histories, scale=scale, **shape)[StepVerdict.DECREASE] / histories

    print_table(
        ["history", "false alarms", "a 30% fall is found", "a halving is found"],
        (
            [
                name,
                f"{share_called_a_change(drifting(histories, **shape)):.1%}",
                *(f"{found(shape, scale):.0%}" for scale in (0.7, 0.5)),
            ]
            for name, shape in SIMULATIONS.items()
        ),
    )


def by_sessions_alone(requests, split):
    """The verdict if conversations were independent of each other."""
    sides = ([row[1:] for row in requests if (row[0] < split) == first] for first in (True, False))
    samples = (step.Sample.of(*zip(*side, strict=True)) for side in sides)
    return step.verdict(step.change_interval(*samples))


def placebo(requests):
    first, last, tally = requests[0][0], requests[-1][0], Counter()
    for split in range(int(first // DAY + 1) * DAY, math.ceil(last), DAY):
        verdict = step_change(requests, split).verdict
        tally["dates"] += 1
        tally["with enough data"] += verdict != StepVerdict.TOO_LITTLE_DATA
        tally["false alarms"] += verdict in CHANGES
        tally["by conversations alone"] += by_sessions_alone(requests, split) in CHANGES
        if verdict != StepVerdict.TOO_LITTLE_DATA and first + 5 * WEEK < split < last - 5 * WEEK:
            halved = [(at, key, size // 2 if at >= split else size) for at, key, size in requests]
            tally["halvings planted"] += 1
            tally["found"] += step_change(halved, split).verdict == StepVerdict.DECREASE
    return tally


def try_homes(homes):
    tallies = {}
    for home in homes:
        for agent in AGENTS:
            found = requests_in(home, agent)
            requests = [(each.time, each.session, each.context) for each in found]
            if requests and (tally := placebo(requests)):
                tallies[f"{home.name}, {agent}"] = tally
    tallies["all"] = sum(tallies.values(), Counter())
    columns = ["dates", "with enough data", "false alarms", "by conversations alone"]
    columns += ["halvings planted", "found"]
    print_table(
        ["history", *columns],
        ([name, *(str(tally[key]) for key in columns)] for name, tally in tallies.items()),
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("homes", nargs="*", type=Path, help="with .claude, .codex or .gemini")
    parser.add_argument("--histories", type=int, default=500, help="simulated for each figure")
    options = parser.parse_args()
    try_homes(options.homes) if options.homes else simulate(options.histories)


if __name__ == "__main__":
    main()
