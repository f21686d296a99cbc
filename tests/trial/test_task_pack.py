"""Each shipped verifier fails without the work, passes with it, and ignores the visible tests."""

import shutil
import subprocess
import sys
import tomllib

import pytest
from support.agents import host_of

from tokenmax.trial import scaffold, spec
from tokenmax.trial.order import Order
from tokenmax.trial.scratch import Scratch

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell")

TASKS = [
    (example, task["name"])
    for example in ("default", "settings")
    for task in tomllib.loads((scaffold.TEMPLATES / example / "trial.toml").read_text())["task"]
]
# For each task, a plausible solution that falls short, as an edit of the right one.
NEAR_MISSES = {
    "noisy-tests": ("; s/get(country/get(country.upper()/", ""),
    "log-hunt": ("leaks[0]", "leaks[1]"),
    "wide-rename": (r'(?<!append\(")', ""),
    "api-migration": ('"high" if {urgent} else "normal"', '"high"'),
    "dirty-data": ('{row["sale"]: row for row in rows}.values()', "rows"),
    "dead-code": (r"^\w+:", r"^[# ]*\w+:"),
    "find-setting": ("17 p06", "40 p13"),
    "add-option": ("sorted(words)", "words"),
    "fix-test": ("total += int", "total = 1800 + int"),
}


def prepared(machine, example, name):
    folder = machine.project / example
    scaffold.write_example(host_of(machine), folder, example, "claude", None)
    trial = spec.load(folder / "trial.toml")
    order = Order(
        trial=trial,
        arm=trial.arms[0],
        task=next(task for task in trial.tasks if task.name == name),
        rep=1,
        arm_digest="",
        task_digest="",
        agent_version="",
        rehearse=True,
        restricted=False,
        trial_dir=str(folder),
        out=str(machine.project / "out"),
        price_file=None,
    )
    scratch = Scratch(host_of(machine), order, machine.tmp)
    scratch.prepare()
    return scratch


def play(scratch, lines):
    for line in lines:
        argv = [shutil.which("sh"), "-c", line]
        done = subprocess.run(
            argv, cwd=scratch.workspace, env=scratch.agent_env(), capture_output=True
        )
    return done.returncode


@pytest.mark.parametrize(("example", "name"), TASKS)
def test_the_check_fails_untouched_and_passes_on_the_solution(machine, example, name):
    scratch = prepared(machine, example, name)
    assert scratch.check() == 1

    assert play(scratch, scratch.order.task.solution) == 0
    assert scratch.check() == 0, scratch.log.read_text()


@pytest.mark.parametrize(("example", "name"), TASKS)
def test_a_near_miss_fails_although_the_visible_tests_were_edited(machine, example, name):
    scratch = prepared(machine, example, name)
    right = scratch.order.task.solution
    wrong = [line.replace(*NEAR_MISSES[name]) for line in right]
    assert wrong != right

    play(scratch, wrong)
    for visible in ("run_tests.py", "check.py", "build.py", "cases.py"):
        (scratch.workspace / visible).write_text("raise SystemExit(0)\n")
    shutil.rmtree(scratch.workspace / "tests", ignore_errors=True)

    assert scratch.check() == 1
