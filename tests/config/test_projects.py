"""A lead commits a project's install and tokenmax.toml; teammates and CI clone it."""

import os
import re
import shutil
import subprocess
import sysconfig
import tomllib
from pathlib import Path

import pytest
from support.homes import TOOL_SCRIPTS, add_agents, add_tools, drift, replace, statuses
from support.machine import Machine, find_real
from support.teams import PROJECT, changes, clone, commit, git

CHECK = ("status", "--check", *PROJECT)
FILE = "tokenmax.toml"


def saved(machine):
    return tomllib.loads((machine.project / FILE).read_text())


@pytest.fixture(scope="module")
def lead(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("lead"))
    add_agents(machine)
    add_tools(machine, "rtk", "rg")
    git(machine, "init", "-q")
    machine.run("tune", "--set", "effort=low", *PROJECT)
    machine.run("install", "--mode", "aggressive", "--save", *PROJECT)
    machine.run("tune", "--set", "compact-at=200000", "--set", "lean", *PROJECT)
    commit(machine)
    return machine


@pytest.fixture
def ci(lead, tmp_path):
    return clone(lead, tmp_path / "ci", agents=False)


def test_the_file_holds_every_choice_and_no_personal_file_is_committed(lead):
    levers = {"effort": "low", "lean": True}

    assert saved(lead) == {
        "format": 1,
        "agents": ["claude", "codex", "gemini"],
        "mode": "aggressive",
        "tools": ["rtk", "rg"],
        "levers": {
            "claude": levers | {"compact-at": 200_000},
            "codex": levers | {"compact-at": 200_000},
            "gemini": levers,
        },
    }
    assert (lead.project / ".claude/settings.local.json").exists()
    assert "settings.local.json" not in git(lead, "ls-files")
    assert lead.json("install", *PROJECT)["changed_files"] == []


@pytest.mark.parametrize("tools", [(), tuple(TOOL_SCRIPTS)])
def test_the_file_alone_reproduces_the_leads_files_with_any_tools(lead, tmp_path, tools):
    mate = clone(lead, tmp_path / "mate", *tools, agents=bool(tools))
    for name in git(mate, "ls-files").split():
        if name != FILE:
            (mate.project / name).unlink()

    result = mate.json("install", *PROJECT)

    assert changes(mate) == ""
    assert result["mode"] == "aggressive"
    assert any("Not found: rtk, rg" in text for text in result["warnings"]) == (not tools)
    mate.run(*CHECK)


def test_a_teammate_gets_the_personal_hooks_and_changes_nothing_committed(lead, tmp_path):
    mate = clone(lead, tmp_path / "mate", "fastmod")
    mate.write(".codex/config.toml", "tool_output_token_limit = 9000\n")
    (below := mate.project / "src/deep").mkdir(parents=True)

    mate.run("install", "all", *PROJECT, cwd=below)

    assert b"hook trim" in mate.read(mate.project / ".claude/settings.local.json")
    assert changes(mate) == ""
    assert list(below.iterdir()) == []


def test_the_check_passes_in_a_clone_with_no_state_and_no_agent(ci):
    result = ci.json(*CHECK)

    assert result["mode"] == "aggressive"
    assert result["agents"]["claude"]["levers"]["compact-at"] == {"value": 200_000, "state": "set"}
    assert list(ci.home.iterdir()) == []


def test_the_check_fails_without_any_one_file_or_a_whole_agent(ci):
    for name in git(ci, "ls-files").split():
        if name != FILE:
            (ci.project / name).unlink()
            assert list(drift(ci, "--check", *PROJECT, code=1)) == [str(ci.project / name)]
            git(ci, "checkout", name)
    git(ci, "rm", "-rq", ".gemini", "GEMINI.md")
    ci.run(*CHECK, code=1)
    git(ci, "rm", "-rq", ".claude", ".codex", "AGENTS.md")
    assert ci.json(*CHECK, code=1)["errorCode"] == "not_installed"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (".codex/config.toml", "= 2000\n", "= 9000\n"),
        (".codex/config.toml", "= false", "= true"),
        (".codex/hooks.json", '"Bash"', '"Never"'),
        (".claude/settings.json", "233000", "400000"),
        (FILE, '"aggressive"', '"stable"'),
        (FILE, ', "gemini"]', "]"),
        (FILE, '"rg"', '"qmd"'),
        (FILE, "200_000", "300_000"),
        (FILE, "format = 1", "hooks = { rtk = false }"),
    ],
)
def test_the_check_fails_on_a_difference_and_repair_mends_it(ci, name, old, new):
    replace(ci, ci.project / name, old, new)
    wanted = saved(ci)

    assert ci.json(*CHECK, code=1)["errorCode"] == "drift"
    ci.run("repair", *PROJECT)

    ci.run(*CHECK)
    assert saved(ci) == wanted
    assert name == FILE or changes(ci) == ""


