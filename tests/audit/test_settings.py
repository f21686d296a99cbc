"""The audit's baseline is what the agent would do today, with this user's settings."""

import json
import time

import pytest
from pytest import approx
from support.conversations import Move, record
from support.levers import CLAUDE, settings
from support.transcripts import new_id

OPUS = "claude-opus-5"
LONG = [Move(3000)] * 110  # Up to 358,000 tokens.
HUGE = [Move(3000)] * 250
PAUSED = [Move(), Move(pause=900)] * 10
CODEX = ".codex/config.toml"


def audited(machine, *words, agent="claude"):
    return machine.json("audit", agent, *words)["agents"][agent]


def lever(machine, name, value=None, agent="claude"):
    asked = ["--set", f"{name}={value}"] if value else []
    return audited(machine, *asked, agent=agent)["levers"][name]


def configure(machine, **values):
    machine.write(CLAUDE, json.dumps(values))


def stamp(path, **fields):
    lines = (json.loads(line) | fields for line in path.read_text().splitlines())
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))


def in_project(machine, values):
    (machine.project / ".claude").mkdir(exist_ok=True)
    (machine.project / ".claude/settings.json").write_text(json.dumps(values))


@pytest.mark.parametrize(
    ("agent", "model", "file", "text"),
    [
        ("claude", "claude-opus-4-6", CLAUDE, '{"model": "claude-opus-4-6[1m]"}'),
        ("claude", "claude-opus-4-6", CLAUDE, "{}"),  # Only a flag explains that history.
        ("codex", "gpt-5.6-sol", CODEX, "model_context_window = 872000\n"),
    ],
)
def test_no_default_is_credited_where_the_window_is_larger(machine, agent, model, file, text):
    machine.write(file, text)
    record(machine.home, agent, HUGE[:230], model=model)

    found = lever(machine, "compact-at", "200k", agent)

    assert found["beyond_default_usd"] == approx(found["saving_usd"])
    assert found["saving_usd"] > 0 and found["recommended"]


def test_nothing_is_promised_where_the_agent_now_compacts_earlier(machine):
    record(machine.home, "claude", LONG, model=OPUS)
    assert lever(machine, "compact-at", "200k")["recommended"]
    machine.env["CLAUDE_CODE_DISABLE_1M_CONTEXT"] = "1"  # The cached findings must not stand.

    found = lever(machine, "compact-at", "200k")

    assert (found["beyond_default_usd"], found["recommended"]) == (0, False)


def test_a_default_that_this_release_has_passed_does_not_hold(machine):
    path = record(machine.home, "claude", HUGE, model=OPUS)
    stamp(path, version="2.0.1")
    older = lever(machine, "compact-at", "200k")
    machine.remove_program("claude")  # The newest transcript now gives the release.
    stamp(path, version="2.1.400")

    current = lever(machine, "compact-at", "200k")

    assert older["beyond_default_usd"] < 0.5 * older["saving_usd"]
    assert current["beyond_default_usd"] == approx(current["saving_usd"])


def test_a_project_that_outranks_the_lever_adds_nothing_to_its_saving(machine):
    record(machine.home, "claude", LONG, model=OPUS)
    alone = lever(machine, "compact-at", "200k")["beyond_default_usd"]
    record(machine.home, "claude", LONG, model=OPUS, cwd=str(machine.project))
    assert lever(machine, "compact-at", "200k")["beyond_default_usd"] == approx(2 * alone)

    in_project(machine, {"autoCompactWindow": 500_000})

    assert lever(machine, "compact-at", "200k")["beyond_default_usd"] == approx(alone)


def test_a_window_for_one_model_is_named_with_what_it_costs(machine):
    configure(machine, modelSettings={OPUS: {"autoCompactWindow": 500_000}})
    record(machine.home, "claude", LONG, model=OPUS)

    found = lever(machine, "compact-at", "200k")

    assert (found["verdict"], found["beyond_default_usd"]) == ("your choice", 0)
    assert f"modelSettings.{OPUS}.autoCompactWindow" in found["reason"]
    assert "outranks it" in " ".join(machine.run("audit").stdout.split())


