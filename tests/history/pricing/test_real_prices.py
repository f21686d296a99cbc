"""bench's dollars against what the real agents report, or ask for, from a scripted model."""

import json

import pytest
from support.agents import run_agent

from tokenmax.headless.apis import anthropic
from tokenmax.headless.script import Say, Shell, Usage

pytestmark = pytest.mark.real

ONE_HOUR = {
    "cache_creation": {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 5000}
}
SEARCHES = {"server_tool_use": {"web_search_requests": 3}}
ADVICE = {"type": "advisor_message", "model": "claude-opus-5-6", "output_tokens": 900}
ADVICE |= {"input_tokens": 8000, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}


@pytest.mark.parametrize(
    ("model", "more_usage"),
    [
        ("default", {}),
        ("default", {"speed": "fast"}),
        ("claude-opus-4-7", {"speed": "fast"}),
        ("sonnet", {"iterations": [ADVICE]}),
        ("sonnet", {"iterations": [ADVICE], "inference_geo": "us"} | SEARCHES),
    ],
)
def test_the_cost_of_claudes_newest_models_is_the_agents_own(
    machine, monkeypatch, model, more_usage
):
    def stream(events, plain=anthropic.stream):
        events[0]["message"]["usage"].update(ONE_HOUR | more_usage)
        return plain(events)

    monkeypatch.setattr(anthropic, "stream", stream)
    # The second request is past any long-context threshold.
    sizes = [Usage(1100, 30_000, 7000, 130), Usage(1700, 300_000, 7000, 190)]
    _, outcome = run_agent(
        machine, "claude", [Shell("ls")], usage=lambda request, step: sizes.pop(0), model=model
    )

    counted = machine.json("bench", "--by", "model")["agents"]["claude"]
    rows = counted["breakdown"]

    reported = json.loads(outcome.stdout)["modelUsage"]
    assert (sizes, counted["shortfall_usd"]) == ([], 0)
    assert {row["model"]: row["cost_usd"] for row in rows} == pytest.approx(
        {name: usage["costUSD"] for name, usage in reported.items()}
    )


def test_a_prompt_hooks_request_is_the_shortfall_against_claudes_own_total(machine):
    hook = {"type": "prompt", "prompt": "Is the work done?"}
    machine.write(".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}))
    model, outcome = run_agent(
        machine, "claude", lambda request: Say('{"ok": true}'), usage=lambda *_: Usage(50_000)
    )

    counted = machine.json("bench")["agents"]["claude"]

    assert (len(model.ledger), counted["requests"]) == (2, 1)
    whole = json.loads(outcome.stdout)["total_cost_usd"]
    assert counted["cost_usd"] < whole
    assert counted["cost_usd"] + counted["shortfall_usd"] == pytest.approx(whole, abs=1e-5)


def test_codex_is_priced_at_the_tier_that_it_asked_for(machine):
    model, _ = run_agent(
        machine,
        "codex",
        usage=lambda request, step: Usage(100_000),
        model="gpt-6.3-astra",
        settings={"service_tier": "fast"},
    )

    assert [line.request.body["service_tier"] for line in model.ledger] == ["priority"]
    assert machine.json("bench")["agents"]["codex"]["cost_usd"] == 1.6  # Twice $8 a million.
