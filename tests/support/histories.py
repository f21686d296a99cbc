"""Simulated histories, for counting how often the step change is called a change."""

from collections import Counter
from random import Random

from tokenmax.measure.usage import step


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
    changes = found[step.Verdict.DECREASE] + found[step.Verdict.INCREASE]
    return changes / (changes + found[step.Verdict.NO_CHANGE])
