"""Plain `tune` sets what `audit` recommends."""

import time

import pytest
from support import transcripts as make
from support.levers import CLAUDE, levers, settings


def converse(machine, requests, *, tool=None, growth=3000):
    """One conversation of yesterday, whose context grows steadily."""
    start, session, lines = time.time() - make.DAY, make.new_id(), []
    for number in range(requests):
        turn = make.Turn(start + number * 10, 0, 20_000 + number * growth, 200)
        reply = make.claude_reply(
            turn,
            make.new_id(),
            session=session,
            cwd=str(machine.project),
            model="claude-opus-5-6",
            cache_creation_input_tokens=growth,
        )
        if tool:
            call = {"type": "tool_use", "id": f"t{number}", "name": tool, "input": {}}
            reply["message"]["content"].append(call)
        lines.append(reply)
    make.write(machine.home / f".claude/projects/shop/{session}.jsonl", lines)


def recommended(machine):
    offers = machine.json("audit", "claude")["agents"]["claude"]["levers"].items()
    return {name: (offer["value"], "set") for name, offer in offers if offer["recommended"]}


@pytest.mark.parametrize(("requests", "names"), [(10, {"lean"}), (300, {"lean", "compact-at"})])
def test_it_sets_exactly_the_recommended_levers_once(machine, requests, names):
    converse(machine, requests, tool="Workflow", growth=1100)
    advice = recommended(machine)
    assert (set(advice), advice["lean"][0]) == (names, {"keep": ["workflows"]})

    shown = machine.run("tune", "claude").stdout

    assert levers(machine, "claude") == advice
    assert "disableWorkflows" not in settings(machine, CLAUDE)
    assert shown.count("About $") == shown.count("gives up") == len(names)
    assert "inferred" in shown
    assert machine.json("tune", "claude")["runId"] is None


def test_with_no_history_it_proposes_general_defaults_and_says_so(machine):
    assert "general default" in machine.run("tune").stdout
    both = {"compact-at": (200_000, "set"), "lean": (True, "set")}
    assert (levers(machine, "claude"), levers(machine, "codex")) == (both, both)
    assert levers(machine, "gemini") == {"lean": (True, "set")}


def test_it_keeps_the_users_value_and_the_levers_in_force(machine):
    converse(machine, 300, growth=1100)
    machine.write(CLAUDE, '{"autoCompactWindow": 390000}')
    machine.run("tune", "claude", "--set", "effort=medium")

    said = machine.json("tune", "claude")["warnings"]

    assert levers(machine, "claude") == {
        "compact-at": (357_000, "user"),
        "effort": ("medium", "set"),
        "lean": (True, "set"),
    }
    assert any("compact-at" in text and "your own" in text for text in said)


def test_in_a_project_lean_is_only_offered(machine):
    assert "--set lean" in machine.run("tune", "claude", "--scope=project").stdout
    assert levers(machine, "claude", "--scope=project") == {"compact-at": (200_000, "set")}


def test_set_reads_no_transcript(machine):
    converse(machine, 10)
    machine.run("tune", "--set", "lean")
    assert not (machine.home / ".cache").exists()
