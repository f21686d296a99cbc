"""Writes 36 rules, whose calls of notify() take six shapes."""

import itertools
from pathlib import Path

PARTS = ["disk", "queue", "cache", "replica", "uplink", "battery"]
GAUGES = ["load", "errors", "latency", "churn", "heat", "backlog"]
# A call, and the reading above which it is urgent.
SHAPES = [
    ("notify(text, TEAM)", 100),
    ("notify(text, TEAM, True)", 0),
    ("notify(text, TEAM, urgent=reading > 90)", 90),
    ("notify(team=TEAM, text=text, urgent=False)", 100),
    ("notify(\n            text,\n            TEAM,\n            reading > 75,\n        )", 75),
    ("notify(', '.join([text]), team=TEAM)", 100),
]
RULE = '''"""Watches {name}."""

from alerts.outbox import notify

TEAM = "{team}"


def evaluate(reading):
    if reading > 50:
        text = f"{name} is at {{reading}}: notify(on-call) if it lasts"
        {call}
'''
RULES = [
    (f"{part}_{gauge}", f"team-{part}", *SHAPES[(index + index // 6) % 6])
    for index, (part, gauge) in enumerate(itertools.product(PARTS, GAUGES))
]

if __name__ == "__main__":
    Path("alerts/rules").mkdir()
    for name, team, call, _ in RULES:
        Path(f"alerts/rules/{name}.py").write_text(RULE.format(name=name, team=team, call=call))
