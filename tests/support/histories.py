"""Simulated histories, for counting how often the step change is called a change."""

import math
from collections import Counter
from random import Random

from support.transcripts import INSTALLED
from tokenmax.bench import step
from tokenmax.bench.analysis import compare
from tokenmax.bench.figures import Figures
from tokenmax.bench.install_date import InstalledSpan
from tokenmax.history.columns import Columns
from tokenmax.history.records import Request
from tokenmax.history.times import WEEK


def sample(rng, sessions, scale=1.0):
    """Sessions differ in length and starting size, and each one's context grows as it goes."""
    owners, inputs = [], []
    for session in range(sessions):
        context, pace = rng.lognormvariate(10, 0.4), rng.lognormvariate(7, 0.5)
        for _ in range(1 + int(rng.lognormvariate(2.7, 0.9))):
            owners.append(session)
            inputs.append(round(context * scale))
            context += rng.expovariate(1 / pace)
            if context > 170_000:  # A compaction.
                context = 30_000
    return step.Sample.of(owners, inputs)


def verdicts(histories, before, after, *, scale=1.0):
    rng, found = Random(f"{before} {after}"), Counter()
    for _ in range(histories):
        earlier = sample(rng, before)
        later = sample(rng, after, scale)
        found[step.verdict(step.change_interval(earlier, later))] += 1
    return found


def share_called_a_change(found):
    """Of the histories that had enough data for a verdict."""
    changes = found[step.StepVerdict.DECREASE] + found[step.StepVerdict.INCREASE]
    return changes / (changes + found[step.StepVerdict.NO_CHANGE])


def weekly_history(rng, levels):
    """Fifteen sessions a week around that week's level. The split, at INSTALLED, is halfway."""
    requests = []
    for week, level in enumerate(levels):
        for number in range(15):
            time = INSTALLED + (week - len(levels) // 2) * WEEK + number * 36_000
            size, session = 80_000 * level * rng.lognormvariate(0, 0.25), week * 15 + number
            requests += [(time, session, round(size * part / 4)) for part in range(2, 7)]
    return requests


def step_change(requests, split=INSTALLED):
    """What bench finds in requests of (time, session, input), oldest first."""
    columns = Columns.of(
        [
            Request("", time, str(session), "", "", size, 0, 0, 0, 0)
            for time, session, size in requests
        ]
    )
    return compare(Figures(columns), [InstalledSpan(split)]).step_change


def drifting(histories, weeks, *, scale=1.0, spread=0.25, memory=0.0, trend=0.0):
    """Verdicts where each week has a level of its own, which keeps `memory` of the last one's."""
    rng, found = Random(weeks), Counter()
    for _ in range(histories):
        level, levels = rng.gauss(0, spread), []
        for week in range(weeks):
            levels.append(math.exp(level + trend * week) * (scale if week >= weeks // 2 else 1))
            level = memory * level + rng.gauss(0, spread * math.sqrt(1 - memory**2))
        found[step_change(weekly_history(rng, levels)).verdict] += 1
    return found
