import csv

import pytest

from tokenmax.report import formats


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (formats.count(12345.6), "12,346"),
        (formats.compact(999_600), "1M"),
        (formats.compact(12_345), "12.3k"),
        (formats.dollars(1234.5), "$1,234.50"),
        (formats.dollars(-0.07963), "-$0.0796"),
        (formats.dollars(None), "unpriced"),
        (formats.percent(-0.0001), "0.0%"),
        (formats.change(0.05), "+5.0%"),
        (formats.plural(1, "task"), "1 task"),
    ],
)
def test_numbers(shown, expected):
    assert shown == expected


def test_text_in_a_csv_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    row = ["=1+1", "\t@x", "-a", 'a,"b"\r=c', -1.5, None]
    formats.write_csv(tmp_path / "out.csv", "abcdef", [row])
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file))[1] == ["'=1+1", r"'\t@x", "'-a", r'a,"b"\r=c', "-1.5", ""]
