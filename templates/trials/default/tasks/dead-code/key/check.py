import importlib
import sys

from build import FUNCTIONS, PIPELINE, chain

sys.path.append(".")
live = {function for start in PIPELINE for function in chain(start)}
for module, verb in FUNCTIONS:
    name = f"{verb}_{module}"
    found = getattr(importlib.import_module(f"steps.{module}"), name, None)
    if (module, verb) in live:
        value = 7
        for step in reversed(chain((module, verb))):
            value = (value * 31 + FUNCTIONS.index(step)) % 1000003
        assert found and found(7) == value, f"{name} is needed as it was"
    else:
        assert not found, f"{name} is dead, and still there"
