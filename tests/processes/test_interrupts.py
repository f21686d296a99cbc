"""A command that is told to stop while it waits for a program ends that program and cleans up."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest
from support import suites
from support.trials import is_gone, wait_until

# The command line, where no probe times out, and where a thread other than the main one takes the
# signal named on its input. The system may choose such a thread, and the main one is not woken.
SIGNALLED_IN_A_THREAD = """
import os, signal, threading
from tokenmax.__main__ import main
from tokenmax.agents import probes

probes.AGENT_SECONDS = probes.TOOL_SECONDS = 3600
threading.Thread(target=lambda: signal.raise_signal(int(os.read(0, 9))), daemon=True).start()
main()
"""
HAS_A_VERSION = '[ "$1" = --version ] && echo 999.0.0 && exit'
TIKTOKEN_CACHE = "data-gym-cache"


def asking_a_tool(machine, hang):
    machine.add_script("rg", hang)
    return "install", "all"


def asking_an_agent(machine, hang):
    machine.add_script("codex", hang)
    return "doctor", "codex"


def checking_live(machine, hang):
    machine.add_script("codex", f"{HAS_A_VERSION}\n{hang}")
    return "doctor", "--live", "codex", "--timeout", "3600"


def measuring_a_tool(machine, hang):
    suite = suites.prepare(machine, suites.task(raw=hang, timeout_seconds=3600))
    return "tools", "bench", "--suite", suite, "--out", suites.out(machine)


def judging(machine, hang):
    suites.bench(machine)
    machine.add_script("claude", f"{HAS_A_VERSION}\n{hang}")
    machine.env["ANTHROPIC_API_KEY"] = "dummy"
    return "tools", "judge", suites.out(machine), "--agent", "claude", "--yes"


def started(machine):
    pids, found = machine.folder / "pids", []
    for pid in pids.read_text().split() if pids.exists() else ():
        with suppress(psutil.NoSuchProcess):
            found.append(psutil.Process(int(pid)))
    return found


@contextmanager
def waiting(machine, stage, launcher=(sys.executable, "-m", "tokenmax")):
    """The command, once its program hangs. Creating the file `go` lets the program end."""
    hang = f"until [ -e {machine.folder}/go ]; do sleep 0.1; done"
    words = stage(machine, f"({hang}) & echo $! $$ >> {machine.folder}/pids; wait")
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    argv = [*launcher, *words, "--json"]
    with subprocess.Popen(argv, cwd=machine.project, env=machine.env, **streams) as command:
        try:
            wait_until(lambda: started(machine) or command.poll() is not None)
            assert command.poll() is None, command.communicate()
            yield command
        finally:
            (machine.folder / "go").touch()


def assert_stops_cleanly(machine, command, typed=b""):
    stdout, stderr = command.communicate(typed, timeout=60)
    assert (command.returncode, stderr.strip()) == (130, b"")
    assert json.loads(stdout)["errorCode"] == "interrupted"
    wait_until(lambda: all(map(is_gone, started(machine))), seconds=30)
    assert {path.name for path in machine.tmp.iterdir()} <= {TIKTOKEN_CACHE}


STAGES = [asking_a_tool, asking_an_agent, checking_live, measuring_a_tool, judging]


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("stage", STAGES)
def test_a_signal_leaves_nothing_behind_whichever_thread_takes_it(machine, stage, stop):
    with waiting(machine, stage, (sys.executable, "-c", SIGNALLED_IN_A_THREAD)) as command:
        assert_stops_cleanly(machine, command, b"%d" % getattr(signal, stop))


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_a_signal_from_outside_leaves_nothing_behind(machine, stop):
    with waiting(machine, checking_live) as command:
        command.send_signal(getattr(signal, stop))
        assert_stops_cleanly(machine, command)


def test_a_hang_up_is_ignored_under_nohup(machine):
    nohup = ("sh", "-c", 'trap "" HUP; exec "$@"', "sh", sys.executable, "-m", "tokenmax")
    with waiting(machine, checking_live, nohup) as command:
        command.send_signal(signal.SIGHUP)
        (machine.folder / "go").touch()
        result = json.loads(command.communicate(timeout=60)[0])

    assert "live" in result["agents"]["codex"]
