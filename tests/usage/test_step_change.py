"""The interval is honest: few false alarms, and a real change is found."""

from collections import Counter
from random import Random

import pytest
from support.histories import sample, share_called_a_change, verdicts

from tokenmax.measure.usage import step


@pytest.mark.parametrize("sessions", [(15, 15), (80, 30)])
def test_about_one_history_in_twenty_with_no_change_is_called_a_change(sessions):
    assert 0.02 <= share_called_a_change(verdicts(400, *sessions)) <= 0.08


def test_resampling_single_turns_instead_would_raise_far_more_alarms():
    rng, found = Random(0), Counter()
    for _ in range(40):
        sides = (sample(rng, 30).inputs for _ in range(2))
        by_turn = (step.Sample.of(range(len(inputs)), inputs) for inputs in sides)
        found[step.verdict(step.change_interval(*by_turn))] += 1

    assert share_called_a_change(found) > 0.4


def test_a_real_fall_is_found():
    assert verdicts(20, 200, 200, scale=0.7) == {step.Verdict.DECREASE: 20}


def test_one_long_session_among_short_ones_is_too_little_data():
    lopsided = step.Sample.of([0] * 500 + list(range(1, 21)), range(1000, 1520))

    assert step.change_interval(lopsided, sample(Random(0), 50)) is None


def test_turns_that_are_all_alike_show_no_change():
    alike = step.Sample.of(range(10), [1000] * 10)

    assert step.verdict(step.change_interval(alike, alike)) == "no detectable change"
