"""tests/windows.txt is read only under Wine, where one stale name stops the whole run."""

from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_listed_test_exists():
    for line in (ROOT / "tests/windows.txt").read_text("utf-8").split():
        file, _, name = line.partition("::")
        assert f"def {name}(" in (ROOT / file).read_text("utf-8") or not name, line
