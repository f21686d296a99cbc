"""A trial of OpenCode counts from its database, for its output leaves out subagents."""

import pytest
from support.agents import OPENCODES
from support.model import ScriptedModel
from support.trials import CONTROL, KEY, Lab

from tokenmax.headless.script import Call, Say, Shell, Usage

SERVED = Usage(input=10, cache_read=2000, cache_write=1000, output=100)


def lab_for(machine, release):
    lab = Lab(machine, release)
    lab.agent, machine.env["ANTHROPIC_API_KEY"] = "opencode", KEY
    return lab


@pytest.mark.real
@pytest.mark.parametrize(("release", "ttl"), list(zip(OPENCODES, ("5m", "1h"), strict=True)))
def test_a_subagents_requests_count_at_the_price_of_the_arms_cache(machine, release, ttl):
    lab, task = lab_for(machine, release), {"description": "Do it", "prompt": "Write done.txt."}
    delegate = Call("subagent", task | {"agent": "general"})
    if release == "opencode-1":
        delegate = Call("task", task | {"subagent_type": "general"})
    script = [delegate, Shell("touch done.txt"), Say("Written."), Say("Done.")]
    with ScriptedModel(script, usage=SERVED) as model:
        provider = {"anthropic": {"options": {"baseURL": f"{model.url}/v1"}}}
        arm = CONTROL | {"settings": {"provider": provider, "enabled_providers": ["anthropic"]}}
        lab.write(arms=[arm | {"levers": {"cache-ttl": ttl} if ttl == "1h" else {}}])
        lab.run()

    (run,) = lab.runs()
    assert (run.passed, run.turns, len(model.ledger)) == (True, 4, 4)
    assert (run.input, run.cache_read, run.cache_write, run.output) == model.usage
    write = {"5m": 2.5, "1h": 4}[ttl]
    assert ("'ttl': '1h'" in str(model.requests[1].body)) == (ttl == "1h")
    assert run.cost_usd == pytest.approx(4 * (10 * 2 + 2000 * 0.1 + 1000 * write + 100 * 10) / 1e6)


@pytest.mark.real
def test_an_hour_that_could_not_be_priced_is_refused(machine):
    lab = lab_for(machine, "opencode-2")
    lab.write(arms=[CONTROL | {"settings": {"provider": {"x": {"cache": {"ttl": "1h"}}}}}])

    assert "priced too low" in str(lab.rehearse(code=None))
