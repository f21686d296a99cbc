"""What the commands tell the user to do next must be true, and must work as typed."""

import re
import shlex

import pytest
from support.homes import CLAUDE, SETTINGS, START, edit_block


def follow(machine, text):
    """Run the last tokenmax command that the text suggests."""
    return machine.run(*shlex.split(re.findall(r"`tokenmax ([^`]+)`", text)[-1]))


def warning(result, words):
    (found,) = [text for text in result["warnings"] if words in text]
    return found


@pytest.mark.parametrize("scope", ["user", "project"])
def test_the_way_to_rewrite_an_edited_part_works(machine, scope):
    name = machine.project / "GEMINI.md" if scope == "project" else ".gemini/GEMINI.md"
    machine.run("install", "gemini", "--scope", scope)
    edit_block(machine, name)

    follow(machine, warning(machine.json("install", "gemini", "--scope", scope), "You edited"))

    assert b"My own line" not in machine.read(name)


def test_doctor_suggests_an_install_at_its_own_scope(machine):
    follow(machine, machine.run("doctor", "--scope", "project").stdout)

    assert (machine.project / "AGENTS.md").exists() and not (machine.home / CLAUDE).exists()


def test_doctor_tells_a_clash_that_is_there_from_one_that_an_install_would_bring(machine):
    machine.run("install", "gemini", "--scope", "project")
    assert warning(machine.json("doctor"), "in both").startswith("After `tokenmax install all`:")

    machine.run("install", "gemini")
    assert warning(machine.json("doctor"), "in both").startswith("The command is in both")


def test_status_names_the_agent_that_has_nothing(machine):
    machine.run("install", "claude")

    result = machine.json("status", "codex", "--check", code=1)

    assert result["error"] == "Nothing is installed for Codex at user scope."


def test_status_points_to_the_project_that_it_is_run_in(machine):
    machine.run("install", "all", "--scope", "project")

    assert "No drift." in follow(machine, machine.run("status").stdout).stdout


def test_status_names_an_edited_block_that_uninstall_kept(machine):
    machine.run("install", "all")
    edit_block(machine, CLAUDE)
    machine.write(CLAUDE, b"Mine.\n\n" + machine.read(CLAUDE))
    machine.run("uninstall", "all")

    follow(machine, warning(machine.json("status"), f"still in {machine.home / CLAUDE}"))

    assert START.encode() not in machine.read(CLAUDE)
    assert machine.json("status")["warnings"] == []


def test_status_does_not_promise_a_repair_that_would_be_refused(machine):
    machine.run("install", "claude")
    machine.write(SETTINGS, "{,}")

    hint = machine.json("status", "--check", code=1)["recoveryHint"]

    assert "would be refused" in hint
    assert machine.json("repair", "all", code=1)["recoveryHint"] in hint


def test_aggressive_without_hooks_says_that_claude_trims_nothing(machine):
    machine.run("install", "all", "--no-hooks")

    assert warning(machine.json("install", "all", "--mode", "aggressive"), "nothing is trimmed")
    assert warning(machine.json("status"), "nothing is trimmed")
    assert "nothing is trimmed" not in machine.run("install", "all", "--hooks").stderr


def test_history_marks_aggressive_runs(machine):
    machine.run("install", "all")
    machine.run("install", "all", "--mode", "aggressive")

    titles = re.findall(r"Z  (.*)", machine.run("history").stdout)

    assert titles == ["install all  (aggressive)", "install all"]


@pytest.mark.parametrize(
    ("words", "message", "command"),
    [
        (["uninstall"], "all, claude, codex, gemini", "tokenmax uninstall"),
        (["instal", "all"], "Did you mean 'install'?", "tokenmax"),
        (["trial", "run"], "Missing argument", "tokenmax trial run"),
    ],
)
def test_a_wrong_call_reads_like_any_other_error(machine, words, message, command):
    error, hint = machine.run(*words, code=2).stderr.splitlines()

    assert error.startswith("error: ") and message in error
    assert hint == f"hint: Run `{command} --help`."


def test_a_report_on_a_trial_that_never_ran_says_so(machine):
    result = machine.json("trial", "report", "results", code=1)

    assert result["error"] == "results does not exist."
    assert "tokenmax trial run" in result["recoveryHint"]


def test_uninstalling_at_home_names_the_projects_that_keep_theirs(machine):
    machine.write(".codex/AGENTS.md", "Mine.\n")
    machine.run("install", "codex")
    machine.run("tune", "codex", "--scope", "project", "--set", "lean")

    said = machine.json("uninstall", "codex")["warnings"]

    assert said == [
        f"Projects keep their own set-up: {machine.project}. "
        "`tokenmax uninstall codex --scope project` removes it in each."
    ]
    assert machine.json("uninstall", "codex", "--scope", "project")["warnings"] == []
    assert machine.json("uninstall", "codex")["warnings"] == []
