"""A program behind a version manager's shim starts in every throwaway home."""

import pytest
from support import suites
from support.machine import find_real
from support.trials import Lab

# As Volta's: it looks for the real program below $VOLTA_HOME, else below the home.
SHIM = 'exec "${VOLTA_HOME:-$HOME/.volta}/tools/%s" "$@"'


def install_behind_shim(machine, name, program):
    (machine.home / ".volta/tools").mkdir(parents=True, exist_ok=True)
    (machine.home / ".volta/tools" / name).symlink_to(program)
    machine.add_script(name, SHIM % name)


@pytest.fixture
def shimmed(machine):
    install_behind_shim(machine, "claude", find_real("claude"))
    return machine


@pytest.mark.real
def test_doctor_finds_the_agent_and_starts_it(shimmed):
    shimmed.run("install", "claude")
    found = shimmed.json("doctor", "claude", "--live")["agents"]["claude"]
    assert found["version"]
    assert found["live"]["status"] == "ok"


@pytest.mark.real
def test_a_trial_starts_the_agent_and_the_tasks_programs(machine):
    lab = Lab(machine)
    install_behind_shim(machine, "claude", find_real("claude"))
    install_behind_shim(machine, "probe", find_real("test"))
    lab.write(tasks=[{"check": "probe -f done.txt"}])
    assert lab.rehearse()["passed"] == 1


def test_a_tool_benchmark_starts_the_tool(machine):
    install_behind_shim(machine, "finder", find_real("grep"))
    found = suites.bench(machine, suites.task(run="finder -l price src/*.py"))
    assert found["tools"]["finder"]["pass_rate"] == 1
