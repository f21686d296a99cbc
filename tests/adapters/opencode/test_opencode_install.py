"""Which files OpenCode gets, and what its `instructions` list."""

import itertools
import shutil
import subprocess

import pytest
from support.agents import git_init
from support.homes import drift, statuses

from tokenmax.edits import json_text

ROOT, PROJECT = ".config/opencode", ("--scope", "project")
ENTRY = f"~/{ROOT}/tokenmax.md"
OWN = '\ufeff// Mine.\r\n{\r\n\t"instructions": [\r\n\t\t"mine.md", // first\r\n\t],\r\n}\r\n'
pytestmark = pytest.mark.usefixtures("release")


def listed(path):
    found = json_text.parse(path.read_text("utf-8"), "jsonc").value if path.exists() else {}
    return found.get("instructions", [])


def in_project(machine):
    return listed(machine.project / ".opencode/opencode.json")


@pytest.mark.parametrize(
    ("files", "deciding"),
    [
        ({}, "opencode.json"),
        ({"opencode.jsonc": '{"$schema": "https://opencode.ai/config.json"}'}, "opencode.jsonc"),
        ({"opencode.json": OWN, "opencode.jsonc": "{}"}, "opencode.json"),
        ({"opencode.json": OWN, "opencode.jsonc": OWN}, "opencode.jsonc"),
        ({"opencode.json": "", "opencode.jsonc": "{}"}, "opencode.json"),
        ({"config.json": OWN}, "config.json"),
        ({"config.json": "{}"}, "opencode.json"),
    ],
)
def test_the_entry_joins_the_list_that_decides_and_every_byte_comes_back(
    machine, release, files, deciding
):
    release(1)
    for name, text in files.items():
        machine.write(f"{ROOT}/{name}", text)
    before = machine.snapshot()

    changed = machine.json("install", "all")["changed_files"]

    root = machine.home / ROOT
    names = ("commands/tokenmax.md", deciding, "tokenmax.md")
    assert [it for it in changed if ROOT in it] == [str(root / name) for name in names]
    assert listed(root / deciding) == ["mine.md"] * (files.get(deciding) == OWN) + [ENTRY]
    assert (drift(machine), machine.json("install", "all")["changed_files"]) == ({}, [])
    machine.run("uninstall", "all")
    assert machine.snapshot() == before


@pytest.mark.parametrize("names", list(itertools.permutations(["opencode.json", "opencode.jsonc"])))
def test_repair_moves_the_entry_to_a_list_that_the_user_starts_later(machine, names):
    first, later = machine.write(f"{ROOT}/{names[0]}", "{}"), machine.home / ROOT / names[1]
    machine.run("install", "opencode")
    machine.write(later, OWN)

    machine.run("status", "--check", code=1)
    machine.run("repair", "opencode")

    assert (first.read_text(), listed(later), drift(machine)) == ("{}", ["mine.md", ENTRY], {})


@pytest.mark.parametrize("is_in_home", [True, False])
def test_xdg_config_home_moves_it(machine, is_in_home):
    folder = (machine.home if is_in_home else machine.folder) / "dots"
    machine.env["XDG_CONFIG_HOME"] = str(folder)

    machine.run("install", "opencode")

    start = "~/dots" if is_in_home else folder.as_posix()
    assert listed(folder / "opencode/opencode.json") == [f"{start}/opencode/tokenmax.md"]
    machine.run("uninstall", "opencode")
    assert not folder.exists()


@pytest.mark.parametrize("text", ['{"instructions": "a.md"}', "{oops"])
def test_a_broken_config_stops_its_own_install_and_no_other(machine, text):
    path = machine.write(f"{ROOT}/opencode.jsonc", text)
    machine.add_script("claude", "echo 2.1.358")
    before = machine.snapshot()

    assert str(path) in machine.json("install", "opencode", code=1)["error"]

    assert machine.snapshot() == before
    machine.run("install", "claude")


@pytest.mark.parametrize("order", list(itertools.permutations(["claude", "opencode"])))
def test_release_1_gets_no_second_copy_beside_claude_md(machine, release, order):
    release(1)
    machine.add_script("claude", "echo 2.1.358")
    config, before = machine.home / ROOT / "opencode.json", machine.snapshot()
    for agent in order:
        machine.run("install", agent)
    assert (listed(config), drift(machine)) == ([], {})

    machine.run("uninstall", "claude")
    assert listed(config) == [ENTRY]
    machine.run("rollback")
    assert listed(config) == []

    release(2)  # which does not read that file
    machine.run("status", "--check", code=1)
    machine.run("repair", "all")
    assert listed(config) == [ENTRY]
    for agent in order:
        machine.run("uninstall", agent)
    assert machine.snapshot() == before


@pytest.mark.parametrize("how", ["link", "list"])
def test_nor_where_the_user_has_led_it_to_another_agents_file(machine, how):
    theirs = machine.write(".codex/AGENTS.md", "Mine.\n")
    own = '{"instructions": ["~/.codex/*.md"]}' if how == "list" else "{}"
    config = machine.write(f"{ROOT}/opencode.json", own)
    if how == "link":
        (config.parent / "AGENTS.md").symlink_to(theirs)

    machine.run("install", "all")

    assert config.read_text() == own
    machine.run("uninstall", "codex")
    assert ENTRY in listed(config)


