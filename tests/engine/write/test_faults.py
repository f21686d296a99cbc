"""Kill tokenmax, interrupt it or fill its disk at the system calls that change a file.

Each fault is tried at a seeded sample of the calls. TOKENMAX_FAULTS=all tries every one.
"""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.homes import AGENTS, CLAUDE, CODEX, NOTES, SETTINGS, START, edit_block, furnish
from support.levers import EVERY_LEVER, add_skills
from support.machine import find_real

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="strace is Linux only")

SAMPLE = 3
CALLS = "/^(write|fsync|(rename|unlink|mkdir)(at2?)?|rmdir)$"
FAULTS = {
    "kill": "signal=KILL:when={}",
    "ctrl-c": "signal=INT:when={}",
    "disk full once": "error=ENOSPC:when={}",
    "disk stays full": "error=ENOSPC:when={}+",
}
ONLY_RECOVERS = ("repair", "all", "--scope", "project")


@pytest.fixture
def machine(machine):
    machine.env["PYTHONDONTWRITEBYTECODE"] = "1"  # or call numbers would shift between runs
    add_skills(machine)
    return machine


def traced(machine, words, *rules):
    log = machine.folder / "trace"
    prefix = [find_real("strace"), "-y", "-s0", f"-o{log}", *(f"-e{rule}" for rule in rules)]
    return machine.run(*words, "--json", prefix=prefix, code=None), log.read_text()


def fault_points(machine, words):
    """Run once, and return (call, its number) for each call that changed the home."""
    counts, points = Counter(), []
    for line in traced(machine, words, f"trace={CALLS}")[1].splitlines():
        if call := re.match(r"\w+(?=\()", line):
            counts[call[0]] += 1
            if str(machine.home) in line and " = -1 " not in line:
                points.append((call[0], counts[call[0]]))
    return points


def prepare(machine, scenario):
    """Bring the home to the moment before the run, and return the run's words."""
    if scenario == "install":
        return ("install", "all")
    if scenario == "tune":
        return ("tune", *EVERY_LEVER)
    machine.run("install", "all")
    if scenario == "uninstall levers":
        machine.run("tune", *EVERY_LEVER)
    if scenario == "repair":
        edit_block(machine, CLAUDE)
        return ("repair", "all", "--mode", "aggressive")
    if scenario == "recovery":
        traced(machine, ("uninstall", "all"), "inject=/^rename:signal=KILL:when=6")
        assert START.encode() not in machine.read(CLAUDE)
        return ONLY_RECOVERS
    return ("uninstall", "all") if "uninstall" in scenario else ("rollback",)


@pytest.mark.real
@pytest.mark.parametrize(
    "scenario",
    ["install", "repair", "uninstall", "rollback", "recovery", "tune", "uninstall levers"],
)
def test_every_file_stays_whole_and_the_next_run_recovers(machine, scenario, record_property):
    furnish(machine)
    original = machine.snapshot()
    words = prepare(machine, scenario)
    saved = shutil.copytree(machine.home, machine.folder / "saved")
    old = machine.snapshot()
    points = fault_points(machine, words)
    new = machine.snapshot()
    assert new != old
    count = len(points) if os.environ.get("TOKENMAX_FAULTS") == "all" else SAMPLE
    record_property("faults", count * len(FAULTS))
    cases = [
        (fault, *point)
        for fault in FAULTS
        for point in random.Random(scenario + fault).sample(points, count)
    ]

    for fault, call, number in cases:
        shutil.rmtree(machine.home)
        shutil.copytree(saved, machine.home)
        rule = f"inject={call}:{FAULTS[fault].format(number)}"
        done, log = traced(machine, words, f"trace={call}", rule)
        assert re.search("INJECTED|SIGKILL|SIGINT", log), rule

        now = machine.snapshot()
        for name in old.keys() | new.keys():
            assert now.get(name) in (old.get(name), new.get(name)), (rule, name)
        if done.returncode == 0:
            assert now == new, rule
        elif fault == "disk full once" and scenario != "recovery":
            assert now == old, rule
        machine.run(*ONLY_RECOVERS)
        assert machine.snapshot() in ([new] if scenario == "recovery" else [old, new]), rule
        machine.run("uninstall", "all", "--force")
        assert machine.snapshot() == original, rule


@pytest.mark.real
def test_a_cut_off_run_is_reported_and_a_file_changed_since_is_left(machine):
    furnish(machine)
    traced(machine, ("install", "all"), "inject=/^rename:signal=KILL:when=6")
    assert START.encode() in machine.read(CODEX)
    machine.write(CLAUDE, "Rewritten after the crash.\n")
    cut_off = machine.snapshot(state=True)

    assert "cut off" in machine.json("status")["warnings"][0]
    assert machine.snapshot(state=True) == cut_off
    assert CLAUDE in " ".join(machine.json(*ONLY_RECOVERS)["warnings"])
    assert (machine.read(CLAUDE), machine.read(CODEX)) == (b"Rewritten after the crash.\n", NOTES)


@pytest.mark.real
@pytest.mark.parametrize(
    ("rule", "status", "code"),
    [
        ("fsync:error=EIO:when=3", "failed", "backup_failed"),
        ("/^rename:error=EIO:when=4", "failed", "write_failed"),
        ("/^rename:retval=0:when=4", "failed", "validation_failed"),
        ("/^rename:error=EIO:when=4+", "partial", "rollback_failed"),
    ],
)
def test_each_failure_has_its_code_even_with_force_and_no_backup(machine, rule, status, code):
    furnish(machine)
    before = machine.snapshot()

    done, _ = traced(machine, ("install", "all", "--force", "--no-backup"), f"inject={rule}")

    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], result["changed_files"]) == (1, status, [])
    assert [agent.get("errorCode") for agent in result["agents"].values()] == [code] * 3 + [None]
    if status == "partial":
        machine.run(*ONLY_RECOVERS)
    assert machine.snapshot() == before


@pytest.mark.real
@pytest.mark.parametrize(("call", "code"), [("flock", 0), ("/^rename", 1)])
def test_a_file_that_the_agent_rewrites_after_the_plan_is_not_overwritten(machine, call, code):
    """Before the lock, the plan is made again; after it, the run is rolled back."""
    furnish(machine)
    strace = [find_real("strace"), f"-etrace={call}", f"-einject={call}:signal=STOP:when=1"]
    command = [*strace, sys.executable, "-m", "tokenmax", "install", "all"]
    with subprocess.Popen(
        command, env=machine.env, cwd=machine.project, stderr=subprocess.PIPE, process_group=0
    ) as child:
        assert any(b"stopped by SIGSTOP" in line for line in child.stderr)
        machine.write(SETTINGS, '{"model": "haiku"}')
        os.killpg(child.pid, signal.SIGCONT)
        child.communicate()

    assert child.returncode == code
    assert machine.read(SETTINGS).startswith(b'{"model": "haiku"')
    assert (machine.read(CLAUDE) == NOTES) == bool(code)


def test_concurrent_runs_all_count(machine):
    furnish(machine)
    before = machine.snapshot()

    for verb in ("install", "uninstall") * 2:
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(machine.run, [verb] * 6, AGENTS * 2))
        assert len(machine.json("status")["agents"]) == (3 if verb == "install" else 0)

    assert machine.snapshot() == before
