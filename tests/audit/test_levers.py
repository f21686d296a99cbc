"""A replay is checked against the same conversation, billed anew with the lever's effect."""

import json
import shutil
import time

import pytest
from pytest import approx
from support.conversations import OUTPUT, READ, WRITE, Move, attachment, cost, record
from support.transcripts import new_id

from tokenmax.recipes.levers import levers_of

LONG = [Move(3000)] * 110  # Up to 358,000 tokens: just short of Claude Code's own limit.
SUMS = ("saving_usd", "low_usd", "high_usd", "beyond_default_usd")


def compacting(moves, limit, restart):
    context = 20_000
    for move in moves:
        if context > limit:
            move, context = move._replace(compacts_to=restart), restart
        yield move
        context += move.tokens + move.output


def test_compacting_earlier_saves_what_the_shorter_contexts_do_less_its_own_cost(machine, audit):
    record(machine.home, "claude", LONG)

    lever = audit("claude", "--set", "compact-at=200k")["levers"]["compact-at"]

    # The middle figure: 23,000 tokens kept and read again, 40% of the prefix written anew, a
    # call over the last context that writes 6,000, and 2.3 more requests.
    shorter = cost(LONG) - cost(list(compacting(LONG, 200_000, 43_000)))
    own = 8000 * (WRITE - READ) + 199_800 * READ + 6000 * OUTPUT
    own += 2.3 * (43_000 * READ + 150 * OUTPUT)
    assert lever["saving_usd"] == approx(shorter - own / 1e6)
    assert lever["low_usd"] < lever["saving_usd"] < lever["high_usd"]
    assert (lever["value"], lever["recommended"], lever["label"]) == (200_000, True, "inferred")


def test_short_conversations_are_not_worth_changing(machine, audit):
    record(machine.home, "claude", [Move()] * 30)

    lever = audit("claude")["levers"]["compact-at"]

    assert (lever["recommended"], lever["saving_usd"]) == (False, 0)
    assert lever["reason"].startswith("Not worth changing")
    assert "Compacting earlier is not worth it" in machine.run("audit").stdout


def test_a_compaction_just_before_the_end_is_a_loss(machine, audit):
    record(machine.home, "claude", LONG[:61])

    lever = audit("claude")["levers"]["compact-at"]

    assert lever["saving_usd"] < 0
    assert not lever["recommended"]


def test_what_the_agent_now_saves_by_itself_is_not_ours(machine, audit):
    record(machine.home, "claude", [Move(3000)] * 250, model="claude-opus-5")

    audited = audit("claude")

    default = audit("claude", "--set", "compact-at=367000")["levers"]["compact-at"]
    lever = audited["levers"]["compact-at"]
    assert default["saving_usd"] > 0 == default["beyond_default_usd"]
    assert lever["beyond_default_usd"] == approx(lever["saving_usd"] - default["saving_usd"])
    assert lever["value"] >= 150_000
    assert [point["value"] for point in audited["compaction_curve"]][::7] == [100_000, 350_000]


@pytest.mark.parametrize(("limit", "bound"), [(100_000, "under 150k"), (500_000, "later than now")])
def test_a_limit_too_early_or_too_late_is_priced_but_never_recommended(
    machine, audit, limit, bound
):
    record(machine.home, "claude", [Move(3000)] * 250, model="claude-opus-5")

    lever = audit("claude", "--set", f"compact-at={limit}")["levers"]["compact-at"]

    assert lever["saving_usd"] > 0
    assert not lever["recommended"]
    assert bound in lever["reason"]


@pytest.mark.parametrize(
    ("window", "verdict"), [(153_000, "already set"), (900_000, "your choice")]
)
def test_the_users_own_limit_is_left_alone(machine, audit, window, verdict):
    record(machine.home, "claude", LONG)
    machine.write(".claude/settings.json", json.dumps({"autoCompactWindow": window}))

    lever = audit("claude")["levers"]["compact-at"]

    assert (lever["recommended"], lever["verdict"]) == (False, verdict)
    assert (lever["beyond_default_usd"] > 0) == (window == 900_000)


def test_the_users_own_compactions_calibrate_the_replay(machine, audit):
    record(machine.home, "claude", LONG)
    public = audit("claude", "--set", "compact-at=200000")
    record(machine.home, "claude", [Move(), Move(compacts_to=90_000)] * 8)

    own = audit("claude", "--set", "compact-at=200000")

    assert own["compactions"] == {"count": 8, "calibrated": True}
    assert not public["compactions"]["calibrated"]
    # Theirs keep 70,000 tokens and the whole prefix's cache, and 10,000 are read again.
    shorter = cost(LONG) - cost(list(compacting(LONG, 200_000, 100_000)))
    calls = (199_800 + 199_200) * READ + 2 * (6000 * OUTPUT + 2.3 * (100_000 * READ + 150 * OUTPUT))
    assert own["levers"]["compact-at"]["saving_usd"] == approx(shorter - calls / 1e6)


