"""keep-warm and prune as parts of an installation."""

import json
import re
import subprocess
import sys

import pytest
from support.agents import git_init, host_of
from support.levers import CLAUDE, levers
from support.trials import CONTROL, Lab

from tokenmax.adapters.claude import settings
from tokenmax.engine.plan.levers import in_force

BOTH = ("tune", "claude", "--set=keep-warm=4", "--set=prune")
MOD, FAILURES = ".claude/skills/tokenmax/hooks/register.js", ".tokenmax/keep-warm.json"
SET = {"keep-warm": (4, "set"), "prune": (True, "set")}


@pytest.fixture
def machine(machine):
    machine.write(CLAUDE, "{}\n")
    return machine


def warnings(machine):
    return " ".join(machine.json("status")["warnings"])


def credited(machine):
    return {lever.name for lever in in_force(host_of(machine), "claude")}


def test_the_plan_says_that_keep_warm_sends_requests(machine):
    assert "sends paid requests while you are away" in machine.run(*BOTH, "--dry-run").stdout


@pytest.mark.parametrize("way_back", [["uninstall", "all"], ["rollback"]])
def test_taking_them_back_removes_the_mod_and_its_state(machine, way_back):
    before = machine.snapshot()
    machine.run(*BOTH)
    assert levers(machine, "claude") == SET
    state = machine.write(FAILURES, '{"format": 1, "failures": 1}')
    machine.run("status", "--check")

    machine.run(*way_back)

    assert machine.snapshot() == before
    assert not state.exists()


def test_the_mod_goes_with_the_last_lever_and_repair_renews_it(machine):
    machine.run(*BOTH, "--save")
    code = machine.read(MOD)
    machine.run("tune", "claude", "--unset=keep-warm")
    assert json.loads(machine.read(CLAUDE)) == {"env": {"TOKENMAX_PRUNE": "1"}}

    (machine.home / MOD).unlink()
    machine.run("status", "--check", code=1)
    machine.run("repair", "claude")
    assert machine.read(MOD) == code

    machine.run("tune", "claude", "--unset=prune")
    assert not (machine.home / ".claude/skills").exists()


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize(
    "file", ["hooks/register.js", "hooks/hooks.json", ".claude-plugin/plugin.json"]
)
def test_without_a_file_of_the_mod_they_are_not_in_force(machine, scope, file):
    flag, root = f"--scope={scope}", machine.home if scope == "user" else machine.project
    assert "not in force" not in machine.run(*BOTH, flag, "--dry-run").stdout
    machine.run(*BOTH, flag)
    (root / ".claude/skills/tokenmax" / file).unlink()

    assert {state for _, state in levers(machine, "claude", flag).values()} == {"overridden"}
    assert not credited(machine)

    step = re.search(r"`tokenmax (.+?)` adds it", machine.json("status", flag)["warnings"][0])
    machine.run(*step[1].split())
    assert levers(machine, "claude", flag) == SET


def test_with_prune_alone_no_plan_speaks_of_keep_warm(machine):
    machine.write(".tokenmax/config.toml", "format = 1\n[levers.claude]\nprune = true\n")

    for command in ("install", "uninstall"):
        said = machine.run(command, "claude").stdout
        assert "prune" in said
        assert "keep-warm" not in said


def test_a_clone_gets_the_choice_but_nothing_that_sends_requests(machine):
    git_init(machine)
    machine.run(*BOTH, "--scope=project", "--save")

    argv = ["git", "status", "--porcelain"]
    listed = subprocess.check_output(argv, cwd=machine.project, env=machine.env, text=True)
    assert listed == "?? tokenmax.toml\n"
    assert levers(machine, "claude", "--scope=project") == SET


@pytest.mark.parametrize(
    ("added", "left"),
    [
        ({"disableAllHooks": True}, set()),
        ({"enabledPlugins": {"tokenmax@skills-dir": False}}, set()),
        ({"env": {"DISABLE_COMPACT": "1"}}, {"keep-warm"}),
    ],
)
def test_a_switch_that_stops_the_mod_is_named(machine, added, left):
    machine.write(CLAUDE, json.dumps(added))

    assert "prune is not in force" in " ".join(machine.json(*BOTH)["warnings"])
    assert levers(machine, "claude")["prune"] == (True, "overridden")
    assert next(iter(added)) in warnings(machine)
    assert credited(machine) == left


@pytest.mark.parametrize(
    ("policy", "stops"),
    [
        ({"allowManagedHooksOnly": True}, True),
        ({"allowManagedModsOnly": True}, True),
        ({"strictKnownMarketplaces": []}, True),
        ({"strictKnownMarketplaces": [{"source": "skills-dir"}]}, False),
        ({"blockedMarketplaces": [{"source": "skills-dir"}]}, True),
        ({"strictPluginOnlyCustomization": ["skills"]}, True),
    ],
)
def test_a_policy_against_mods_leaves_no_credit(machine, monkeypatch, policy, stops):
    machine.run(*BOTH)
    monkeypatch.setitem(settings.MANAGED_FOLDERS, sys.platform, str(machine.tmp))
    machine.write(machine.tmp / "managed-settings.json", json.dumps(policy))

    assert credited(machine) == (set() if stops else SET.keys())


def test_a_release_without_mods_is_left_alone_and_a_downgrade_is_seen(machine):
    machine.add_script("claude", "echo '2.1.240 (Claude Code)'")
    before = machine.snapshot()
    assert len(machine.json(*BOTH)["warnings"]) == 2
    assert machine.snapshot() == before

    machine.remove_program("claude")
    machine.run(*BOTH)
    machine.add_script("claude", "echo '2.1.240 (Claude Code)'")
    assert {state for _, state in levers(machine, "claude").values()} == {"overridden"}
    assert "2.1.240 cannot run its mod" in warnings(machine)


@pytest.mark.parametrize(
    ("record", "why"),
    [
        ('{"format": 1, "failures": 2, "status": 429}', "was refused (HTTP 429)"),
        ('{"format": 1, "failures": 2, "status": null}', "missed the cache"),
        ('{"format": 1, "failures": 2, "status": 0}', "was refused by Claude Code"),
        ('{"format": 2}', "from a newer tokenmax"),
        ("{", "damaged"),
    ],
)
def test_status_says_why_keep_warm_switched_itself_off(machine, record, why):
    machine.run(*BOTH)
    state = machine.write(FAILURES, record)

    assert why in warnings(machine)
    assert f"Delete {state} to switch it on again." in warnings(machine)
    assert credited(machine) == {"prune"}
    state.unlink()
    assert levers(machine, "claude") == SET


@pytest.mark.real
def test_a_trial_says_that_it_cannot_exercise_them(machine):
    lab = Lab(machine)
    lab.write(arms=[CONTROL, {"name": "warm", "levers": {"keep-warm": 3, "prune": True}}])

    said = " ".join(lab.run("--rehearse")["warnings"])

    assert 'Arm "warm" sets keep-warm and prune, which a headless run cannot exercise' in said
