"""Requests that are easy to miss or to misprice. `bench` and `audit` must agree on each."""

import shutil

import pytest
from pytest import approx
from support import transcripts as make
from support.transcripts import DAY, INSTALLED, Turn, claude_reply

MILLION = Turn(INSTALLED, 1_000_000, 0, 0)  # $3 on the default model.


def record(machine, *lines, name="s"):
    return make.write(machine.home / f".claude/projects/p/{name}.jsonl", lines)


def bill(machine, *flags, agent="claude"):
    counted = machine.json("bench", *flags)["agents"][agent]
    audited = machine.json("audit", "--since", "2020-01-01", *flags)["agents"][agent]
    cost = counted["cost_usd"]
    assert (audited["requests"], audited["cost_usd"]) == (counted["requests"], approx(cost))
    for parts in (audited["by_kind"], audited["by_cause"]):
        assert sum(parts.values()) == approx(cost or 0, abs=1e-6)
    assert audited["replayed_usd"] == approx(cost or 0, abs=1e-6)
    return counted


def relayed(ids, first, *, session="s", start=INSTALLED, request_ids=False):
    """Two lines for each reply."""
    lines = []
    for n, key in enumerate(ids):
        for block in range(2):
            turn = Turn(start + 10 * n + block, first + 1000 * n, output=100)
            lines.append(claude_reply(turn, key, session=session))
            lines[-1]["requestId"] = f"{session}{n}" if request_ids else None
    return lines


@pytest.mark.parametrize("request_ids", [False, True])
@pytest.mark.parametrize(("ids", "other_first"), [("aaa", 1000), ("123", 7000), ("aba", 7000)])
def test_replies_that_a_relay_gave_one_id_each_count_once(machine, ids, other_first, request_ids):
    lines = relayed(ids, 1000, request_ids=request_ids)
    record(machine, *lines, *lines)
    record(machine, *lines[:2], name="fork")
    other = relayed(ids, other_first, session="t", start=INSTALLED + DAY, request_ids=request_ids)
    record(machine, *other, name="t")

    counted = bill(machine)

    assert (counted["requests"], counted["totals"]["input"]) == (6, 9000 + 3 * other_first)


def test_a_reply_whose_input_is_only_known_at_its_end_is_one_request(machine):
    opening, end = (
        claude_reply(Turn(INSTALLED + n, size, output=output), "a")
        for n, (size, output) in enumerate([(900, 1), (5000, 200)])
    )
    opening["message"]["stop_reason"] = None
    record(machine, opening, end)
    record(machine, end, name="copy")

    counted = bill(machine)

    assert (counted["requests"], counted["totals"]["input"]) == (1, 5000)


def test_a_subagent_in_its_parents_progress_lines_counts_once(machine):
    own = [claude_reply(MILLION, key) | {"isSidechain": True} for key in "ab"]
    progress = [
        {"type": "progress", "data": {"message": line, "prompt": "x" * 5000}, "sessionId": "s"}
        for line in [*own, own[1]]
    ]
    other = {"type": "progress", "data": {"message": "50%", "usage": "none"}}
    record(machine, claude_reply(MILLION, "main"), other, *progress)
    path = record(machine, *own, name="s/subagents/agent-a")

    for _with_and_without in range(2):
        counted = bill(machine)
        assert (counted["requests"], counted["sessions"], counted["cost_usd"]) == (3, 1, 9)
        audited = machine.json("audit", "--since", "2020-01-01")["agents"]["claude"]
        assert audited["by_cause"]["subagents"] == approx(6)
        path.unlink(missing_ok=True)
    assert machine.json("bench")["skipped"]["lines"] == 0


@pytest.mark.parametrize(
    ("model", "usage", "cost"),
    [
        ("claude-sonnet-4-6", {"inference_geo": "us"}, 3.3),
        ("claude-sonnet-4-6", {"inference_geo": "global"}, 3),
        ("claude-sonnet-4-6", {"server_tool_use": {"web_search_requests": 4}}, 3.04),
        ("claude-opus-4-6", {"speed": "fast"}, 30),
        ("anthropic/claude-opus-4-7", {"speed": "fast", "inference_geo": "us"}, 33),
        ("deepseek/deepseek-r1:free", {}, 0),
        ("qwen/qwen3-coder:FREE", {}, 0),
        ("gpt-5-nano-free", {}, 0),
        ("deepseek-r1:8b", {}, None),
    ],
)
def test_what_changes_a_rate(machine, model, usage, cost):
    record(machine, claude_reply(MILLION, "a", model=model, **usage))

    assert bill(machine)["cost_usd"] == approx(cost)


