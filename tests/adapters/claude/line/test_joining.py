"""`tune --set status-line` beside a line of the user's own."""

import json
import shutil
import subprocess
import sys

import pytest
from support.homes import SETTINGS, drift, replace
from support.levers import levers, settings
from support.status_line import as_the_agent_runs_it

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
OURS = "context 239k/367k · cache 54m · $2.04\n"
SET, UNSET = (("tune", "claude", f"--{it}=status-line") for it in ("set", "unset"))
PROJECT = "--scope=project"
OWN = (
    '\ufeff{\r\n\t"statusLine": {"type":"command", "padding": 1e0,\r\n'
    '\t\t"command": "echo \\u0027🙂 one\\u0027; printf \'two\' # mine"}\r\n}'
).encode()


def own(command, **more):
    return json.dumps({"statusLine": {"type": "command", "command": command, **more}}, indent=2)


def shown(machine, text=None):
    return as_the_agent_runs_it(machine, text)[1]


@pytest.fixture(autouse=True)
def _claude(machine):
    machine.write(SETTINGS, "{}\n")


@pytest.mark.parametrize("way_back", [UNSET, ("uninstall", "all"), ("rollback",)])
@pytest.mark.parametrize("before", [b"{}\n", OWN])
def test_ours_is_added_once_and_the_file_comes_back(machine, before, way_back):
    machine.write(SETTINGS, before)
    machine.run(*SET)

    setting, output = as_the_agent_runs_it(machine)
    assert output == (f"🙂 one\ntwo\n{OURS}" if before == OWN else OURS.strip())
    assert (setting["refreshInterval"], setting.get("padding", 1)) == (30, 1)
    assert levers(machine, "claude") == {"status-line": (True, "set")}
    assert machine.json(*SET)["runId"] is None
    machine.run("status", "--check")
    machine.run(*way_back)
    assert machine.read(SETTINGS) == before


@pytest.mark.parametrize("way_back", [UNSET, ("uninstall", "all")])
@pytest.mark.parametrize("first", [(), SET, ("install", "claude")])
def test_theirs_comes_back_on_a_machine_that_only_got_the_settings(machine, first, way_back):
    machine.write(SETTINGS, OWN)
    machine.run(*SET)
    synced = machine.read(SETTINGS)
    shutil.rmtree(machine.home / ".tokenmax")
    if first:
        machine.run(*first)
    assert machine.read(SETTINGS) == synced

    machine.run(*way_back)
    assert machine.read(SETTINGS) == OWN


@pytest.mark.parametrize(
    "text", ["", "not json\n", "[]", "{}", '{"cost": {"total_cost_usd": "x"}}']
)
def test_with_nothing_to_add_their_line_is_as_it_was(machine, text):
    machine.write(SETTINGS, own("cat; printf end", refreshInterval=2))
    machine.run(*SET)
    setting, output = as_the_agent_runs_it(machine, text)
    assert (output, setting["refreshInterval"]) == (f"{text}end", 2)


def test_codex_is_told_of_its_own_items(machine):
    refusal = machine.run("tune", "codex", "--set=status-line", code=None)
    assert refusal.returncode
    assert "five-hour-limit" in refusal.stderr


def test_theirs_fails_and_ours_still_shows(machine):
    machine.write(SETTINGS, own("echo half; exit 1"))
    machine.run(*SET)
    assert shown(machine) == OURS


def test_changes_inside_our_setting_outlast_us(machine):
    machine.write(SETTINGS, own("echo old"))
    machine.run(*SET)
    replace(machine, SETTINGS, "echo old", "echo new")
    replace(machine, SETTINGS, '"refreshInterval": 30', '"refreshInterval": 5')
    assert (shown(machine), drift(machine)) == (f"new\n{OURS}", {})

    machine.run("uninstall", "all")
    assert machine.read(SETTINGS).decode() == own("echo new", refreshInterval=5)


def test_a_new_line_of_theirs_stays_and_repair_joins_it(machine):
    machine.write(SETTINGS, own("echo old"))
    machine.run(*SET)
    machine.write(SETTINGS, own("echo new"))
    assert drift(machine)

    machine.run("repair", "all")
    assert shown(machine) == f"new\n{OURS}"
    machine.run(*UNSET)
    assert machine.read(SETTINGS).decode() == own("echo new")


def test_a_line_of_theirs_that_calls_us_is_left_alone(machine):
    before = machine.write(SETTINGS, own("tokenmax hook statusline | tr a-z A-Z")).read_bytes()
    for words in (SET, ("uninstall", "all")):
        machine.run(*words)
        assert machine.read(SETTINGS) == before


@pytest.mark.parametrize("users", [[], SET])
def test_a_project_runs_the_users_line_and_commits_nothing_of_it(machine, users):
    machine.write(SETTINGS, own("echo mine", refreshInterval=7))
    git = ["git", "-C", machine.project]
    subprocess.run([*git, "init", "-q"], env=machine.env, check=True)
    if users:
        machine.run(*users)
    before = machine.snapshot()
    machine.run(*SET, PROJECT)

    setting, output = as_the_agent_runs_it(machine)
    assert (output, setting["refreshInterval"]) == (f"mine\n{OURS}", 7)
    assert subprocess.check_output([*git, "status", "--porcelain"], env=machine.env) == b""

    replace(machine, SETTINGS, "echo mine", "echo later")
    assert list(drift(machine, PROJECT).values()) == ["outdated"]
    machine.run("repair", "all", PROJECT)
    assert shown(machine) == f"later\n{OURS}"

    replace(machine, SETTINGS, "echo later", "echo mine")
    machine.run(*UNSET, PROJECT)
    assert machine.snapshot() == before


def test_a_committed_personal_file_gets_no_copy_of_the_users_command(machine):
    machine.write(SETTINGS, own("echo secret"))
    local = machine.write(machine.project / ".claude/settings.local.json", "{}")
    for words in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *words], cwd=machine.project, env=machine.env, check=True)

    assert "is committed" in "".join(machine.json(*SET, PROJECT)["warnings"])
    assert local.read_text() == "{}"


def test_a_projects_line_hides_ours_until_it_is_set_there_too(machine):
    teams = machine.write(machine.project / SETTINGS, own("echo team"))
    assert "--set status-line --scope project` joins it" in "".join(machine.json(*SET)["warnings"])
    assert levers(machine, "claude") == {"status-line": (True, "overridden")}

    machine.run(*SET, PROJECT)
    assert shown(machine) == f"team\n{OURS}"
    assert levers(machine, "claude") == {"status-line": (True, "set")}
    assert settings(machine, teams) == json.loads(own("echo team"))
