"""After `tune`, the audit says what each lever has saved, and `tune` has nothing to add."""

import time

import pytest
from pytest import approx
from support.conversations import Move, attachment, cost, record
from support.transcripts import new_id

from tokenmax.recipes.levers import levers_of


def tune(machine, agent, *settings):
    """Returns a time after it."""
    (machine.home / f".{agent}").mkdir(exist_ok=True)
    machine.run("tune", agent, "--yes", *(word for each in settings for word in ("--set", each)))
    return time.time() + 1


def test_a_limit_has_saved_what_the_longer_contexts_would_have_cost(machine, audit):
    start = tune(machine, "claude", "compact-at=200000")
    moves = [*[Move(3000)] * 58, Move(3000, compacts_to=43_000), *[Move(3000)] * 45]
    record(machine.home, "claude", moves, start=start)

    audited = audit("claude")

    outcome = audited["in_force"]["compact-at"]
    gross = cost([Move(3000)] * 104) - cost(moves)
    assert 0.75 * gross < outcome["saving_usd"] < gross
    assert outcome["low_usd"] < outcome["saving_usd"] < outcome["high_usd"]
    assert (outcome["value"], outcome["requests"]) == (200_000, 104)
    assert outcome["since"] < outcome["from"] < outcome["until"]
    assert audited["levers"]["compact-at"]["verdict"] == "already set"


def test_a_lever_that_cost_money_is_named_with_the_way_back(machine, audit):
    start = tune(machine, "claude", "cache-ttl=1h")
    moves = [Move()] * 20
    record(machine.home, "claude", moves, start=start, lifetime=3600)

    outcome = audit("claude")["in_force"]["cache-ttl"]

    assert outcome["saving_usd"] == approx(cost(moves) - cost(moves, lifetime=3600))
    text = machine.run("audit").stdout
    assert "more than it saved" in text
    assert text.endswith("Next: tokenmax tune claude --unset cache-ttl\n")
    machine.run("tune", "claude", "--unset", "cache-ttl", "--yes")
    assert audit("claude")["in_force"] == {}


def test_a_lever_that_is_overridden_or_was_deleted_is_not_recommended_again(machine, audit):
    record(machine.home, "claude", [Move(3000)] * 110)
    tune(machine, "claude", "compact-at=200000")
    machine.env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "900000"
    overridden = audit("claude")["levers"]["compact-at"]
    del machine.env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"]
    machine.write(".claude/settings.json", "{}")

    deleted = audit("claude")

    assert not overridden["recommended"]
    assert "AUTO_COMPACT_WINDOW (it compacts at 867,000) overrides it" in overridden["reason"]
    assert (deleted["levers"]["compact-at"]["verdict"], deleted["in_force"]) == ("your choice", {})


def test_only_conversations_begun_since_count_whatever_the_window(machine, audit):
    record(machine.home, "codex", [Move()] * 30)
    start = tune(machine, "codex", "lean", "effort=low")
    assert audit("codex")["in_force"]["lean"]["saving_usd"] is None
    moves = [Move()] * 6
    record(machine.home, "codex", moves, start=start)

    in_force = audit("codex", "--since", "2100-01-01")["in_force"]

    tokens = sum(each.bytes for each in levers_of("codex")["lean"].features.values()) / 4.4
    assert in_force["lean"]["saving_usd"] == approx(
        cost(moves, prefix=20_000 + tokens) - cost(moves)
    )
    assert in_force["effort"]["saving_usd"] is None
    assert "no replay can price" in in_force["effort"]["reason"]


def test_a_projects_lever_is_judged_on_that_project(machine, audit):
    (machine.home / ".codex").mkdir()
    machine.run("tune", "codex", "--set", "lean", "--scope", "project", "--yes")
    for cwd in (str(machine.project), "/elsewhere"):
        record(machine.home, "codex", [Move()] * 4, start=time.time() + 1, cwd=cwd)

    outcome = audit("codex")["in_force"]["lean"]

    assert (outcome["project"], outcome["requests"]) == (str(machine.project), 4)


def test_the_standard_tier_is_compared_with_the_tier_before_it(machine):
    record(machine.home, "codex", [Move()] * 5, tier="priority")
    before = machine.json("audit")["agents"]["codex"]["cost_usd"]
    record(machine.home, "codex", [Move()] * 5, start=tune(machine, "codex", "standard-tier"))

    audited = machine.json("audit")["agents"]["codex"]

    after = audited["cost_usd"] - before
    assert audited["in_force"]["standard-tier"]["saving_usd"] == approx(before - after)


def test_side_model_and_quiet_skills_are_compared_with_what_they_replaced(machine):
    described = attachment("skill_listing", content=f"- mine: {'x' * 3098}")
    record(machine.home, "claude", [Move()], opening=[described])
    machine.write(".claude/skills/mine/SKILL.md", "")
    start = tune(machine, "claude", "side-model=sonnet", "quiet-skills=mine")
    fields = {"start": start, "session": new_id(), "model": "claude-opus-5-6"}
    quiet = attachment("skill_listing", content="- mine")
    record(machine.home, "claude", [Move()], opening=[quiet], **fields)
    fields |= {"model": "claude-sonnet-5-6", "start": start + 1}
    record(machine.home, "claude", [Move()] * 3, subagent=True, **fields)

    audited = machine.json("audit")["agents"]["claude"]

    assert audited["in_force"]["side-model"]["saving_usd"] == approx(
        audited["by_cause"]["subagents"]
    )
    assert audited["in_force"]["quiet-skills"]["saving_usd"] == approx(1000 * 5 / 1e6)


# With the last, whether the cache's lifetime is worth changing depends on the limit.
@pytest.mark.parametrize(("every", "lifetime"), [(0, 300), (3, 300), (0, 3600), (170, 3600)])
def test_tune_sets_what_the_audit_recommends_and_then_nothing_is(machine, every, lifetime):
    moves = [Move(3000, pause=900 if every and n % every == 60 % every else 10) for n in range(220)]
    record(machine.home, "claude", moves, lifetime=lifetime)
    levers = machine.json("audit")["agents"]["claude"]["levers"]
    advised = {name: lever["value"] for name, lever in levers.items() if lever["recommended"]}

    machine.run("tune", "claude", "--yes")

    after = machine.json("audit")
    assert {"compact-at", "lean"} <= advised.keys()
    assert {
        name: each["value"] for name, each in after["agents"]["claude"]["in_force"].items()
    } == advised
    assert after["agents"]["claude"]["recommended"]["levers"] == []
    assert after["next"] is None
    # Only a shorter cache is left to offer.
    assert ("tokenmax tune AGENT --set NAME" in machine.run("audit").stdout) == (lifetime == 3600)


def test_a_limit_that_the_agent_passes_is_called_ineffective_until_it_is_obeyed(machine, audit):
    start = tune(machine, "claude", "compact-at=200000")
    record(machine.home, "claude", [Move(3000)] * 150, start=start)

    assert audit("claude")["in_force"]["compact-at"]["saving_usd"] is None
    text = machine.run("audit").stdout
    assert "compact-at=200000 has no effect" in text
    assert "look at the flags and variables" in " ".join(text.split())
    assert "doctor" not in text  # A live check cannot see where the agent compacts.
    machine.run("audit", "--html", page := machine.tmp / "audit.html")
    assert "compact-at=200000 has no effect" in page.read_text("utf-8")
    moves = [*[Move(3000)] * 58, Move(3000, compacts_to=43_000), *[Move(3000)] * 45]
    record(machine.home, "claude", moves, start=start + 2000)
    assert audit("claude")["in_force"]["compact-at"]["saving_usd"] > 0
