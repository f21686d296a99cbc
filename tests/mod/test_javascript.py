"""The mod's rules, under node's test runner."""

import json
import subprocess
from pathlib import Path

import msgspec
import pytest
from support.agents import host_of
from support.machine import find_real

from tokenmax.adapters.claude.settings import generation
from tokenmax.history.pricing.prices import PriceList, model_names

pytestmark = pytest.mark.real


def prices_of_pinged_models(machine):
    prices = PriceList(host_of(machine))
    names = (name for name in model_names() if name.startswith("claude-"))
    new = (name for name in names if (4, 6) <= generation(name) < (9, 9))
    found = {name: msgspec.to_builtins(it[-1]) for name in new if (it := prices.schedule(name))}
    assert {"claude-opus-5-6", "claude-sonnet-4-6"} <= found.keys()
    return found


@pytest.mark.parametrize("lever", ["keep-warm", "prune"])
def test_the_rules_hold_against_a_fake_agent(machine, lever):
    env = machine.env | {"PRICES": json.dumps(prices_of_pinged_models(machine))}
    argv = [find_real("node"), "--test", Path(__file__).with_name(f"{lever}.test.mjs")]
    done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr
