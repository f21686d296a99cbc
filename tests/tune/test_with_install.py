"""`install --tune`: one plan, one run, and the levers of a plain `tune`."""

import json
import subprocess
import sys

import pytest
from support import pauses
from support.conversations import Move, record
from support.levers import levers

AGENTS = ("claude", "codex", "gemini")


@pytest.fixture
def machine(machine):
    moves = [Move(1100)] * 300
    record(machine.home, "claude", moves, model="claude-opus-5-6", cwd=str(machine.project))
    return machine


def files(machine):
    return {name: it for name, it in machine.snapshot().items() if "/.cache" not in name}


@pytest.mark.parametrize("flags", ["", "--save", "--scope project --save", "--mode aggressive"])
def test_it_writes_what_install_and_tune_write_and_one_rollback_undoes_it(machine, flags):
    before, scope = files(machine), ["--scope", "project"] * ("project" in flags)
    runs = [machine.json("install", *flags.split()), machine.json("tune", *scope)]
    apart = files(machine)
    for run in reversed(runs):
        machine.run("rollback", run["runId"])

    result = machine.json("install", "--tune", *flags.split())

    assert result["agents"]["claude"]["levers"]["compact-at"]["state"] == "set"
    assert files(machine) == apart
    machine.run("status", "--check", *scope)
    assert machine.json("install", "--tune", *flags.split())["runId"] is None
    machine.run("rollback")
    assert files(machine) == before


def test_a_dry_run_shows_the_levers_and_writes_nothing(machine):
    before = files(machine)

    shown = machine.run("install", "--tune", "--dry-run").stdout

    assert "autoCompactWindow" in shown and "compact-at=" in shown and "CLAUDE.md" in shown
    assert files(machine) == before


def test_in_a_script_a_plain_install_sets_no_lever(machine):
    assert "levers" not in machine.json("install")["agents"]["claude"]
    assert levers(machine, "claude") == {}


@pytest.mark.parametrize("command", ["install --tune", "tune"])
def test_an_agent_that_was_never_run_gets_no_lever_unless_named(machine, command):
    assert machine.json("audit")["agents"]["codex"]["recommended"]["levers"] == []

    machine.run(*command.split())

    assert "lean" in levers(machine, "claude")
    assert not {"home/.codex/config.toml", "home/.gemini/settings.json"} & files(machine).keys()
    assert (machine.home / ".codex/AGENTS.md").exists() == (command != "tune")
    machine.run("tune", "codex")
    assert "lean" in levers(machine, "codex")


def test_since_chooses_the_history_and_needs_tune(machine):
    assert "--tune" in machine.run("install", "--since", "30d", code=2).stderr
    assert "soon" in machine.run("install", "--tune", "--since", "soon", code=2).stderr
    assert not (machine.home / ".claude/CLAUDE.md").exists()

    assert "$" not in machine.run("install", "claude", "--tune", "--since", "1d").stdout


def test_a_broken_history_does_not_fail_the_install(machine):
    machine.write(".codex/sessions/2026/01/01/rollout-a.jsonl", b'\xff{"_tokens"\0\n' * 9)
    machine.write(".cache", "no folder")

    result = machine.json("install", "--tune")

    assert {result["agents"][agent]["status"] for agent in AGENTS} == {"installed"}
    assert result["agents"]["claude"]["levers"]["compact-at"]["state"] == "set"


def test_nor_does_an_audit_that_breaks_down(machine):
    program = "from tokenmax import __main__, audit; import tokenmax.audit.report as report\n"
    program += "report.examine = None; __main__.main()"
    argv = [sys.executable, "-c", program, "install", "--tune", "--json"]

    done = subprocess.run(
        argv, env=machine.env, cwd=machine.project, capture_output=True, check=True
    )

    result = json.loads(done.stdout)
    assert result["agents"]["claude"]["status"] == "installed"
    assert any("No lever was chosen" in warning for warning in result["warnings"])


def test_it_says_that_keep_warm_sends_requests_and_sets_it_for_no_team(machine):
    steps = [pauses.Step(7), *pauses.reads(2, 500)] * 30
    pauses.record(machine.home, steps, model="claude-opus-5-6", cwd=str(machine.project))
    machine.write(".claude/settings.json", '{"promptCacheTtl": "5m"}')

    for_team = machine.run("install", "--tune", "--scope", "project")
    for_me = machine.run("install", "--tune").stdout

    assert "keep-warm" not in for_team.stdout and "--set keep-warm" in for_team.stderr
    assert "keep-warm sends requests" in for_me
