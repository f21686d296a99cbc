"""The user's own install and a project's, on one machine."""

import json

import pytest
from support.agents import allow_rtk, run_agent
from support.homes import add_tools, drift
from support.teams import PROJECT, changes, clone, commit, git

from tokenmax.headless.script import Shell

GUIDANCE, GUIDE = "Keep tool output small: search first", "Everything a tool prints is sent again"
LOCAL = ".claude/settings.local.json"
FAILING = "seq 1 2500; echo 'FAILED tests/test_a.py::test_b - assert 1 == 2'; seq 1 2500"


@pytest.fixture
def machine(machine):
    git(machine, "init", "-q")
    machine.write(machine.project / "AGENTS.md", "# Ours\n\nUse tabs.\n")
    return machine


def sent(machine, agent, prompt="Hello."):
    """How often the model got the guidance, and the command's guide."""
    text = run_agent(machine, agent, prompt=prompt)[0].requests[-1].text
    return text.count(GUIDANCE), text.count(GUIDE)


@pytest.mark.real
@pytest.mark.parametrize(
    ("agent", "commands"),
    [
        ("claude", ["/tokenmax"]),
        ("codex", ["$tokenmax", "$project:tokenmax"]),
        ("gemini", ["/tokenmax", "/tokenmax-project"]),
    ],
)
def test_each_command_loads_and_only_a_shared_file_repeats_the_guidance(machine, agent, commands):
    machine.run("install")
    warnings = machine.json("install", "--save", *PROJECT)["warnings"]

    assert [text for text in warnings if "is in both" in text or "does not load" in text] == []
    for command in commands:
        assert sent(machine, agent, f"{command} go") == (2, 1)


@pytest.mark.real
@pytest.mark.parametrize(
    ("scopes", "files"),
    [
        ([("claude",), ("claude", *PROJECT)], {}),
        ([PROJECT], {}),
        ([PROJECT], {"AGENTS.md": ""}),
        ([PROJECT], {"CLAUDE.md": "@AGENTS.md\n"}),
        ([PROJECT], {"CLAUDE.md": "Mine.\n"}),
    ],
)
def test_claude_gets_the_guidance_once(machine, scopes, files):
    for name, text in files.items():
        machine.write(machine.project / name, text)
    for words in scopes:
        machine.run("install", *words)

    assert sent(machine, "claude") == (1, 0)


@pytest.mark.real
@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_a_hook_at_both_scopes_acts_once(machine, agent):
    machine.add_script("make", FAILING)
    machine.add_real("rtk")
    for scope in ("user", "project"):
        machine.run("install", agent, "--mode", "aggressive", "--scope", scope)
    allow_rtk(machine, agent)
    script = [Shell("git status"), Shell(f"{machine.bin}/make test")]

    model, _ = run_agent(machine, agent, script, trust_hooks=True)

    assert model.tool_results[0].count("* No commits yet") == 1  # as rtk words it
    assert model.requests[-1].text.count("[tokenmax: ") == 1


def test_the_remedies_are_personal_and_go_when_they_are_not_needed(machine):
    machine.run("install", "--save", *PROJECT)
    commit(machine)
    mate = clone(machine, "mate")
    mate.run("install", *PROJECT)
    alone = mate.snapshot()

    mate.run("install", "all")
    assert (mate.project / ".codex/skills/tokenmax/.codex-plugin/plugin.json").exists()
    assert changes(mate) == ""
    assert drift(mate, *PROJECT) == {}

    mate.run("uninstall", "all", cwd=mate.home)
    assert without_index(mate.snapshot()) == without_index(alone)


def without_index(snapshot):
    return {name: found for name, found in snapshot.items() if not name.endswith(".git/index")}


@pytest.mark.parametrize("leaving", [("claude",), ("codex", *PROJECT)])
def test_claude_gets_the_rule_back_when_the_other_copy_goes(machine, leaving):
    machine.run("install", *leaving)
    machine.run("install", "claude", *PROJECT)
    assert "claudeMdExcludes" in json.loads(machine.read(machine.project / LOCAL))

    machine.run("uninstall", *leaving)

    assert "claudeMdExcludes" not in json.loads(machine.read(machine.project / LOCAL))


def test_a_teammate_is_told_how_to_end_a_collision_in_committed_files(machine):
    machine.run("install", "gemini", "--save", *PROJECT)
    commit(machine)
    mate = clone(machine, "mate")
    mate.run("install", "gemini")

    assert "install gemini --scope project --save" in mate.run("install", *PROJECT).stderr
    assert changes(mate) == ""

    assert "is in both" not in mate.run("install", "gemini", "--save", *PROJECT).stderr
    commit(mate)
    assert git(mate, "ls-files", ".gemini") == ".gemini/commands/tokenmax-project.toml\n"
    clone(mate, "ci", agents=False).run("status", "--check", *PROJECT)


@pytest.mark.parametrize("place", ["top", "below", "worktree"])
def test_personal_settings_stay_out_of_git_until_uninstall_or_rollback(machine, place):
    add_tools(machine, "rtk")
    commit(machine)
    folder = machine.project if place == "top" else machine.project / "other"
    if place == "worktree":
        git(machine, "worktree", "add", "-q", folder)
    folder.mkdir(exist_ok=True)
    exclude = machine.write(machine.project / ".git/info/exclude", "mine")

    for undo in (["rollback"], ["uninstall", "all", *PROJECT]):
        machine.run("install", "claude", *PROJECT, cwd=folder)
        assert git(machine, "check-ignore", LOCAL, cwd=folder)
        machine.run(*undo, cwd=folder)
        assert exclude.read_bytes() == b"mine"


def test_two_projects_in_one_repository_share_the_line(machine):
    (other := machine.project / "other").mkdir()
    for folder in other, machine.project:
        machine.run("install", "claude", *PROJECT, cwd=folder)

    machine.run("uninstall", "all", *PROJECT, cwd=other)

    assert git(machine, "check-ignore", LOCAL)


def test_personal_settings_that_are_in_git_already_are_named(machine):
    machine.write(machine.project / LOCAL, "{}\n")
    commit(machine)

    assert f"git rm --cached {LOCAL}" in machine.run("install", "claude", *PROJECT).stderr


def test_rolling_back_the_users_install_gives_the_project_its_rule_back(machine):
    first = machine.json("install", "claude")["runId"]
    machine.run("install", "claude", *PROJECT)

    machine.run("rollback", first, cwd=machine.home)

    assert drift(machine, *PROJECT) == {}
    assert "claudeMdExcludes" not in json.loads(machine.read(machine.project / LOCAL))


@pytest.mark.real
def test_the_live_check_knows_that_the_rule_is_left_out_on_purpose(machine):
    machine.add_real("claude", "rtk")
    for scope in ("user", "project"):
        machine.run("install", "claude", "--scope", scope)

    assert machine.json("doctor", "claude", "--live")["agents"]["claude"]["live"]["status"] == "ok"
