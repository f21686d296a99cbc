"""`tune --set` and `--unset`, and how the other commands treat levers."""

import json

import pytest
from support import lever_page
from support.homes import AGENTS, drift, furnish, replace
from support.levers import CLAUDE, CODEX, EVERY_LEVER, GEMINI, add_skills, levers, settings

from tokenmax.recipes.levers import levers_of


def test_each_lever_writes_its_agents_keys(machine):
    add_skills(machine)
    result = machine.json("tune", *EVERY_LEVER)

    claude, codex, gemini = (settings(machine, name) for name in (CLAUDE, CODEX, GEMINI))
    assert (claude["autoCompactWindow"], claude["promptCacheTtl"]) == (213_000, "1h")
    assert claude["permissions"] == {"deny": ["ListAgents", "ReportFindings", "ScheduleWakeup"]}
    assert claude["skillOverrides"]["deploy"] == claude["skillOverrides"]["init"] == "name-only"
    assert claude["env"]["CLAUDE_CODE_SUBAGENT_MODEL"] == "sonnet"
    assert (codex["model_auto_compact_token_limit"], codex["service_tier"]) == (180_000, "default")
    assert (codex["tool_output_token_limit"], codex["agents"]) == (1500, {"enabled": False})
    assert gemini["tools"] == {"truncateToolOutputThreshold": 6000}
    for agent in AGENTS:
        found = result["agents"][agent]["levers"]
        assert {name: it["state"] for name, it in found.items()} == dict.fromkeys(
            levers_of(agent), "set"
        )
        assert found == machine.json("status")["agents"][agent]["levers"]
        assert found["effort"]["value"] == "low"
    assert levers(machine, "codex")["output-cap"] == (6000, "set")
    assert "safety rules" in " ".join(result["warnings"])
    assert machine.json("tune", *EVERY_LEVER)["runId"] is None


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize("way_back", ["uninstall", "rollback", "unset"])
@pytest.mark.parametrize("lived_in", [False, True])
def test_every_way_back_restores_the_bytes(machine, scope, way_back, lived_in):
    if lived_in:
        furnish(machine)
    add_skills(machine)
    before, where = machine.snapshot(), f"--scope={scope}"
    machine.run("tune", *EVERY_LEVER, where)
    machine.run("status", "--check", where)

    unset = [flag.split("=")[1] for flag in EVERY_LEVER]
    words = {"unset": ["tune", *(f"--unset={name}" for name in unset)], "rollback": ["rollback"]}
    machine.run(*words.get(way_back, ["uninstall", "all"]), where)

    assert machine.snapshot() == before
    assert machine.json("status", where)["agents"] == {}


def test_install_chooses_no_lever_keeps_those_in_force_and_points_to_audit(machine):
    assert "tokenmax audit" in machine.run("install", "codex").stdout.splitlines()[-1]
    assert levers(machine, "codex") == {}
    machine.run("tune", "--set", "compact-at")

    for words in ("install all", "repair all", "install all --mode aggressive --force"):
        machine.run(*words.split())
        assert levers(machine, "claude") == {"compact-at": (200_000, "set")}
    assert machine.run("diff").stdout == ""


def test_tune_alone_installs_nothing_and_neither_does_repair(machine):
    machine.run("tune", "claude", "--set", "lean")
    tuned = machine.snapshot()

    machine.run("repair", "all")

    assert machine.snapshot() == tuned
    assert [name for name, (_, data) in tuned.items() if data] == [f"home/{CLAUDE}"]
    assert machine.json("status")["agents"]["claude"]["status"] == "tuned"
    assert machine.json("history")["runs"][0]["command"] == "tune claude"