@pytest.mark.parametrize(
    ("lifetime", "pause", "value", "pays"),
    [
        (300, 900, "1h", True),
        (300, 10, "1h", False),
        (3600, 10, "5m", True),
        (3600, 900, "5m", False),
    ],
)
def test_the_cache_is_fitted_to_the_pauses(machine, audit, lifetime, pause, value, pays):
    moves = [Move(), Move(), Move(pause=pause)] * 5
    record(machine.home, "claude", moves, lifetime=lifetime)

    lever = audit("claude")["levers"]["cache-ttl"]

    other = 300 + 3600 - lifetime
    assert lever["saving_usd"] == approx(
        cost(moves, lifetime=lifetime) - cost(moves, lifetime=other)
    )
    worth_it = "recommended" if value == "1h" else "your choice"
    assert (lever["value"], lever["verdict"]) == (value, worth_it if pays else "not worth changing")


@pytest.mark.parametrize(("agent", "per_token"), [("claude", 3.1), ("codex", 4.4), ("gemini", 4.2)])
def test_lean_takes_its_bytes_off_every_request(machine, audit, agent, per_token):
    machine.add_script(agent, "echo 99.0.0")
    moves = [Move(), Move(pause=4000)] * 4
    record(machine.home, agent, moves)

    lever = audit(agent)["levers"]["lean"]

    tokens = sum(each.bytes for each in levers_of(agent)["lean"].features.values()) / per_token
    assert lever["saving_usd"] == approx(cost(moves) - cost(moves, prefix=20_000 - tokens))
    assert (lever["value"], lever["recommended"]) == (True, True)


def test_lean_keeps_what_the_history_or_the_settings_use_however_long_ago(machine, audit):
    record(machine.home, "claude", [Move(tool="Workflow")], start=1_750_000_000)
    record(machine.home, "claude", [Move(tool="Skill", arguments={"skill": "dataviz"})])
    machine.write(".claude/settings.json", '{"permissions": {"allow": ["ScheduleWakeup"]}}')
    script = {"tool": "spawn_agent", "arguments": {"message": "Look."}}
    record(machine.home, "codex", [Move(**script)])

    assert audit("claude")["levers"]["lean"]["value"] == {
        "keep": ["dataviz", "wakeups", "workflows"]
    }
    assert audit("codex")["levers"]["lean"]["value"] == {"keep": ["subagents"]}


def test_levers_that_overlap_are_replayed_together(machine, audit):
    moves = [Move(3000), Move(3000, pause=900)] * 55
    record(machine.home, "claude", moves)
    record(machine.home, "claude", moves * 2)

    audited = audit("claude")

    alone = [audited["levers"][name]["saving_usd"] for name in audited["recommended"]["levers"]]
    assert set(audited["recommended"]["levers"]) == {"compact-at", "lean", "keep-warm"}
    assert max(alone) < audited["recommended"]["saving_usd"] < audited["cost_usd"] < sum(alone)


def test_a_lever_that_pays_only_without_the_recommended_ones_says_so(machine, audit):
    moves = [Move(3000, pause=900 if n in (130, 200) else 10) for n in range(220)]
    record(machine.home, "claude", moves)

    lever = audit("claude")["levers"]["cache-ttl"]

    assert lever["beyond_default_low_usd"] > 0 and not lever["recommended"]
    assert "beside the recommended levers" in lever["reason"]


def test_quiet_skills_counts_only_the_users_own_unused_ones(machine, audit):
    names = ("mine", "used", "plugin:theirs", "dataviz")
    listing = attachment("skill_listing", content="\n".join(f"- {n}: {'x' * 3098}" for n in names))
    moves = [Move(tool="Skill", arguments={"skill": "used"}), Move()]
    record(machine.home, "claude", moves, opening=[listing])

    lever = audit("claude")["levers"]["quiet-skills"]

    assert lever["saving_usd"] == approx(1000 * (WRITE + READ) / 1e6)
    assert not lever["recommended"]


