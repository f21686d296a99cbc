"""The audit explains the very bill that `bench` counts."""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from support.conversations import MODELS, Move, cost, record
from support.transcripts import DAY, Turn, claude_reply, copy_recorded, iso, write

from tokenmax.audit import report
from tokenmax.audit.allowance import Limits
from tokenmax.audit.show import exports
from tokenmax.audit.tariffs import newest_relative
from tokenmax.history.pricing.prices import PriceList
from tokenmax.history.window import Window
from tokenmax.system.host import Host

EVER = ("--since", "2020-01-01")


def assert_adds_up(audited, bill):
    assert audited["cost_usd"] == approx(bill, abs=1e-6)
    assert sum(audited["by_kind"].values()) == approx(bill, abs=1e-6)
    assert sum(audited["by_cause"].values()) == approx(bill, abs=1e-6)
    assert audited["replayed_usd"] == approx(bill, abs=1e-6)
    assert min(audited["by_cause"].values()) >= 0


@pytest.mark.parametrize("agent", MODELS)
def test_what_the_real_agents_wrote_adds_up_with_its_forks_and_subagents(machine, agent):
    truth = copy_recorded(machine.home, agent)[agent]

    audited = machine.json("audit", *EVER)["agents"][agent]

    assert audited["requests"] == len(truth)
    assert_adds_up(audited, machine.json("bench")["agents"][agent]["cost_usd"])
    assert audited["by_cause"]["subagents"] > 0
    assert audited["by_cause"]["prefix"] > 0


moves = st.builds(
    Move,
    tokens=st.integers(0, 3000),
    tool=st.sampled_from(["read", "shell", "other"]),
    output=st.sampled_from([1, 300, 90_000]),
    pause=st.sampled_from([1, 200, 900, 5000]),
    compacts_to=st.sampled_from([0, 0, 0, 0, 60_000, 300_000]),
)
# The last of each has dearer rates for a long context.
PRICED = [*MODELS.items(), ("claude", "claude-sonnet-4-5"), ("gemini", "gemini-2.5-pro")]


@settings(max_examples=60)
@given(
    st.sampled_from(PRICED),
    st.lists(st.lists(moves, min_size=1, max_size=12), min_size=1, max_size=3),
    st.sampled_from([300, 3600]),
    st.integers(0, 6000),
)
def test_with_no_lever_a_replay_equals_the_bill(priced, conversations, lifetime, skipped):
    (agent, model), start = priced, 1_780_000_000
    with tempfile.TemporaryDirectory() as folder:
        host = ScratchHost(Path(folder), Path(folder), {}, sys.platform)
        for each in conversations:
            record(host.home, agent, each, start=start, lifetime=lifetime, model=model)
        window = Window(start + skipped)
        built = report.build(host, [agent], window, PriceList(host), {}, lambda *_: None)

        listed = built.history.requests[agent].within(window).cost
        audited = exports.as_json(built, None, Limits({}, None, []))["agents"][agent]

    assert_adds_up(audited, sum(listed))
    for lever in audited["levers"].values():
        if lever["saving_usd"] is not None:
            assert lever["low_usd"] <= lever["saving_usd"] <= lever["high_usd"]


class ScratchHost(Host):
    @property
    def cache_dir(self):
        return self.home / "cache"


def test_the_default_window_is_thirty_days_and_cuts_through_a_conversation(machine, audit):
    whole = [Move(), Move(), Move(pause=2 * DAY), Move()]
    record(machine.home, "claude", whole, start=time.time() - 31 * DAY)

    audited = audit("claude")

    assert audited["requests"] == 2
    assert_adds_up(audited, cost(whole) - cost(whole[:2]))
    # What was read before the window is still carried in it.
    assert audited["by_cause"]["file_reads"] > 1000 * 1.25 / 1e6 * 2
    assert audit("claude", *EVER)["requests"] == 4


def test_until_and_cwd_choose_the_same_requests_as_in_bench(machine):
    start = time.time() - 10 * DAY
    for day, cwd in enumerate(
        ("/home/dev/shop", "/home/dev/shop/ui", "/home/dev/blog", "/home/dev/shop")
    ):
        record(machine.home, "codex", [Move()] * 3, start=start + day * DAY, cwd=cwd)
    flags = ("codex", *EVER, "--until", iso(start + 2.5 * DAY), "--cwd", "/home/dev/shop")

    audited = machine.json("audit", *flags)["agents"]["codex"]

    assert audited["requests"] == 6
    assert_adds_up(audited, machine.json("bench", *flags)["agents"]["codex"]["cost_usd"])
    assert [each["project"] for each in audited["dearest_projects"]] == ["/home/dev/shop"]