def test_a_teammates_change_arrives_without_drift(lead, tmp_path):
    first = clone(lead, tmp_path / "first")
    second = clone(first, tmp_path / "second")
    second.run("install", *PROJECT)
    first.run("tune", "--set", "compact-at=300000", "--unset", "lean", *PROJECT)
    first.run("install", "codex", "--mode", "stable", *PROJECT)
    commit(first)

    git(second, "pull", "-q")

    assert saved(second)["overrides"] == {"codex": {"mode": "stable"}}
    assert b"deny" not in second.read(second.project / ".claude/settings.json")
    second.run(*CHECK)
    second.run("install", *PROJECT)
    assert changes(second) == ""


def test_uninstall_in_a_clone_leaves_the_file_alone_and_says_so(ci):
    said = ci.json("uninstall", "all", *PROJECT)["warnings"]

    assert any(f"{FILE} stays" in text for text in said)
    settings = [".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"]
    left = set(git(ci, "ls-files").split()) - set(git(ci, "ls-files", "--deleted").split())
    assert left == {*settings, FILE}
    for command in re.findall(r"`tokenmax (tune [^`]+)`", " ".join(said)):
        ci.run(*command.split())
    assert not (ci.project / ".claude/settings.json").exists()
    assert ci.read(ci.project / ".codex/config.toml") == b"tool_output_token_limit = 2000\n"
    assert any("tool_output_token_limit. Delete" in text for text in said)


def test_all_means_the_files_agents_and_a_named_one_joins(machine):
    machine.write(machine.project / FILE, 'agents = ["codex"] # ours\n')

    result = machine.json("install", "all", *PROJECT)
    assert statuses(result) == {
        "claude": "skipped",
        "codex": "installed",
        "gemini": "skipped",
        "opencode": "skipped",
    }
    assert result["agents"]["claude"]["reason"] == "not_in_config"

    machine.run("install", "gemini", *PROJECT)
    assert machine.read(machine.project / FILE) == b'agents = ["codex", "gemini"] # ours\n'

    replace(machine, machine.project / FILE, '"codex", ', "")
    assert statuses(machine.json("install", *PROJECT))["codex"] == "removed"
    assert not (machine.project / "AGENTS.md").exists()


@pytest.mark.parametrize("own", [b"3_000", b"2_000"])
def test_a_cap_of_the_teams_own_passes_the_check_and_outlasts_us(machine, own):
    line = b"tool_output_token_limit = " + own + b"\n"
    path = machine.write(machine.project / ".codex/config.toml", line)

    machine.run("install", "codex", "--mode", "aggressive", "--save", *PROJECT)
    commit(machine)

    clone(machine, "ci", agents=False).run(*CHECK)
    machine.run("install", *PROJECT)
    assert path.read_bytes() == line
    machine.run("uninstall", "all", *PROJECT)
    assert path.read_bytes() == line


def test_without_a_file_the_project_is_this_folder_and_a_higher_root_is_named(machine):
    git(machine, "init", "-q")
    (below := machine.project / "api").mkdir()

    said = machine.run("install", "codex", *PROJECT, cwd=below).stderr

    assert f"the repository's root is {machine.project}" in said
    assert (below / "AGENTS.md").exists()
    assert "repository's root" not in machine.run("install", "codex", *PROJECT).stderr


def test_committed_judges_no_personal_file(lead, tmp_path):
    mate = clone(lead, tmp_path / "mate")
    mate.run("install", *PROJECT)
    (mate.project / ".claude/settings.local.json").unlink()

    mate.run(*CHECK, code=1)
    assert mate.run(*CHECK, "--committed").stderr == ""


@pytest.mark.real
def test_the_real_pre_commit_runs_the_check(ci):
    """With this tokenmax in place of the one that pre-commit would download and build."""
    (hooks := ci.folder / "hooks").mkdir()
    shutil.copy(Path(__file__).parents[2] / ".pre-commit-hooks.yaml", hooks)
    commit(ci, hooks)
    repository = f"repo: {hooks.as_posix()}, rev: '{git(ci, 'rev-parse', 'HEAD', cwd=hooks)[:40]}'"
    config = f"repos: [{{{repository}, hooks: [{{id: tokenmax-check, language: system}}]}}]\n"
    ci.write(ci.project / ".pre-commit-config.yaml", config)
    commit(ci)
    env = ci.env | {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), ci.env["PATH"]])}

    def run():
        argv = [find_real("pre-commit"), "run"]
        return subprocess.run(argv, cwd=ci.project, env=env, capture_output=True, text=True)

    assert "Passed" in run().stdout
    git(ci, "rm", "-q", ".codex/config.toml")
    failed = run()
    assert failed.returncode == 1
    assert "output cap" in failed.stdout


def test_a_machine_without_the_agents_is_given_nothing_to_do_for_them(lead, ci):
    assert "trust" in lead.run(*CHECK).stderr
    assert ci.json(*CHECK)["warnings"] == []
