"""What a request costs: new models, advisors, service tiers, and counts that are too low."""

import pytest
from support import transcripts as make
from support.transcripts import INSTALLED, Turn

ADVICE = {"type": "advisor_message", "model": "claude-opus-4-6", "input_tokens": 80_000}


def record(machine, *lines, name="s"):
    return make.write(machine.home / f".claude/projects/p/{name}.jsonl", lines)


def streamed(key, output, stop_reason):
    line = make.claude_reply(Turn(INSTALLED, output=output), key)
    line["message"]["stop_reason"] = stop_reason
    return line


def rollout(machine, *tiers):
    """A request of $0.265 at the standard rates for each tier."""
    lines = [make.codex_line(INSTALLED, "session_meta", id="a", cwd="/shop")]
    for number, tier in enumerate(tiers):
        settings = {"type": "thread_settings_applied", "thread_settings": {"service_tier": tier}}
        usage = make.codex_usage([Turn(INSTALLED, 100_000, 0, 1000)])
        used = {"response_id": str(number), "model": "gpt-5.4", "usage": usage}
        lines.append(make.codex_line(INSTALLED, "event_msg", **settings))
        lines.append(make.codex_line(INSTALLED, "token_usage_record", **used))
    return make.write(machine.home / ".codex/sessions/rollout-a.jsonl", lines)


@pytest.mark.parametrize(
    "model",
    ["claude-opus-5-6", "claude-sonnet-5-6", "gpt-6.3-astra", "gemini-3.8-flash", "gemini-2.5-pro"],
)
def test_each_agents_default_model_has_a_price(machine, model):
    make.claude_session(machine.home, [Turn(INSTALLED)], model=model)

    report = machine.json("bench")

    assert report["agents"]["claude"]["cost_usd"] > 0
    assert report["warnings"] == []


def test_each_advice_counts_once_at_its_own_price_also_when_only_the_last_line_has_it(machine):
    turn, own = Turn(INSTALLED, 1000, 0, 200), {"type": "message", "input_tokens": 500}
    failed = {"type": "fallback_attempt", "model": "claude-opus-4-6", "input_tokens": 9000}
    last = make.claude_reply(turn, "a", iterations=[own, ADVICE, failed, ADVICE, own])
    record(machine, make.claude_reply(turn, "a"), last, last)
    record(machine, last, name="fork")

    rows = machine.json("bench", "--by", "model")["agents"]["claude"]["breakdown"]

    assert [(row["model"], row["turns"], row["cost_usd"]) for row in rows] == [
        ("claude-opus-4-6", 2, 0.8),
        ("claude-sonnet-4-6", 1, 0.006),
    ]


@pytest.mark.parametrize(
    ("tiers", "factor"),
    [(["priority"], 2), (["priority", "default", "priority", None], 6), (["flex", "auto"], 1.5)],
)
def test_a_tier_holds_until_the_next_and_outlives_its_transcript(machine, tiers, factor):
    path = rollout(machine, *tiers)
    machine.run("install", "codex", "--yes")

    for _with_and_without in range(2):
        report = machine.json("bench")
        assert report["agents"]["codex"]["cost_usd"] == pytest.approx(0.265 * factor)
        assert report["warnings"] == []
        path.unlink(missing_ok=True)


def test_a_baseline_from_before_tiers_opens_and_its_transcript_supplies_them(machine):
    request = f'["0",{INSTALLED},"a","/shop","gpt-5.4",100000,0,0,0,1000]'
    parts = '{"codex":{"readings":[{"requests":[' + request + "]}]}}"
    machine.write(".tokenmax/baseline.json", '{"version":1,"agents":' + parts + "}")
    assert machine.json("bench")["agents"]["codex"]["cost_usd"] == 0.265

    rollout(machine, "priority")

    assert machine.json("bench")["agents"]["codex"]["cost_usd"] == 0.53


def test_a_tier_without_a_price_is_a_warning_until_the_user_gives_one(machine):
    rollout(machine, "turbo")
    rates = "input = 2.5\ncache_read = 0\noutput = 15\ntiers = { turbo = 3 }"
    prices = machine.write("prices.toml", f'[models."gpt-5.4"]\n{rates}')

    unknown, given = machine.json("bench"), machine.json("bench", "--prices", prices)

    assert unknown["agents"]["codex"]["cost_usd"] == 0.265
    assert "the turbo tier of gpt-5.4 has no known price" in unknown["warnings"][0]
    assert (given["agents"]["codex"]["cost_usd"], given["warnings"]) == (0.795, [])


def test_placeholder_output_counts_are_a_warning_until_their_true_ones_are_found(machine):
    short_but_whole = [streamed("a", 8, None), streamed("a", 8, "end_turn")]
    record(machine, *short_but_whole, streamed("b", 2, None), streamed("c", 400, None))

    (warning,) = machine.json("bench")["warnings"]
    assert "the cost is too low. 33% of the requests have a placeholder" in warning
    assert machine.json("bench", "--since", "2026-07-01")["warnings"] == []

    record(machine, streamed("b", 300, "tool_use"), name="then")
    assert machine.json("bench")["warnings"] == []


def test_a_rare_interrupted_reply_is_no_warning(machine):
    record(machine, *(streamed(n, 300, "end_turn") for n in range(30)), streamed("cut", 2, None))

    assert machine.json("bench")["warnings"] == []
