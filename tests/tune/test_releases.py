"""A key is written only for releases that take it."""

import os
import shutil
import time

import pytest
from support import transcripts as make
from support.homes import drift
from support.levers import CLAUDE, CODEX, levers, settings
from support.machine import WINDOWS


def rollout(machine, program, release, days_ago):
    path = machine.home / f".codex/sessions/rollout-{program}-{days_ago}.jsonl"
    start = {"id": path.stem, "originator": program, "cli_version": release}
    make.write(path, [{"type": "session_meta", "payload": start}])
    os.utime(path, (time.time() - days_ago * make.DAY,) * 2)


def test_for_an_unknown_release_a_key_that_could_stop_it_is_only_offered(machine):
    machine.remove_program("codex")
    machine.write(CODEX, "")

    done = machine.run("tune", "codex", "--save")
    machine.run("install")

    assert "agents" not in settings(machine, CODEX)
    assert "features" in settings(machine, CODEX)
    assert "Subagents" not in done.stdout
    assert drift(machine) == {}
    (offer,) = (line for line in done.stderr.splitlines() if "release is unknown" in line)
    machine.run(*offer.split("`")[1].split()[1:])
    assert settings(machine, CODEX)["agents"] == {"enabled": False}


@pytest.mark.parametrize(
    ("history", "is_written"),
    [
        ([("codex_vscode", "0.140.0", 3), ("codex-tui", "0.177.0", 1)], False),
        ([("Codex Desktop", "0.145.0-alpha.2", 3)], False),
        ([("codex_vscode", "0.140.0", 3), ("codex_vscode", "0.150.0", 2)], True),
        ([("codex_vscode", "0.140.0", 60)], True),
        ([("codex-tui", "0.140.0", 3)], True),  # the one on PATH has been updated since
    ],
)
def test_an_editors_older_codex_counts_beside_the_one_on_path(machine, history, is_written):
    machine.write(CODEX, "")
    for entry in history:
        rollout(machine, *entry)

    warnings = machine.json("tune", "codex")["warnings"]

    assert ("agents" in settings(machine, CODEX)) == is_written
    assert any(f"in {history[0][0]} would not start" in it for it in warnings) != is_written


def test_a_key_of_ours_goes_once_an_older_editor_shows(machine):
    machine.run("tune", "codex")
    rollout(machine, "codex_vscode", "0.140.0", 1)
    machine.run("tune", "codex")
    assert "agents" not in settings(machine, CODEX)


def test_a_teams_key_stays_whatever_one_machine_has(machine):
    machine.run("tune", "codex", "--set=lean", "--scope=project", "--save")
    shutil.rmtree(machine.home / ".tokenmax")
    machine.add_script("codex", "echo 0.140.0")
    machine.run("status", "--check", "--scope=project")


def test_an_older_claude_code_gets_only_what_it_knows(machine):
    machine.add_script("claude", "echo 2.1.190")

    warnings = machine.json("tune", "claude", "--set=lean", "--set=cache-ttl", "--set=effort")[
        "warnings"
    ]

    assert settings(machine, CLAUDE)["permissions"] == {"deny": ["ListAgents", "ScheduleWakeup"]}
    assert list(levers(machine, "claude")) == ["lean"]
    for name in ("promptCacheTtl", "maxEffortLevel"):
        assert any(f"2.1.190 ignores {name}" in it for it in warnings)


def test_a_harmless_key_needs_no_known_release(machine):
    machine.remove_program("claude")
    machine.write(CLAUDE, "{}")
    assert machine.json("tune", "claude", "--set=effort")["warnings"] == []
    assert settings(machine, CLAUDE) == {"maxEffortLevel": "low"}


@pytest.mark.parametrize(("days_ago", "is_written"), [(2, False), (200, True)])
def test_without_its_program_only_a_recent_conversation_shows_an_older_release(
    machine, days_ago, is_written
):
    machine.remove_program("claude")
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - days_ago * make.DAY))
    line = {"type": "user", "timestamp": when, "version": "2.1.100"}
    make.write(machine.home / ".claude/projects/shop/a.jsonl", [line])
    machine.run("tune", "claude", "--set=cache-ttl")
    assert (machine.home / CLAUDE).exists() == is_written


def test_the_next_tune_takes_out_a_rule_that_this_release_warns_of(machine):
    machine.run("tune", "claude")
    machine.add_script("claude", "echo 2.1.195")
    machine.run("tune", "claude")
    assert "ReportFindings" not in settings(machine, CLAUDE)["permissions"]["deny"]


def test_the_audit_promises_nothing_for_a_key_that_would_be_ignored(machine):
    machine.add_script("claude", "echo 2.1.88")
    offer = machine.json("audit", "claude")["agents"]["claude"]["levers"]["compact-at"]
    assert (offer["recommended"], "Update to 2.1.89" in offer["reason"]) == (False, True)


@pytest.mark.skipif(WINDOWS, reason="the native installer makes no link there")
def test_a_native_install_tells_its_release_without_being_started(machine):
    program = machine.write(".local/share/claude/versions/2.1.100", "#!/bin/sh\necho 99.0.0\n")
    program.chmod(0o755)
    machine.link_program("claude", program)
    assert "2.1.100 ignores" in machine.json("tune", "claude", "--set=effort")["warnings"][0]


@pytest.mark.parametrize(
    ("agent", "lever", "release", "words"),
    [
        ("claude", "cache-ttl", "2.1.190", "ignores promptCacheTtl"),
        ("claude", "effort", "2.1.190", "ignores maxEffortLevel"),
        ("codex", "lean", "0.140.0", "will not start with agents.enabled"),
        ("claude", "lean", "2.1.190", ""),
    ],
)
def test_status_tells_of_a_key_that_this_release_cannot_take(machine, agent, lever, release, words):
    machine.run("tune", agent, f"--set={lever}")
    machine.add_script(agent, f"echo {release}")

    assert levers(machine, agent)[lever][1] == ("overridden" if words else "set")
    assert words in " ".join(machine.json("status", "--check")["warnings"])


def test_a_change_of_release_behind_an_unchanged_wrapper_counts_at_once(machine):
    release = machine.write("release", "2.1.358\n")
    machine.add_script("claude", f"read it < '{release}'; echo $it")
    machine.run("tune", "claude", "--set=effort")

    release.write_text("2.1.250\n")
    assert levers(machine, "claude")["effort"][1] == "overridden"

    release.write_text("2.1.358\n")
    assert levers(machine, "claude")["effort"][1] == "set"