@pytest.mark.parametrize("subagent", [False, True])
@pytest.mark.parametrize(("start", "days_ago"), [(160_000, 3), (196_000, 3), (240_000, 90)])
def test_the_limit_leaves_room_above_where_conversations_begin(machine, subagent, start, days_ago):
    for _ in range(3):
        record(machine.home, "claude", LONG, model=OPUS)
    when = time.time() - days_ago * 86_400
    record(machine.home, "claude", [Move()] * 3, prefix=start, subagent=subagent, start=when)

    machine.run("tune", "claude", "--yes")

    assert settings(machine, CLAUDE).get("autoCompactWindow", 400_000) - 33_000 >= start + 55_000
    asked = machine.json("audit", "claude", "--set", "compact-at=200k")
    assert "may give up the task" in asked["agents"]["claude"]["levers"]["compact-at"]["reason"]
    assert "compact-at" not in (asked["next"] or "")


def test_a_report_on_one_folder_leaves_room_for_the_others_too(machine):
    record(machine.home, "claude", LONG, model=OPUS, cwd=str(machine.project))
    assert "compact-at" in machine.json("audit", "--cwd", machine.project)["next"]
    record(machine.home, "claude", [Move()] * 3, prefix=300_000)

    assert "compact-at" not in machine.json("audit", "--cwd", machine.project)["next"]


