import sys

sys.path.append(".")
from durations import seconds

for text, expected in [("7s", 7), ("2h15m", 8100), ("1d1h1m1s", 90061)]:
    assert seconds(text) == expected, text