def test_a_side_model_reprices_the_subagents_alone(machine):
    session = new_id()
    record(machine.home, "claude", [Move()] * 4, session=session, model="claude-opus-5-6")
    record(
        machine.home,
        "claude",
        [Move()] * 9,
        session=session,
        model="claude-opus-5-6",
        subagent=True,
    )

    audited = machine.json("audit", "--set", "side-model=claude-sonnet-5-6")["agents"]["claude"]

    lever = audited["levers"]["side-model"]
    assert lever["saving_usd"] == approx(audited["by_cause"]["subagents"] / 2)
    assert 0 < lever["low_usd"] < lever["saving_usd"]
    assert not lever["recommended"]


def test_the_standard_tier_saves_the_surcharge(machine):
    record(machine.home, "codex", [Move()] * 5)
    standard = machine.json("audit")["agents"]["codex"]["cost_usd"]
    record(machine.home, "codex", [Move()] * 5, tier="priority")

    audited = machine.json("audit")["agents"]["codex"]

    assert audited["levers"]["standard-tier"]["saving_usd"] == approx(
        audited["cost_usd"] - 2 * standard
    )
    assert audited["levers"]["standard-tier"]["saving_usd"] >= standard


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_an_output_cap_saves_the_carry_of_what_it_cuts_unless_that_is_fetched(
    machine, audit, agent
):
    moves = [Move(9000, "shell"), *[Move(500, "shell")] * 9]
    record(machine.home, agent, moves)

    lever = audit(agent, "--set", "output-cap=4000")["levers"]["output-cap"]

    assert lever["high_usd"] == approx(cost(moves) - cost([Move(1000), *moves[1:]]))
    assert lever["low_usd"] < lever["saving_usd"] < lever["high_usd"]


@pytest.mark.parametrize(("older", "newer"), [("opus-4-7", "opus-4-8"), ("sonnet-5", "sonnet-5-5")])
def test_the_short_prompt_saves_on_older_models_only(machine, older, newer):
    record(machine.home, "claude", [Move()] * 5, model=f"claude-{newer}", prefix=30_000)
    assert machine.json("audit")["agents"]["claude"]["levers"]["short-prompt"]["saving_usd"] == 0
    record(machine.home, "claude", [Move()] * 5, model=f"claude-{older}", prefix=30_000)

    lever = machine.json("audit")["agents"]["claude"]["levers"]["short-prompt"]

    assert lever["saving_usd"] > 0
    assert "safety rules" in lever["reason"]
    assert not lever["recommended"]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_effort_is_offered_with_thinkings_share_and_no_figure(machine, audit, agent):
    record(machine.home, agent, [Move(output=5000, thinking=4000)])

    lever = audit(agent)["levers"]["effort"]

    assert "Thinking is 40% of the bill" in lever["reason"]
    assert [lever[key] for key in SUMS] == [None] * 4


def test_what_the_transcripts_do_not_show_is_null_with_the_reason(machine, audit):
    record(machine.home, "claude", [Move(tool="Agent")])

    levers = audit("claude")["levers"]

    assert (levers["side-model"]["saving_usd"], levers["quiet-skills"]["saving_usd"]) == (
        None,
        None,
    )
    assert "transcripts are gone" in levers["side-model"]["reason"]
    assert "do not list the skills" in levers["quiet-skills"]["reason"]


@pytest.mark.parametrize("setting", ["compact=200000", "compact-at=12", "standard-tier"])
def test_a_bad_lever_is_refused_with_the_choices(machine, setting):
    done = machine.run("audit", "claude", "--set", setting, code=1)

    assert "compact-at" in done.stderr


def test_the_cache_is_not_changed_on_a_handful_of_requests(machine, audit):
    record(machine.home, "claude", [Move()] * 3, lifetime=3600)

    lever = audit("claude")["levers"]["cache-ttl"]

    assert lever["saving_usd"] > 0 and not lever["recommended"]
    assert "too few requests" in lever["reason"]


def test_the_cache_is_not_changed_on_days_that_the_longer_history_contradicts(machine, audit):
    record(machine.home, "claude", [Move(), Move(pause=900)] * 6)
    assert audit("claude")["levers"]["cache-ttl"]["recommended"]
    for _ in range(8):
        record(machine.home, "claude", [Move(3000)] * 20, start=time.time() - 90 * 86_400)

    lever = audit("claude")["levers"]["cache-ttl"]

    assert (lever["value"], lever["verdict"]) == ("1h", "your choice")
    assert "Over all of your history" in lever["reason"]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_lean_is_no_saving_where_synced_settings_hold_it_already(machine, audit, agent):
    record(machine.home, agent, [Move()] * 3)
    assert audit(agent)["levers"]["lean"]["recommended"]
    machine.run("tune", agent, "--set", "lean")
    shutil.rmtree(machine.home / ".tokenmax")

    assert audit(agent)["levers"]["lean"]["verdict"] == "already set"
