"""Dates and time zones as users type them."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenmax.history import times


@pytest.mark.parametrize(
    ("text", "zone", "start", "end"),
    [
        *(
            (day, "UTC", "2026-02-01T00:00", "2026-02-02T00:00")
            for day in ("2026-02-01", "20260201", "2026/2/1", " 2026.02.01 ")
        ),
        ("2026-12", "utc", "2026-12-01T00:00", "2027-01-01T00:00"),
        ("2026-03-29", "europe/paris", "2026-03-28T23:00", "2026-03-29T22:00"),  # 23 hours
        ("2026-02-01 09:00", "UTC+5:30", "2026-02-01T03:30", "2026-02-01T03:30"),
        ("2026-02-01T09:00Z", "-08", "2026-02-01T09:00", "2026-02-01T09:00"),
    ],
)
def test_a_date_is_a_whole_day_in_its_zone(text, zone, start, end):
    parsers = (times.parse_since, times.parse_until)

    found = [times.iso(parse(text, 0, times.parse_zone(zone)))[:16] for parse in parsers]

    assert found == [start, end]


@pytest.mark.parametrize("text", ["Paris", "Europe", "../etc", "+25", "", "a" * 999, "a\0"])
def test_an_unknown_zone_is_refused(text):
    with pytest.raises(ValueError, match=r"time zone|offset"):
        times.parse_zone(text)


@given(
    st.text("0123456789-/.T:+dw ") | st.dates().map(str) | st.datetimes().map(str),
    st.sampled_from(["UTC", "local", "-12", "Pacific/Kiritimati"]),
)
def test_any_text_is_refused_or_gives_a_time_that_prints(text, name):
    zone, time = times.parse_zone(name), 0
    with suppress(ValueError):
        time = times.parse_until(text, 1.8e9, zone)
        assert times.parse_since(text, 1.8e9, zone) <= time
    assert times.iso_minute(time, zone)
