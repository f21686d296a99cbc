"""How often the interval holds a known effect. Run with -s to see the shares."""

from random import Random

import pytest

from tokenmax.trial.report import estimate

TRIALS = 400
TRUE_RATIO = 0.8


@pytest.mark.parametrize("between_tasks", [0, 0.1, 0.3])
@pytest.mark.parametrize(("tasks", "reps"), [(estimate.MIN_TASKS, 1), (6, 3), (17, 10)])
def test_the_interval_covers_a_known_effect(monkeypatch, tasks, reps, between_tasks):
    monkeypatch.setattr(estimate, "DRAWS", 500)
    monkeypatch.setattr(estimate, "RUN_DRAWS", 50)
    rng = Random(1)

    def task():
        def costs(level):
            return [level * rng.lognormvariate(0, 0.2) for _ in range(reps)]

        level, effect = rng.lognormvariate(0, 1), rng.lognormvariate(0, between_tasks)
        return estimate.Pairing(str(level), costs(level), costs(level * effect * TRUE_RATIO), 0)

    intervals = (estimate.ratio_interval([task() for _ in range(tasks)]) for _ in range(TRIALS))
    covered = sum(interval.spans(TRUE_RATIO) for interval in intervals) / TRIALS
    print(f"{tasks} tasks x {reps}, spread {between_tasks}: {covered:.1%}")
    # With one effect on all tasks, resampling both tasks and runs counts the noise twice.
    assert 0.925 <= covered <= (0.985 if between_tasks else 0.998)
