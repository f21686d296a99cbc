"""diff, history and rollback."""

import json
import subprocess

import pytest
from support.homes import (
    ASSET,
    CLAUDE,
    CODEX,
    COMMAND,
    END,
    GUARD,
    NOTES,
    SETTINGS,
    START,
    drift,
    edit_block,
    furnish,
    hook_commands,
    replace,
)
from support.machine import find_real


@pytest.mark.parametrize("data", [b"No final newline", b"line\n" * 500, b"a\r\n" * 9])
def test_the_diff_is_what_install_does(machine, data):
    furnish(machine)
    machine.write(CODEX, data)
    machine.write(CLAUDE, data + f"\n{START}\nold\n{END}\n".encode() + data)
    assert machine.json("install", "all", "--dry-run")["diff"] == machine.json("diff")["diff"]
    assert f"+{START}" in machine.run("install", "all", "--dry-run").stdout

    patch = machine.folder / "patch"
    machine.run("diff", prefix=["sh", "-c", '"$@" >"$0"', patch])
    apply = [find_real("git"), "apply", patch]
    subprocess.run(apply, cwd=machine.home, env=machine.env, check=True)

    assert machine.json("install", "all")["changed_files"] == []
    assert machine.run("diff").stdout == ""


def test_history_lists_runs_newest_first_and_prunes_backups(machine):
    furnish(machine)
    calls = ["install codex", "install all", "install all", "uninstall codex"]
    first, second, _, third = (machine.json(*call.split()) for call in calls)

    runs = machine.json("history", "--prune", "1")["runs"]

    for listed, ran in zip(runs, (third, second, first), strict=True):
        for key in ("runId", "command", "changed_files"):
            assert listed[key] == ran[key]
    assert [path.name for path in (machine.home / ".tokenmax/backups").iterdir()] == [
        third["runId"]
    ]
    assert "pruned" in machine.json("rollback", second["runId"], code=1)["error"]


@pytest.mark.parametrize(
    "call",
    [
        "install all --mode aggressive",
        "install all --tools qmd",
        "repair all",
        "uninstall all --force",
    ],
)
def test_rollback_gives_back_the_moment_before_a_run(machine, call):
    furnish(machine)
    machine.run("install", "claude")
    edit_block(machine, CLAUDE)
    machine.write(CLAUDE, machine.read(CLAUDE) + b"Below.\n")
    before, status = machine.snapshot(), machine.json("status")
    machine.run(*call.split())
    after = machine.snapshot()

    machine.run("rollback")
    assert (machine.snapshot(), machine.json("status")) == (before, status)
    machine.run("rollback")
    assert machine.snapshot() == after


def test_rollback_keeps_what_the_user_wrote_since(machine):
    furnish(machine)
    original = machine.read(SETTINGS)
    machine.run("install", "all")
    machine.write(CLAUDE, machine.read(CLAUDE) + b"Later.\n")
    replace(machine, SETTINGS, "opus", "haiku")

    machine.run("rollback")

    assert machine.read(CLAUDE) == NOTES + b"Later.\n"
    assert machine.read(SETTINGS) == original.replace(b"opus", b"haiku")
    assert machine.json("status")["agents"] == {}


def test_an_uninstall_is_undone_around_later_text(machine):
    machine.run("install", "claude")
    machine.run("uninstall", "claude")
    machine.write(CLAUDE, "New, with no newline")
    machine.write(SETTINGS, '{"model": "opus"}')
    rewritten = machine.snapshot()

    machine.run("rollback")

    assert machine.read(CLAUDE).startswith(f"New, with no newline\n\n{START}".encode())
    assert (hook_commands(machine), drift(machine)) == ([GUARD], {})
    machine.run("uninstall", "claude")
    assert machine.snapshot() == rewritten


def test_a_named_run_is_undone_beside_later_ones(machine):
    first, second = (machine.json("install", agent)["runId"] for agent in ("claude", "codex"))

    machine.run("rollback", first)
    assert (list(machine.json()["agents"]), drift(machine)) == (["codex"], {})
    machine.run("rollback", second)

    assert machine.snapshot() == {}
    assert not (machine.home / ASSET).exists()


def test_rollback_leaves_a_block_that_another_agent_has_joined(machine):
    machine.write(CODEX, NOTES)
    (machine.home / ".claude").mkdir()
    (machine.home / CLAUDE).symlink_to("../.codex/AGENTS.md")
    first = machine.json("install", "codex")["runId"]
    machine.run("install", "claude")

    machine.run("rollback", first)

    assert (list(machine.json()["agents"]), drift(machine)) == (["claude"], {})


def test_rollback_refuses_clearly(machine):
    def refusal(*words):
        before = machine.snapshot(state=True)
        result = machine.json("rollback", *words, code=1)
        assert result["recoveryHint"] and machine.snapshot(state=True) == before
        return result["error"]

    assert "no run" in refusal()
    furnish(machine)
    first = machine.json("install", "claude")["runId"]
    assert "no run ../current" in refusal("../current")
    machine.write(COMMAND, "mine")
    assert f"{COMMAND}: the command was edited" in refusal()
    machine.run("install", "claude", "--no-hooks", "--no-backup")
    assert "--no-backup" in refusal()
    assert "later run" in refusal(first)
    assert json.loads(machine.read(SETTINGS)) == {"model": "opus"}


def test_force_undoes_an_edited_part_and_is_itself_undoable(machine):
    furnish(machine)
    machine.run("install", "codex")
    edit_block(machine, CODEX)
    edited = machine.read(CODEX)

    machine.run("rollback", "--force")
    assert machine.read(CODEX) == NOTES
    machine.run("rollback")
    assert machine.read(CODEX) == edited
