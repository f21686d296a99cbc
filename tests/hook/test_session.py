"""The exit trap in real shells. tests/aggressive runs it inside the real Claude Code."""

import shlex
import subprocess

import pytest

LONG = "seq 1 2000; echo test_total FAILED; seq 1 2000"
TASK = "claude-0/shop/00000000-0000-4000-8000-000000000000/tasks/b1.output"


@pytest.fixture
def env_file(machine):
    path = machine.write("env.sh", "export MINE=1")
    machine.env |= {"CLAUDE_ENV_FILE": str(path), "CLAUDE_PID": "7"}
    return path


@pytest.fixture(params=["bash", "zsh"])
def run(request, machine, env_file):
    """Runs a command as Claude Code does; returns its exit code and the collected output."""
    machine.add_real(request.param)
    machine.run("hook", "session", stdin="{}")
    output = machine.tmp / TASK
    output.parent.mkdir(parents=True)

    def run(command, before=":"):
        line = f"{before}\n{env_file.read_text()}\n: && eval {shlex.quote(command)} && pwd >| cwd"
        with output.open("ab") as file:
            file.truncate(0)
            done = subprocess.run(
                [request.param, "-c", line],
                cwd=machine.project,
                env=machine.env,
                stdout=file,
                stderr=file,
            )
        return done.returncode, output.read_text()

    return run


@pytest.mark.real
@pytest.mark.parametrize(
    ("command", "code"),
    [
        (f"{LONG}; false", 1),
        (f"{LONG}; exit 42", 42),
        (f"set -eu; {LONG}; exit 3", 3),
        (f"export PYTHONHOME=/nowhere PATH=/nowhere:$PATH; {LONG}; exit 3", 3),
        (f"echo 'raise SystemExit' > shlex.py; {LONG}; exit 3", 3),
        (f"{LONG}; (exit 1); seq 5; exit 3", 3),
    ],
)
def test_a_failing_command_is_trimmed_once_and_keeps_its_exit_code(run, command, code):
    exit_code, output = run(command)

    assert exit_code == code
    assert "test_total FAILED" in output
    assert output.count("[tokenmax:") == 1
    assert len(output) < 2200


@pytest.mark.real
def test_success_is_left_to_the_other_hook(run):
    assert run(LONG)[1].count("\n") == 4001


@pytest.mark.real
def test_a_failing_read_is_left_whole(run):
    assert run(f"({LONG}) > log; cat log missing")[1].count("\n") == 4002


@pytest.mark.real
@pytest.mark.parametrize("ending", ["exit 3", "false"])
def test_the_trap_does_not_show_in_a_trace(run, ending):
    assert "tokenmax" not in run(f"set -x; {ending}")[1]


@pytest.mark.real
@pytest.mark.parametrize("command", [f"exec > log; {LONG}; exit 1", f"{{ {LONG}; exit 1; }} > log"])
def test_a_file_that_the_command_redirects_to_is_never_trimmed(machine, run, command):
    run(command)

    assert (machine.project / "log").read_text().count("\n") == 4001


@pytest.mark.real
def test_the_users_own_exit_trap_still_runs(machine, run):
    assert run("exit 3", before="trap 'touch cleaned' EXIT") == (3, "")
    assert (machine.project / "cleaned").exists()


@pytest.mark.real
def test_a_later_process_of_the_same_session_does_not_inherit_the_trap(machine, run):
    machine.env["CLAUDE_PID"] = "8"

    assert run(f"{LONG}; false")[1].count("\n") == 4001


def test_the_lines_are_added_once_after_what_was_there(machine, env_file):
    machine.run("hook", "session", stdin="{}")
    once = env_file.read_text()
    machine.run("hook", "session", stdin="{}")

    assert once.startswith("export MINE=1\nif ")
    assert env_file.read_text() == once


def test_a_full_disk_leaves_no_half_line(machine, env_file):
    before = "#" * 1000 + "\n"
    env_file.write_text(before)
    small_disk = ["bash", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "bash"]

    machine.run("hook", "session", stdin="{}", prefix=small_disk)

    assert env_file.read_text() == before


@pytest.mark.real
def test_a_resume_replaces_the_earlier_trap_and_keeps_the_users_lines(machine, env_file, run):
    size = env_file.stat().st_size
    with env_file.open("a") as file:
        file.write("if true; then\n  export LATER=2\nfi\n")
    for pid in "89":
        machine.env["CLAUDE_PID"] = pid
        machine.run("hook", "session", stdin="{}")

    assert env_file.stat().st_size < size + 50
    assert run("echo $MINE $LATER") == (0, "1 2\n")
    assert "[tokenmax:" in run(f"{LONG}; false")[1]


@pytest.mark.real
def test_bash_before_4_gets_no_trap(run):
    shell_has_trap = "[ -z $ZSH_VERSION ] || exit 0; trap -p EXIT"

    assert run(shell_has_trap, before="BASH_VERSION=3.2.57") == (0, "")


@pytest.mark.real
def test_two_traps_trim_once(env_file, run):
    failures = "seq -f 'not ok %g - adds the tax to the order' 900; exit 1"

    output = run(failures, before=env_file.read_text())[1]

    assert output.count("[tokenmax:") == 1
    assert len(list(env_file.parent.rglob("tokenmax-*.txt"))) == 1
