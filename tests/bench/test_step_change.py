"""The interval is honest: few false alarms, and a real change is found."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import transcripts as make
from support.histories import drifting, sample, share_called_a_change, step_change, verdicts
from support.transcripts import DAY, INSTALLED, Turn

from tokenmax.bench import step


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
    assert verdicts(20, 200, 200, scale=0.7) == {step.StepVerdict.DECREASE: 20}


def test_one_long_session_among_short_ones_is_too_little_data():
    lopsided = step.Sample.of([0] * 500 + list(range(1, 21)), range(1000, 1520))

    assert step.change_interval(lopsided, sample(Random(0), 50)) is None


def test_turns_that_are_all_alike_show_no_change():
    alike = step.Sample.of(range(10), [1000] * 10)

    assert step.verdict(step.change_interval(alike, alike)) == "no detectable change"


@pytest.mark.parametrize("weeks", [4, 12])
def test_weeks_that_differ_by_themselves_are_seldom_called_a_change(weeks):
    assert share_called_a_change(drifting(150, weeks)) <= 0.08


def test_a_steady_fall_is_not_credited_to_whatever_happened_halfway():
    assert share_called_a_change(drifting(60, 12, spread=0.05, trend=-0.06)) <= 0.1


def test_a_halving_stands_out_from_twelve_such_weeks():
    assert drifting(60, 12, scale=0.5)[step.StepVerdict.DECREASE] >= 54


@pytest.mark.parametrize(
    ("days", "needed", "said"),
    [
        (range(-20, 6), {"before": 0, "after": 1}, "1 more week of use after the install."),
        (range(-6, 6), {"before": 1, "after": 1}, "The time before the install has too little"),
        ([*range(-14, 7), *range(7), 8], {"before": 0, "after": 1}, "1 more week of use after"),
    ],
)
def test_too_few_weeks_are_counted_and_the_figures_still_shown(machine, days, needed, said):
    make.mark_installed(machine.home)
    for day in days:
        make.claude_session(machine.home, [Turn(INSTALLED + day * DAY, 500 if day >= 0 else 1000)])

    found, shown = machine.json("bench")["agents"]["claude"], machine.run("bench").stdout

    change = found["step_change"]
    assert (change["verdict"], change["weeks_needed"]) == ("too little data", needed)
    assert change["input_tokens_pct"] == -50
    assert "-50.0%" in shown
    assert said in shown


SIDE = st.lists(
    st.tuples(st.integers(1, 60 * DAY), st.integers(0, 30), st.integers(0, 10**12)), min_size=8
)


@given(SIDE, SIDE)
def test_any_history_gets_an_interval_around_its_figure_or_none(before, after):
    requests = [(INSTALLED - ago, *rest) for ago, *rest in before]
    requests += [(INSTALLED + later, *rest) for later, *rest in after]

    found = step_change(sorted(requests))

    if found.interval:
        slack = 1e-6 * (1 + abs(found.input))
        assert -1 <= found.interval.low <= found.input + slack
        assert found.input - slack <= found.interval.high
    else:
        assert found.verdict == "too little data"
