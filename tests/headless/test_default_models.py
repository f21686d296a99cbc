"""The models that we name by default are ones that the tested agents still offer."""

import json
import subprocess

import pytest
from support.agents import host_of, run_agent

from tokenmax.headless.launch import launcher
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.pricing.rates import Tokens


def defaults(agent):
    return launcher(agent).DEFAULT_MODEL, launcher(agent).SMALL_MODEL


@pytest.mark.real
def test_codex_lists_them_and_proposes_no_successor(machine):
    machine.add_real("codex")
    argv = [machine.bin / "codex", "debug", "models", "--bundled"]
    done = subprocess.run(argv, cwd=machine.project, env=machine.env, capture_output=True)

    models = json.loads(done.stdout)["models"]

    assert set(defaults("codex")) <= {model["slug"] for model in models if not model.get("upgrade")}


@pytest.mark.real
@pytest.mark.parametrize(
    ("alias", "ours"), [*zip(("flash", "flash-lite"), defaults("gemini"), strict=True)]
)
def test_they_are_what_gemini_clis_aliases_stand_for(machine, alias, ours):
    model, _ = run_agent(machine, "gemini", model=alias)

    assert model.requests[0].model == ours


@pytest.mark.parametrize("model", [*defaults("codex"), *defaults("gemini")])
def test_they_have_a_price(machine, monkeypatch, model):
    monkeypatch.setenv("XDG_CACHE_HOME", str(machine.tmp))

    assert PriceList(host_of(machine)).cost(model, Tokens(1000)) > 0