@pytest.mark.parametrize("leaving", ["codex", "opencode"])
@pytest.mark.parametrize("order", list(itertools.permutations(["codex", "opencode"])))
def test_codexs_agents_md_serves_both_and_claude_md_is_listed(machine, order, leaving):
    machine.add_script("codex", "echo 0.177.3")
    machine.write(machine.project / "CLAUDE.md", "Mine.\n")
    before = machine.snapshot()
    for agent in order:
        machine.run("install", agent, *PROJECT)
    assert in_project(machine) == ["CLAUDE.md"]

    machine.run("uninstall", leaving, *PROJECT)

    assert in_project(machine) == [".opencode/tokenmax.md" if leaving == "codex" else "CLAUDE.md"]
    assert list(machine.json("status", "--check", *PROJECT)["agents"]) == list({*order} - {leaving})
    machine.run("uninstall", *{*order} - {leaving}, *PROJECT)
    assert machine.snapshot() == before


@pytest.mark.parametrize("users", ["opencode", "claude"])
@pytest.mark.parametrize("is_project_first", [True, False])
def test_a_project_of_ones_own_relies_on_the_users_copy(machine, release, users, is_project_first):
    release(1)
    machine.add_script("claude", "echo 2.1.358")
    before, installs = machine.snapshot(), [("opencode", *PROJECT), (users,)]
    for words in installs if is_project_first else reversed(installs):
        machine.run("install", *words, cwd=machine.project if words[1:] else machine.home)
    assert in_project(machine) == []
    machine.run("status", "--check", *PROJECT)

    machine.run("uninstall", users, cwd=machine.home)

    assert in_project(machine) == [".opencode/tokenmax.md"]
    machine.run("rollback", cwd=machine.home)
    assert in_project(machine) == []
    machine.run("uninstall", users)
    machine.run("uninstall", "opencode", *PROJECT)
    assert machine.snapshot() == before


@pytest.mark.parametrize("how", ["saved", "committed"])
def test_a_teams_project_keeps_its_entry_whatever_the_user_has(machine, how):
    git_init(machine)
    machine.run("install", "opencode")
    machine.run("install", "opencode", *PROJECT, *["--save"] * (how == "saved"))
    if how == "committed":
        subprocess.run(["git", "add", "."], cwd=machine.project, check=True)
        machine.run("status", "--check", *PROJECT, code=1)
        machine.run("repair", "opencode", *PROJECT)

    for verb in ("uninstall", "install"):
        assert in_project(machine) == [".opencode/tokenmax.md"]
        changed = machine.json(verb, "opencode")["changed_files"]
        assert not [it for it in changed if "/.opencode/" in it]
    machine.run("status", "--check", *PROJECT)


def test_claude_md_stays_listed_once_the_user_adds_to_agents_md(machine):
    machine.add_script("codex", "echo 0.177.3")
    machine.write(machine.project / "CLAUDE.md", "Mine.\n")
    machine.run("install", "codex", *PROJECT)
    with (machine.project / "AGENTS.md").open("a") as file:
        file.write("More.\n")

    machine.run("install", "codex", *PROJECT)

    assert in_project(machine) == ["CLAUDE.md"]


@pytest.mark.parametrize("case", ["hidden before", "listed already", "no OpenCode"])
def test_claude_md_is_not_listed_without_need(machine, case):
    machine.add_script("codex", "echo 0.177.3")
    machine.write(machine.project / "CLAUDE.md", "Mine.\n")
    if case == "hidden before":
        machine.write(machine.project / "AGENTS.md", "Ours.\n")
    elif case == "listed already":
        machine.write(machine.project / "opencode.jsonc", '{"instructions": ["./CLAUDE.md"]}')
    else:
        machine.remove_program("opencode")

    machine.run("install", "codex", *PROJECT)

    assert not (machine.project / ".opencode").exists()


@pytest.mark.parametrize("config", [None, 'mode = "stable"\n', 'agents = ["claude", "codex"]\n'])
def test_a_project_from_before_opencode_still_passes_its_check(machine, release, config):
    machine.remove_program("opencode")
    for agent in ("claude", "codex"):
        machine.add_script(agent, "echo 1.0.0")
    machine.write(machine.project / "CLAUDE.md", "Mine.\n")
    if config:
        machine.write(machine.project / "tokenmax.toml", config)
    machine.run("install", *["all"] * (not config), *PROJECT)
    assert not (machine.project / ".opencode").exists()
    release(1)

    machine.run("status", "--check", *PROJECT)
    assert machine.json("repair", "all", *PROJECT)["changed_files"] == []

    is_listed_out = "agents" in (config or "")
    result = statuses(machine.json("install", "all", *PROJECT))
    assert result["opencode"] == ("skipped" if is_listed_out else "installed")
    assert not config or (machine.project / "tokenmax.toml").read_text() == config


def test_a_clone_needs_neither_records_nor_the_agent(machine):
    git_init(machine)
    machine.write(machine.project / "tokenmax.toml", 'mode = "stable"\n')
    machine.run("install", "opencode", *PROJECT)
    shutil.rmtree(machine.home / ".tokenmax")
    machine.remove_program("opencode")
    machine.run("install", *PROJECT)
    shutil.rmtree(machine.home / ".tokenmax")

    assert "opencode" in machine.json("status", "--check", *PROJECT)["agents"]
    (machine.project / ".opencode/tokenmax.md").unlink()
    machine.run("status", "--check", *PROJECT, code=1)
    machine.run("uninstall", "all", *PROJECT)
    assert not (machine.project / ".opencode").exists()


def test_its_uninstall_leaves_the_outputs_that_another_agents_hook_saved(machine):
    machine.add_script("codex", "echo 0.177.3")
    machine.run("install", "all", "--mode", "aggressive")
    saved = machine.write(".tokenmax/output/tokenmax-0123456789ab.txt", "Whole.\n")

    machine.run("uninstall", "opencode")

    assert saved.exists()
    machine.run("uninstall", "codex")
    assert not saved.exists()