def test_a_copied_transcript_is_paid_for_once(machine, audit):
    path = record(machine.home, "claude", [Move(tokens=9000)] * 40)
    alone = audit("claude")
    shutil.copy(path, path.with_name("fork.jsonl"))

    assert audit("claude") == alone


def test_an_advisor_is_a_side_request_and_does_not_swell_the_context(machine):
    own = {"type": "message", "input_tokens": 150_000, "output_tokens": 100}
    advice = {"type": "advisor_message", "model": "claude-opus-4-6", "input_tokens": 80_000}
    turn = Turn(time.time() - DAY, input=300_000, output=200)
    reply = claude_reply(turn, "a", iterations=[own, advice | {"output_tokens": 3000}, own])
    write(machine.home / ".claude/projects/p/s.jsonl", [reply])

    audited = machine.json("audit")["agents"]["claude"]

    assert_adds_up(audited, machine.json("bench")["agents"]["claude"]["cost_usd"])
    assert audited["by_cause"]["subagents"] == approx((80_000 * 5 + 3000 * 25) / 1e6)
    assert audited["prefix"]["median_tokens"] == 150_000


def test_requests_that_only_an_install_has_counted_are_unexplained(machine, audit):
    path = record(machine.home, "claude", [Move()] * 5)
    machine.run("install", "claude", "--yes")
    path.unlink()

    audited = audit("claude")

    assert audited["by_cause"]["unexplained"] == approx(cost([Move()] * 5))
    assert audited["levers"]["compact-at"]["saving_usd"] is None
    assert "no transcript remains" in audited["levers"]["compact-at"]["reason"]
    assert "Unexplained" in machine.run("audit").stdout


def test_an_unknown_model_gets_its_familys_newest_rates_as_an_estimate(machine):
    for model in ("claude-opus-5-6", "claude-opus-9-1", "home-made"):
        record(machine.home, "claude", [Move()] * 3, model=model)
    listed = machine.json("bench")["agents"]["claude"]["cost_usd"]

    answer = machine.json("audit")

    audited = answer["agents"]["claude"]
    assert audited["requests"] == 9
    assert audited["estimated_models"] == ["claude-opus-9-1"]
    assert audited["unpriced_models"] == ["home-made"]
    assert audited["estimated_usd"] > 0
    assert_adds_up(audited, listed + audited["estimated_usd"])
    assert "is an estimate: claude-opus-9-1 at the rates of claude-opus-" in json.dumps(answer)


def test_only_the_models_in_use_name_the_source_of_prices(machine):
    record(machine.home, "claude", [Move()])

    assert machine.json("audit")["prices"]["source"] == machine.json("bench")["prices"]["source"]


def test_a_history_without_any_price_says_so(machine):
    record(machine.home, "claude", [Move()] * 3, model="home-made")

    done = machine.run("audit", "--html", machine.tmp / "page.html")

    assert "none has a price" in done.stdout
    assert "--prices FILE" in done.stderr
    assert machine.json("audit")["agents"]["claude"]["cost_usd"] is None


@pytest.mark.parametrize(
    ("model", "relative"),
    [
        ("claude-opus-7", "claude-opus-5-10"),
        ("us.anthropic.claude-opus-7-20280101-v1:0", "claude-opus-5-10"),
        ("gateway/claude-opus-7[1m]", "claude-opus-5-10"),
        ("gpt-6-codex-spark", "gpt-5.3-codex"),
        ("gpt-7", "gpt-5.5"),
        ("gemini-5-pro", "gemini-3.1-pro-preview"),
        ("claude-nova-7", None),
        ("", None),
    ],
)
def test_a_family_is_the_words_of_a_name(model, relative):
    known = "claude-2 claude-3-opus-latest claude-opus-5-6 claude-opus-5-10 claude-sonnet-6 gpt-5.5"
    known += " gpt-5.3-codex gpt-5.9-pro gemini-2.5-pro gemini-3.1-pro-preview"

    assert newest_relative(model, known.split()) == relative