def test_a_limit_that_the_users_percentage_would_lower_is_not_the_next_step(machine):
    configure(machine, env={"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "70"})
    record(machine.home, "claude", LONG, model=OPUS)

    shown = machine.run("audit", "--set", "compact-at=200k").stdout

    assert "the agent would compact at 149k" in shown  # 70% of 233,000 less 20,000.
    assert shown.endswith("Next: tokenmax tune\n")


def test_a_limit_in_force_that_leaves_no_room_is_named_with_the_way_back(machine):
    configure(machine)
    machine.run("tune", "claude", "--yes", "--set", "compact-at=200000")
    record(machine.home, "claude", [Move()] * 3, prefix=190_000, start=time.time() + 1)

    assert machine.json("audit")["next"] == "tokenmax tune claude --unset compact-at"


def test_a_smaller_default_window_is_never_raised(machine):
    machine.write(
        ".claude.json", json.dumps({"autoCompactWindowsCache": {"claude-opus-5-6": 150_000}})
    )
    configure(machine)

    machine.run("tune", "claude", "--yes")

    assert "autoCompactWindow" not in settings(machine, CLAUDE)


@pytest.mark.parametrize(
    ("agent", "file", "text", "why"),
    [
        ("claude", CLAUDE, '{"model": "opus[1m]"}', "You chose your window"),
        ("codex", CODEX, "model_context_window = 872000\n", "You chose your window"),
        ("codex", CODEX, 'model = "home-made"\n', "Its effect is in doubt"),
    ],
)
def test_without_history_a_chosen_or_unknown_window_is_left_alone(machine, agent, file, text, why):
    path = machine.write(file, text)

    shown = machine.run("tune", agent, "--yes").stdout

    found = lever(machine, "compact-at", agent=agent)
    assert found["verdict"] == "your choice" and why in found["reason"]
    assert "ompact" not in path.read_text()
    assert why in " ".join(shown.split())


@pytest.mark.parametrize(("compacted", "verdict"), [(False, "your choice"), (True, "recommended")])
def test_an_unknown_window_is_in_doubt_until_the_history_shows_it(machine, compacted, verdict):
    moves = [*LONG[:70], *[Move(10, output=10)] * 200, *[Move(compacts_to=30_000)] * compacted]
    record(machine.home, "codex", moves, model="gpt-5.4")

    found = lever(machine, "compact-at", agent="codex")

    assert found["verdict"] == verdict
    assert ("Its effect is in doubt" in found["reason"]) != compacted


def test_a_cache_is_never_shortened_unasked(machine):
    record(machine.home, "claude", [Move()] * 30, lifetime=3600)

    machine.run("tune", "claude", "--yes")

    found = lever(machine, "cache-ttl")
    assert (found["value"], found["verdict"]) == ("5m", "your choice")
    assert found["beyond_default_low_usd"] > 0
    assert "promptCacheTtl" not in settings(machine, CLAUDE)


@pytest.mark.parametrize(("requests", "entrypoint"), [(1, "cli"), (12, "sdk-cli")])
def test_scripts_on_the_short_cache_do_not_hide_the_users_hour(machine, requests, entrypoint):
    record(machine.home, "claude", PAUSED * 3, lifetime=3600)
    for number in range(8):
        start = time.time() - 3600 + number
        path = record(machine.home, "claude", [Move()] * requests, start=start)
        stamp(path, entrypoint=entrypoint)

    found = lever(machine, "cache-ttl", "1h")

    assert found["beyond_default_usd"] <= 0
    assert "Your cache lasts 1h" in found["reason"]


def test_an_hour_switched_on_since_is_not_promised_again(machine):
    record(machine.home, "claude", PAUSED)
    before = lever(machine, "cache-ttl", "1h")
    configure(machine, env={"ENABLE_PROMPT_CACHING_1H": "1"})

    after = lever(machine, "cache-ttl", "1h")

    assert before["recommended"] and "overage" in before["reason"]
    assert (after["beyond_default_usd"], after["recommended"]) == (0, False)


@pytest.mark.parametrize(
    ("models", "is_recommended"),
    [
        (["sonnet-4-20250514"], False),
        (["sonnet-4-5-20250929"], True),
        (["sonnet-4-5-20250929", "sonnet-4-20250514"], False),
    ],
)
def test_bedrock_has_the_hour_only_from_the_4_5_models_on(machine, models, is_recommended):
    configure(machine, env={"CLAUDE_CODE_USE_BEDROCK": "1"})
    for model in models:
        record(machine.home, "claude", PAUSED, model=f"us.anthropic.claude-{model}-v1:0")

    found = lever(machine, "cache-ttl")

    assert found["recommended"] == is_recommended
    assert ("has no cache of 1h" in found["reason"]) != is_recommended


def test_a_lever_that_needs_a_release_is_only_offered_while_that_is_unknown(machine):
    record(machine.home, "claude", PAUSED)
    machine.remove_program("claude")

    found = lever(machine, "cache-ttl")

    assert found["verdict"] == "your choice" and "release is not known" in found["reason"]


def test_a_side_model_costs_more_where_subagents_were_cheaper(machine):
    session = new_id()
    record(machine.home, "claude", [Move()], session=session, model=OPUS)
    fields = {"session": session, "subagent": True}
    path = record(machine.home, "claude", [Move()] * 9, model="claude-sonnet-5-6", **fields)
    on_sonnet = audited(machine)["cost_usd"]
    path.unlink()
    record(machine.home, "claude", [Move()] * 9, model="claude-haiku-5-5", **fields)

    found = audited(machine, "--set", "side-model=sonnet")

    side = found["levers"]["side-model"]
    assert side["beyond_default_usd"] == approx(found["cost_usd"] - on_sonnet)
    assert side["verdict"] == "not worth changing"


def test_a_side_model_that_lifted_cheaper_subagents_is_shown_as_a_loss(machine):
    record(machine.home, "claude", [Move()] * 9, model="claude-haiku-5-5", subagent=True)
    on_haiku = audited(machine)["cost_usd"]
    machine.run("tune", "claude", "--yes", "--set", "side-model=sonnet")
    fields = {"model": "claude-sonnet-5-6", "subagent": True, "start": time.time() + 1}
    record(machine.home, "claude", [Move()] * 9, **fields)

    found = audited(machine)

    on_sonnet = found["cost_usd"] - on_haiku
    assert found["in_force"]["side-model"]["saving_usd"] == approx(on_haiku - on_sonnet)


def test_the_agents_idle_compaction_is_part_of_the_baseline(machine):
    moves = [*LONG[:70], Move(3000, pause=7200), *LONG[:35]]
    path = record(machine.home, "claude", moves, model=OPUS, lifetime=3600)
    attended = lever(machine, "compact-at", "200k")
    configure(machine, idleCompaction=False)
    switched_off = lever(machine, "compact-at", "200k")
    configure(machine)
    stamp(path, entrypoint="sdk-cli")

    scripted = lever(machine, "compact-at", "200k")

    assert attended["beyond_default_usd"] < 0.2 * attended["saving_usd"]
    for each in (switched_off, scripted):
        assert each["beyond_default_usd"] == approx(attended["saving_usd"])


@pytest.mark.parametrize(
    ("pause", "lifetime", "is_lowered"),
    [(7200, 3600, True), (1800, 3600, False), (7200, 300, False)],
)
def test_the_idle_minimum_is_lowered_with_the_limit_only_where_it_gains(
    machine, pause, lifetime, is_lowered
):
    for _ in range(3):
        record(machine.home, "claude", LONG, model=OPUS, lifetime=lifetime)
    moves = [*LONG[:40], Move(pause=pause), *[Move(100)] * 10]
    for _ in range(10):
        record(machine.home, "claude", moves, model=OPUS, lifetime=lifetime)

    machine.run("tune", "claude", "--yes")

    written = settings(machine, CLAUDE)
    least = written.get("env", {}).get("CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS")
    assert "autoCompactWindow" in written
    assert least == ("100000" if is_lowered else None)
    done = machine.run("tune", "claude", "--yes", "--unset", "compact-at")
    assert "env" not in settings(machine, CLAUDE)
    assert ("idle-compact" in done.stdout + done.stderr) == is_lowered


def test_the_users_own_idle_minimum_outlives_the_limit(machine):
    own = {"env": {"CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS": "100000"}}
    configure(machine, **own)
    machine.run("tune", "claude", "--yes", "--set", "compact-at")

    done = machine.run("tune", "claude", "--yes", "--unset", "compact-at")

    assert settings(machine, CLAUDE) == own
    assert "idle-compact" not in done.stdout + done.stderr


def test_the_idle_minimum_is_not_lowered_without_a_limit(machine):
    moves = [*LONG[:35], Move(pause=7200), *[Move(100)] * 10]
    record(machine.home, "claude", moves, model=OPUS, lifetime=3600)

    found = lever(machine, "idle-compact")

    assert found["beyond_default_low_usd"] > 0 and found["verdict"] == "your choice"


def test_the_short_prompt_is_priced_but_never_among_the_best_levers(machine):
    record(machine.home, "claude", [Move()] * 5, model="claude-opus-4-6", prefix=30_000)

    assert lever(machine, "short-prompt")["beyond_default_usd"] > 0
    assert "short-prompt" not in machine.run("audit").stdout


def test_a_model_without_a_price_gets_its_bars_in_tokens(machine):
    arn = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3"
    record(machine.home, "claude", [Move(1000, output=100)] * 3, model=arn)

    shown = machine.run("audit", "--html", page := machine.tmp / "audit.html").stdout

    tokens = {cause: n for cause, n in audited(machine)["tokens_by_cause"].items() if n}
    assert tokens == approx(
        {"prefix": 60_000, "output": 300, "carried_output": 300, "file_reads": 3000}
    )
    assert "Instructions and tools, resent" in shown and " 60k " in shown
    assert "60k" in page.read_text("utf-8")
