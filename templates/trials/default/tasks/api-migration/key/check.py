import importlib
import sys

from build import RULES

sys.path.append(".")
from alerts import outbox

assert not hasattr(outbox, "notify"), "notify() is still defined"
for name, team, _, urgent_above in RULES:
    rule = importlib.import_module(f"alerts.rules.{name}")
    assert not hasattr(rule, "notify"), name
    for reading in (20, 55, 80, 99):
        outbox.SENT.clear()
        rule.evaluate(reading)
        text = f"{name} is at {reading}: notify(on-call) if it lasts"
        message = (team, text, "high" if reading > urgent_above else "normal")
        assert ([message] if reading > 50 else []) == outbox.SENT, (name, reading)