def test_a_dry_run_shows_the_change_and_writes_nothing(machine):
    before = machine.snapshot(state=True)
    shown = machine.run("tune", "codex", "--set", "standard-tier", "--dry-run").stdout
    assert '+service_tier = "default"' in shown
    assert "more slowly" in shown
    assert machine.snapshot(state=True) == before


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--set leen", "Did you mean lean?"),
        ("--unset nothing", "compact-at, lean"),
        ("--set lean --set compact-at=99999", "100,000 to 967,000"),
        ("--set compact-at=2e5", "a number"),
        ("--set compact-at=", "a number"),
        ("--set cache-ttl=2h", "5m, 1h"),
        ("--set effort=none", "low, medium, high"),
        ("--set side-model=haku", "haiku, sonnet"),
        ("--set lean=keep:everything", "workflows"),
        ("--set standard-tier=flex", "no value"),
        ("--set quiet-skills=../x", "names"),
        ("--set quiet-skills=init", "belongs to lean"),
        ("--set quiet-skills=kit:deploy", "no effect on kit:deploy"),
        ("--set lean --set quiet-skills=deplyo", "no effect on deplyo"),
        ("--set lean --unset lean", "both"),
        ("gemini --set compact-at", "lean, effort, output-cap"),
    ],
)
def test_a_bad_choice_is_refused_before_any_write(machine, words, said):
    before = machine.snapshot(state=True)
    result = machine.json("tune", *words.split(), code=1)
    assert (result["errorCode"], machine.snapshot(state=True)) == ("bad_lever", before)
    assert said in result["error"] + result["recoveryHint"]


@pytest.mark.parametrize("text", ["compact-at=150K", "Compact_At=150,000", "compact-at= 150_000"])
def test_a_value_may_be_typed_as_people_do(machine, text):
    machine.run("tune", "codex", "--set", text)
    assert settings(machine, CODEX) == {"model_auto_compact_token_limit": 150_000}


def test_a_limit_later_than_the_agents_own_gets_a_warning(machine):
    assert "cost more" in machine.json("tune", "claude", "--set=compact-at=500k")["warnings"][0]


def test_a_broken_settings_file_stops_the_whole_run(machine):
    machine.write(CLAUDE, '{"permissions": {"deny": "Bash"}}')
    before = machine.snapshot()
    assert "permissions.deny" in machine.json("tune", "--set", "lean", code=1)["error"]
    assert machine.snapshot() == before


def test_the_cap_of_aggressive_mode_and_its_lever_are_one_setting(machine):
    machine.run("install", "codex", "--mode", "aggressive")
    assert levers(machine, "codex") == {"output-cap": (8000, "set")}
    machine.run("tune", "codex", "--set", "output-cap=12000")
    machine.run("repair", "all")
    assert (settings(machine, CODEX)["tool_output_token_limit"], drift(machine)) == (3000, {})

    machine.run("tune", "codex", "--unset", "output-cap")
    assert settings(machine, CODEX)["tool_output_token_limit"] == 2000

    machine.run("tune", "codex", "--set", "output-cap=12000")
    machine.run("install", "codex", "--mode", "stable")
    assert settings(machine, CODEX) == {"tool_output_token_limit": 3000}


def test_quiet_skills_takes_those_that_were_never_used(machine):
    add_skills(machine, "deploy", "notes", "init")
    machine.write(".claude.json", json.dumps({"skillUsage": {"deploy": {"usageCount": 3}}}))

    machine.run("tune", "--set", "quiet-skills")

    assert settings(machine, CLAUDE) == {"skillOverrides": {"notes": "name-only"}}
    assert levers(machine, "claude") == {"quiet-skills": (["notes"], "set")}
    replace(machine, CLAUDE, '"skillOverrides"', '"model": "opus", "skillOverrides"')
    machine.run("rollback")
    assert settings(machine, CLAUDE) == {"model": "opus"}


def test_a_moved_project_keeps_its_levers(machine):
    machine.run("tune", "--scope=project", "--set", "lean")
    moved = machine.project.rename(machine.folder / "moved")
    machine.run("uninstall", "all", "--scope=project", cwd=moved)
    assert list(moved.iterdir()) == []


def test_the_list_and_the_manual_come_from_the_recipes(machine):
    listed = machine.json("tune", "--list")["agents"]
    assert listed["codex"]["levers"]["standard-tier"]["keys"] == ["service_tier"]
    assert levers_of("gemini")["lean"].gives_up in machine.run("tune", "--list").stdout
    page = lever_page.PAGE.read_text("utf-8")
    assert page == lever_page.updated(page), "run tests/support/lever_page.py"
