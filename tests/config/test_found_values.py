"""We delete only what we recorded writing."""

import re

import pytest
from support.homes import MANIFEST, SETTINGS, replace
from support.teams import PROJECT

FILE, CODEX = ".tokenmax/config.toml", ".codex/config.toml"
RULES = b'{"permissions": {"deny": ["ScheduleWakeup"]}, "disableWorkflows": true}\n'
LIMIT = b"model_auto_compact_token_limit = 200_000\ntool_output_token_limit = 2_000\n"
ARRIVED = """
agents = ["claude", "codex"]
mode = "aggressive"
levers = { claude.lean = true, codex.compact-at = 200_000 }
"""


@pytest.fixture
def own(machine):
    machine.write(SETTINGS, RULES)
    machine.write(CODEX, LIMIT)
    return machine


@pytest.mark.parametrize(
    "commands",
    [
        "uninstall all",
        "install; uninstall all --force; uninstall all",
        "install; uninstall all; install; uninstall all; rollback; uninstall all",
        "install; tune --set compact-at=300k; uninstall all",
        "install; tune --unset lean --unset compact-at; install --mode stable; uninstall all",
        "install; rollback",
    ],
)
def test_values_that_equal_those_of_an_arriving_file_stay(own, commands):
    own.write(FILE, ARRIVED)

    for command in commands.split(";"):
        own.run(*command.split())

    assert (own.read(SETTINGS), own.read(CODEX)) == (RULES, LIMIT)


def test_so_do_those_that_an_earlier_release_recorded_as_its_own(own):
    own.write(FILE, ARRIVED)
    own.run("install")
    older, count = re.subn(rb'"(replaced /|position /perm)', b'"unknown /', own.read(MANIFEST))
    own.write(MANIFEST, older)

    own.run("uninstall", "all")

    assert count
    assert (own.read(SETTINGS), own.read(CODEX)) == (RULES, LIMIT)


def test_they_stay_and_are_named_when_the_file_stops_asking(own):
    own.write(FILE, ARRIVED)
    own.run("install")
    own.write(FILE, "agents = []\n")

    said = " ".join(own.json("install")["warnings"])

    assert (own.read(SETTINGS), own.read(CODEX)) == (RULES, LIMIT)
    assert "disableWorkflows" in said


@pytest.mark.parametrize(("flags", "turns"), [([], 1), (["--save"], 2)])
def test_uninstall_names_what_stays_and_the_way_to_remove_it(own, flags, turns):
    own.run("tune", "claude", "--set", "lean", *flags)

    for _ in range(turns):
        said = " ".join(own.json("uninstall", "all")["warnings"])

        assert own.read(SETTINGS) == RULES
        assert all(it in said for it in ("disableWorkflows", '"ScheduleWakeup"', "Delete what"))


def test_a_whole_lever_from_another_machine_goes_when_the_user_says_so(own):
    own.write(FILE, "agents = []\nlevers.codex.compact-at = 200_000\n")
    own.run("install")

    assert "`tokenmax tune codex --unset compact-at`" in own.json("uninstall", "all")["warnings"][0]
    assert own.read(CODEX) == LIMIT
    own.run("tune", "codex", "--unset", "compact-at")
    assert own.read(CODEX) == b"tool_output_token_limit = 2_000\n"


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize("saves_first", [False, True])
def test_a_cap_that_the_user_changed_stays(machine, scope, saves_first):
    path = (machine.home if scope == "user" else machine.project) / CODEX
    machine.run(
        "install", "codex", "--mode=aggressive", "--scope", scope, *["--save"] * saves_first
    )
    replace(machine, path, "2000", "3456")

    machine.run("install", "codex", "--save", "--scope", scope)
    machine.run("uninstall", "codex", "--scope", scope)

    assert b"3456" in path.read_bytes()


@pytest.mark.parametrize(
    "commands",
    [
        "install --mode aggressive",
        "install --tools qmd --no-hooks",
        "tune --set compact-at=300k --set output-cap=5000 --set lean",
        "install --mode aggressive --save; tune --set compact-at=200k; tune --unset compact-at",
    ],
)
def test_a_project_in_the_home_folder_leaves_the_users_parts(machine, commands):
    machine.run("install", "--mode", "aggressive")
    machine.run("tune", "--set", "compact-at=200k")
    before = machine.snapshot()

    for command in (*commands.split(";"), "uninstall all"):
        machine.run(*command.split(), *PROJECT, cwd=machine.home)
        machine.run("status", "--check")

    (machine.home / "tokenmax.toml").unlink(missing_ok=True)
    assert machine.snapshot() == before
