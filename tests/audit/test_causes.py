"""Each token is charged its write and every later read."""

import json
import time

import pytest
from pytest import approx
from support.conversations import MODELS, OUTPUT, READ, WRITE, Move, attachment, record
from support.transcripts import DAY, Turn, claude_reply, write

from tokenmax.history.events import shell_entry


def carried(tokens, reads):
    return tokens * (WRITE + reads * READ) / 1e6


@pytest.mark.parametrize(
    ("agent", "fields"), [*((agent, {}) for agent in MODELS), ("codex", {"counts_only": True})]
)
def test_each_result_is_charged_its_whole_carry(machine, audit, agent, fields):
    moves = [Move(5000, "read"), Move(3000, "shell"), Move(2000, "other"), Move()]
    record(machine.home, agent, moves, **fields)

    causes = audit(agent)["by_cause"]

    assert causes == approx(
        {
            "prefix": carried(20_000, 3),
            "output": 400 * OUTPUT / 1e6,
            "carried_output": carried(100, 2) + carried(100, 1) + carried(100, 0),
            "file_reads": carried(5000, 2),
            "shell": carried(3000, 1),
            "other_tools": carried(2000, 0),
            **dict.fromkeys(("user", "cache_misses", "compaction", "subagents", "unexplained"), 0),
        }
    )


@pytest.mark.parametrize("agent", MODELS)
def test_a_compaction_ends_the_carry_of_all_but_the_prefix(machine, audit, agent):
    moves = [Move(50_000), Move(0), Move(0, compacts_to=26_000), Move(0)]
    record(machine.home, agent, moves)

    causes = audit(agent)["by_cause"]

    assert causes["file_reads"] == approx(carried(50_000, 0))
    assert causes["compaction"] == approx(carried(6000, 1))
    assert causes["prefix"] == approx(carried(20_000, 3))


def test_a_miss_costs_what_it_adds_to_a_read_and_has_a_reason(machine, audit):
    start, other = time.time() - DAY, {"model": "gpt-5.5"}
    requests = [(0, {}), (10, {}), (1000, {}), (1010, other)]
    replies = [
        claude_reply(Turn(start + after, input=10_000, output=0), after, **fields)
        for after, fields in requests
    ]
    write(machine.home / ".claude/projects/p/s.jsonl", replies)

    audited = audit("claude")

    miss = 10_000 * (WRITE - READ) / 1e6
    assert audited["cache_misses"] == approx({"idle": miss, "model_switch": miss, "other": miss})
    assert audited["by_cause"]["cache_misses"] == approx(3 * miss)


def test_growth_that_nothing_accounts_for_is_shown_as_unexplained(machine, audit):
    start = time.time() - DAY
    turns = [Turn(start, 10_000, output=0), Turn(start + 5, 40_000, 10_000, output=0)]
    write(machine.home / ".claude/projects/p/s.jsonl", map(claude_reply, turns, "ab"))

    assert audit("claude")["by_cause"]["unexplained"] == approx(carried(40_000, 0), rel=1e-3)


def test_a_transcript_that_begins_midway_is_not_all_prefix(machine, audit):
    moves = [Move(), Move(compacts_to=30_000), Move()]
    record(machine.home, "claude", moves, prefix=140_000, lifetime=1)

    assert audit("claude")["prefix"]["median_tokens"] == 30_000


@pytest.mark.parametrize(
    ("command", "entry"),
    [
        ("cat src/app.py", "file_reads"),
        ("cd src && sed -n '1,80p' app.py", "file_reads"),
        ('{"cmd": "nl -ba app.py | head -40"}', "file_reads"),
        ("git diff --stat", "file_reads"),
        ("pytest -q | tail -20", "shell"),
        ("cat > notes.txt <<EOF", "shell"),
        ("concat a b", "shell"),
    ],
)
def test_a_file_printed_by_the_shell_is_a_file_read(command, entry):
    assert shell_entry(command) == entry


def test_long_contexts_and_the_dearest_conversations_are_named(machine, audit):
    record(machine.home, "claude", [Move()] * 2, session="cheap", cwd="/home/dev/blog")
    record(machine.home, "claude", [Move(200_000), Move()], session="dear")
    record(machine.home, "claude", [Move()], session="dear", subagent=True, prefix=9000)

    audited = audit("claude")

    over = (20_000 * READ + 200_100 * WRITE + 100 * OUTPUT) / 1e6
    assert audited["long_context"]["share"] == approx(over / audited["cost_usd"])
    assert [(each["session"], each["requests"]) for each in audited["dearest_conversations"]] == [
        ("dear", 3),
        ("cheap", 2),
    ]
    assert audited["dearest_projects"][0]["project"] == "/home/dev/shop"
    assert audited["by_cause"]["subagents"] == approx((9000 * WRITE + 100 * OUTPUT) / 1e6)


def test_the_prefix_is_split_by_part_and_shows_what_was_never_used(machine, audit):
    tools = [{"name": name, "description": "x" * 3000} for name in ("Read", "Workflow")]
    listing = "- deploy: Ships it.\n- poetry: Verse.\n- Rhymes: always."
    servers = ["mcp__jira__search", "mcp__figma__open"]
    opening = [
        attachment("skill_listing", content=listing, names=["deploy", "poetry"]),
        attachment("deferred_tools_delta", addedNames=servers),
        attachment("instructions", files=[{"path": "/shop/CLAUDE.md", "content": "x" * 6200}]),
        {"type": "api-request-shape", "shape": {"system": [], "tools": tools}},
    ]
    moves = [Move(), Move(tool="Skill", arguments={"skill": "deploy"}), Move(tool=servers[0])]
    record(machine.home, "claude", moves, opening=opening)

    audited = audit("claude")

    prefix = audited["prefix"]
    unused = {(item["part"], item["name"]) for item in prefix["items"] if item["unused"]}
    assert unused == {("tools", "Workflow"), ("skills", "poetry"), ("mcp_servers", "figma")}
    assert prefix["by_part"]["instructions"] == approx(carried(2000, 2))
    assert sum(prefix["by_part"].values()) == approx(audited["by_cause"]["prefix"], abs=1e-6)
    assert "Rhymes" not in json.dumps(audited)
