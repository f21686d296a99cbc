"""Saved outputs outlive neither their week nor the hooks that saved them."""

import json
import os
import time

import pytest

PLACES = {
    "claude": ".claude/projects/shop/s1/tool-results",
    "codex": ".tokenmax/output",
    "gemini": ".gemini/tmp/shop/tool-outputs/session-s1",
}


def aged(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)
    return path


def plant(machine, days):
    """As an earlier release left them."""
    paths = {agent: f"{folder}/tokenmax-3b0ec34157.txt" for agent, folder in PLACES.items()}
    return {agent: aged(machine.write(path, "secret"), days) for agent, path in paths.items()}


def left(outputs):
    return [agent for agent, path in outputs.items() if path.exists()]


def save_outside_the_usual_folders(machine):
    event = {
        "transcript_path": str(machine.folder / "moved/s1.jsonl"),
        "tool_input": {"command": "make test"},
        "tool_response": {"stdout": "".join(f"ok {n}\n" for n in range(3000))},
    }
    machine.run("hook", "trim", stdin=json.dumps(event))
    (path,) = (machine.folder / "moved").rglob("tokenmax-*")
    return path


@pytest.mark.parametrize("hook", ["trim", "guard rtk hook claude", "rescue gemini"])
def test_a_hook_with_nothing_to_do_deletes_what_another_session_saved(machine, hook):
    path, idle = save_outside_the_usual_folders(machine), '{"tool_response": {}}'

    aged(path, 6)
    machine.run("hook", *hook.split(), stdin=idle)
    assert path.exists()

    aged(path, 8)
    machine.run("hook", *hook.split(), stdin=idle)
    assert not path.exists()
    assert os.listdir(machine.home / ".tokenmax/output") == []


def test_a_new_session_deletes_what_an_earlier_release_saved(machine):
    outputs = plant(machine, days=8)

    machine.run("hook", "session", stdin="{}")

    assert left(outputs) == ["gemini"]


def test_only_commands_that_write_delete_old_ones(machine):
    outputs = plant(machine, days=8)
    for line in ("status", "doctor", "install --dry-run", "uninstall all --dry-run"):
        machine.run(*line.split())
    assert left(outputs) == list(PLACES)

    machine.run("install")

    assert left(outputs) == []


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("repair", list(PLACES)),
        ("uninstall claude", ["codex", "gemini"]),
        ("uninstall codex", ["claude", "gemini"]),
        ("uninstall all", []),
        ("install --mode stable", []),
        ("install --no-hooks", []),
        ("rollback", []),
    ],
)
def test_new_ones_go_with_their_hooks_and_the_agents_own_stay(machine, line, kept):
    outputs = plant(machine, days=0)
    agents_own = machine.write(f"{PLACES['claude']}/b1.txt", "")
    (machine.home / ".codex").mkdir()
    machine.run("install", "--mode", "aggressive")
    moved = save_outside_the_usual_folders(machine)

    machine.run(*line.split())

    assert left(outputs) == kept
    assert moved.exists() == ("claude" in kept)
    assert agents_own.exists()
