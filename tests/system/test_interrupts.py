"""A command that is told to stop while it waits for a program ends that program and cleans up."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support import suites
from support.waiting import still_running, wait_until

from tokenmax.tools.results import BENCH_FILE, RUNS_FOLDER

# The system may hand a signal to any thread, and the main one is not woken then.
A_THREAD_TAKES_THE_SIGNAL_ON_STDIN = """
threading.Thread(target=lambda: signal.raise_signal(int(os.read(0, 9))), daemon=True).start()
"""
EACH_CLEAN_UP_GETS_A_SIGNAL = """
def on_event(name, arguments):
    if name == "shutil.rmtree" and "tokenmax-" in arguments[0] and os.path.exists("../pids"):
        signal.raise_signal(signal.SIGTERM)
sys.addaudithook(on_event)
"""
EACH_RESULT_MOVED_GETS_A_SIGNAL = """
def on_event(name, arguments):
    if name == "os.rename" and ".unfinished-" in str(arguments[0]):
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(on_event)
"""
HAS_A_VERSION = '[ "$1" = --version ] && echo 999.0.0 && exit'


def tokenmax_where(code):
    """The command line, run after this code. No probe of it times out."""
    lines = (
        "import os, signal, sys, threading, tokenmax.__main__, tokenmax.recipes.probes as probes",
        "probes.AGENT_SECONDS = probes.TOOL_SECONDS = 3600",
        code,
        "tokenmax.__main__.main()",
    )
    return sys.executable, "-c", "\n".join(lines)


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


@contextmanager
def waiting(machine, stage, launcher=(sys.executable, "-m", "tokenmax")):
    """The command, once its program hangs. Creating the file `go` lets the program end."""
    hang = f"until [ -e {machine.folder}/go ]; do sleep 0.1; done"
    # By a link, so that `pids` is never seen empty.
    note = f"cd {machine.folder}; echo $! $$ >> noted; ln noted pids"
    machine.env["TIKTOKEN_CACHE_DIR"] = str(machine.folder / "tiktoken")  # else it stays in tmp
    words = stage(machine, f"({hang}) & {note}; wait")
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    argv = [*launcher, *words, "--json"]
    with subprocess.Popen(argv, cwd=machine.project, env=machine.env, **streams) as command:
        try:
            wait_until(lambda: (machine.folder / "pids").exists() or command.poll() is not None)
            assert command.poll() is None, command.communicate()
            yield command
        finally:
            (machine.folder / "go").touch()


def assert_stops_cleanly(machine, command, typed=b""):
    stdout, stderr = command.communicate(typed, timeout=60)
    assert (command.returncode, stderr.strip()) == (130, b"")
    assert json.loads(stdout)["errorCode"] == "interrupted"
    wait_until(lambda: not still_running(machine.folder / "pids"), seconds=30)
    assert list(machine.tmp.iterdir()) == []


STAGES = [asking_a_tool, asking_an_agent, checking_live, measuring_a_tool, judging]


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("stage", STAGES)
def test_a_signal_leaves_nothing_behind_whichever_thread_takes_it(machine, stage, stop):
    with waiting(machine, stage, tokenmax_where(A_THREAD_TAKES_THE_SIGNAL_ON_STDIN)) as command:
        assert_stops_cleanly(machine, command, b"%d" % getattr(signal, stop))


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_a_signal_from_outside_leaves_nothing_behind(machine, stop):
    with waiting(machine, checking_live) as command:
        command.send_signal(getattr(signal, stop))
        assert_stops_cleanly(machine, command)


@pytest.mark.parametrize("stage", STAGES)
def test_a_second_signal_does_not_cut_the_clean_up_short(machine, stage):
    with waiting(machine, stage, tokenmax_where(EACH_CLEAN_UP_GETS_A_SIGNAL)) as command:
        command.send_signal(signal.SIGTERM)
        assert_stops_cleanly(machine, command)


def test_a_signal_never_leaves_tool_results_half_replaced(machine):
    suites.bench(machine)
    suite, out = suites.prepare(machine, suites.task(name="new")), suites.out(machine)
    argv = [*tokenmax_where(EACH_RESULT_MOVED_GETS_A_SIGNAL), "tools", "bench", "--suite", suite]

    done = subprocess.run([*argv, "--out", out], cwd=machine.project, env=machine.env, timeout=120)

    assert done.returncode == 130
    assert [task["name"] for task in suites.stored(machine, BENCH_FILE)["tasks"]] == ["new"]
    assert [path.name for path in (out / RUNS_FOLDER).iterdir()] == ["new"]


def test_a_hang_up_is_ignored_under_nohup(machine):
    nohup = ("sh", "-c", 'trap "" HUP; exec "$@"', "sh", sys.executable, "-m", "tokenmax")
    with waiting(machine, checking_live, nohup) as command:
        command.send_signal(signal.SIGHUP)
        (machine.folder / "go").touch()
        result = json.loads(command.communicate(timeout=60)[0])

    assert "live" in result["agents"]["codex"]
