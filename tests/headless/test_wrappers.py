import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tokenmax.headless import wrappers
from tokenmax.trial.attempt import why_invalid

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell")


@pytest.fixture
def shell(tmp_path):
    folder, log = tmp_path / "it's a bin", tmp_path / wrappers.LOG_NAME
    real = {name: Path(shutil.which(name)) for name in ("cat", "sh", "seq", "head", "grep")}
    logged = {name: real[name] for name in ("cat", "sh", "seq")}
    wrappers.build_path(folder, log, logged=logged, plain=real, blocked=["grep"])

    def run(line, stdin=b""):
        argv = [shutil.which("bash"), "-c", line]
        done = subprocess.run(argv, env={"PATH": str(folder)}, input=stdin, capture_output=True)
        return done, wrappers.read_log(log)

    return run


def test_streams_and_exit_code_pass_through(shell):
    done, calls = shell("cat; sh -c 'echo oops >&2; exit 3'", stdin=b"\xff\0bytes\r\n")

    assert (done.stdout, done.stderr, done.returncode) == (b"\xff\0bytes\r\n", b"oops\n", 3)
    assert [(call.tool, call.args, call.exit_code) for call in calls] == [
        ("cat", [], 0),
        ("sh", ["-c", "echo oops >&2; exit 3"], 3),
    ]


def test_closed_pipe_ends_the_tool_as_it_would_unwrapped(shell):
    done, calls = shell("seq 1 9999999 | head -1; echo ${PIPESTATUS[0]}; cat <(echo in)")

    assert (done.stdout, done.stderr) == (b"1\n141\nin\n", b"")
    assert calls[0].exit_code == -signal.SIGPIPE


def test_only_listed_programs_are_found(shell):
    done, calls = shell("ls")

    assert (done.returncode, calls) == (127, [])


def test_a_blocked_call_and_an_unused_tool_make_a_run_invalid(shell):
    done, calls = shell("seq 1; grep x")

    assert (done.returncode, done.stderr) == (127, b"grep: blocked for this task\n")
    assert why_invalid(calls, required=["seq", "cat"], counted=False, verified=False) == [
        "no counters",
        "required tool cat was not used",
        "blocked tool grep was called",
        "not verified",
    ]
    assert why_invalid(calls[:1], required=["seq"], counted=True, verified=True) == []