def total(dollars, start=1, **fields):
    return {"type": "cost-state", "totalCostUSD": dollars, "startTime": start, **fields}


def test_what_the_agents_own_total_shows_beyond_its_requests_is_reported(machine):
    later = MILLION._replace(time=INSTALLED + 2 * DAY)
    record(machine, claude_reply(MILLION, "a"), total(3.5), claude_reply(later, "b"), total(10))
    record(machine, claude_reply(later, "c"), name="s/subagents/agent-a")
    record(machine, claude_reply(later, "d", session="t"), total(2, start=2), name="t")

    counted = bill(machine)

    assert (counted["cost_usd"], counted["shortfall_usd"]) == (12, 1)
    assert bill(machine, "--until", "2026-06-01")["shortfall_usd"] == approx(1 / 3, abs=1e-6)
    for command in ("bench", "audit"):
        said = machine.run(command, "--since", "2020-01-01").stderr
        assert "its own totals show $1.00 more" in " ".join(said.split())


def test_a_fork_does_not_repeat_its_origins_shortfall(machine):
    first = claude_reply(MILLION, "a")
    record(machine, first, total(4))
    copy = first | {"sessionId": "t", "requestSessionId": "s"}
    record(machine, copy, claude_reply(MILLION, "b", session="t"), total(7), name="t")

    assert bill(machine)["shortfall_usd"] == 1


def test_a_difference_in_prices_is_no_shortfall(machine):
    record(machine, claude_reply(MILLION, "a"), total(3))
    unknown = claude_reply(MILLION, "b", session="t", model="home-made")
    record(machine, unknown, claude_reply(MILLION, "c", session="t"), total(8, start=2), name="t")
    guessed = total(5, start=3, hasUnknownModelCost=True)
    record(machine, claude_reply(MILLION, "d", session="u"), guessed, name="u")
    rates = "input = 1\ncache_read = 0\noutput = 1"
    prices = machine.write("prices.toml", f'[models."claude-sonnet-4-6"]\n{rates}')

    assert bill(machine, "--prices", prices)["shortfall_usd"] == 0


def test_the_real_agents_totals_show_no_shortfall(machine):
    make.copy_recorded(machine.home, "claude")

    assert bill(machine)["shortfall_usd"] == 0


@pytest.mark.parametrize(
    ("release", "turns_before", "factor"),
    [("0.144.3", 1, 4), ("0.145.0-alpha.18", 1, 4), ("0.177.4", 1, 3), ("0.145.0", 3, 5)],
)
def test_a_tier_that_codex_records_late_holds_from_the_start(
    machine, release, turns_before, factor
):
    def turn(number):
        usage = make.codex_usage([Turn(INSTALLED, 100_000, 0, 1000)])  # $0.265
        used = {"response_id": str(number), "model": "gpt-5.4", "usage": usage}
        yield make.codex_line(INSTALLED, "event_msg", type="task_started")
        yield make.codex_line(INSTALLED + number, "token_usage_record", **used)

    lines = [
        make.codex_line(INSTALLED, "session_meta", id="a", cli_version=release),
        *(line for number in range(turns_before) for line in turn(number)),
        make.codex_line(INSTALLED, "event_msg", thread_settings={"service_tier": "priority"}),
        *turn(9),
    ]
    make.write(machine.home / ".codex/sessions/rollout-a.jsonl", lines)

    assert bill(machine, agent="codex")["cost_usd"] == approx(0.265 * factor)


def test_gemini_chats_from_the_macos_sandbox_count_too(machine):
    make.gemini_session(machine.home, [Turn(INSTALLED, 100)])
    make.gemini_session(machine.home / ".cache", [Turn(INSTALLED, 20)], cwd="/home/dev/blog")
    shutil.copytree(machine.home / ".gemini/tmp/shop", machine.home / ".cache/.gemini/tmp/shop")

    assert bill(machine, agent="gemini")["requests"] == 2
    rows = machine.json("bench", "--by", "project")["total"]

    assert {row["project"]: row["totals"]["input"] for row in rows["breakdown"]} == {
        "/home/dev/shop": 100,
        "/home/dev/blog": 20,
    }
