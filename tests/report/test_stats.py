import math
import statistics
from collections import Counter
from random import Random

import pytest

from tokenmax.report import stats

DRAWS = 2000


def test_percentiles_interpolate():
    assert [stats.percentile([10, 20, 40], share) for share in (0, 0.25, 0.75, 1)] == [
        10,
        15,
        30,
        40,
    ]
    assert stats.interval(range(1001)) == pytest.approx((25, 975))


def test_few_units_widen_the_interval():
    widths = [
        high - low for low, high in (stats.interval(range(1001), units=n) for n in (5, 20, 10**6))
    ]
    assert widths[0] > widths[1] > widths[2] == pytest.approx(950, abs=0.1)


@pytest.mark.parametrize(("size", "t"), [(2, 12.706), (5, 2.776), (6, 2.571), (31, 2.042)])
def test_student_interval_follows_the_table(size, t):
    values = list(range(size))
    reach = t * statistics.stdev(values) / math.sqrt(size)
    low, high = stats.student_interval(values)
    assert ((low + high) / 2, (high - low) / 2) == pytest.approx(((size - 1) / 2, reach), rel=0.002)


@pytest.mark.parametrize("size", [1, 3, 129, 200, 256, 300])
def test_every_unit_is_equally_likely(size):
    draws = list(stats.resamples(range(size), Random(1), 1000))
    picks = Counter(unit for draw in draws for unit in draw)
    assert [len(draw) for draw in draws] == [size] * 1000
    assert all(850 < picks[unit] < 1150 for unit in range(size))


@pytest.mark.parametrize("pools", [32, stats.POOLS])
@pytest.mark.parametrize("size", [20, 5000])
def test_draws_of_a_mean_have_its_standard_error(size, pools):
    rng = Random(1)
    values = [rng.expovariate(1) for _ in range(size)]
    draws = stats.resampled_means(values, rng, DRAWS, pools)
    error = statistics.pstdev(values) / math.sqrt(size)
    assert statistics.stdev(draws) == pytest.approx(error, rel=0.05)
    assert statistics.fmean(draws) == pytest.approx(statistics.fmean(values), abs=error / 10)


def test_equal_values_have_no_spread():
    assert set(stats.resampled_means([7] * 500, Random(1), DRAWS, stats.POOLS)) == {7}
