"""The shipped suites, with the real tools."""

import shlex
import sys
import sysconfig
from collections import Counter
from pathlib import Path

import pytest
from support.agents import host_of
from support.suites import out, stored

from tokenmax.tools import suite, workspace

TOOLS = ("qmd", "rg", "rtk", "ast-grep", "comby", "fastmod")
# The uses that the guidance recommends.
WINS = {"rg-lines", "rg-many", "ast-grep-calls"}
WINS_UNLESS_TAIL_FITS = {"rtk-errors", "rtk-pytest"}


def shipped(name):
    return suite.load(suite.find(name, Path())).task


@pytest.mark.parametrize("name", ["python", "cassandra"])
def test_each_tool_has_two_tasks_with_a_question(name):
    assert Counter(task.tool for task in shipped(name) if task.question) == dict.fromkeys(TOOLS, 2)


@pytest.mark.parametrize(
    ("name", "tool"),
    [*(("python", tool) for tool in TOOLS[:4]), *(("python-extra", tool) for tool in TOOLS[1:4])],
)
@pytest.mark.real
def test_the_real_tool_wins_just_where_the_guidance_recommends_it(machine, name, tool):
    machine.add_real(tool)
    machine.add_script("pytest", f'exec {shlex.quote(sys.executable)} -m pytest "$@"')
    words = ("--suite", name, "--tool", tool, "--runs", 2, "--out", out(machine))

    result = machine.json("tools", "bench", *words)

    assert result["warnings"] == []
    assert list(result["tools"]) == [tool]
    for task, card in result["tasks"].items():
        assert card["baseline_passed"], task
        if task in WINS_UNLESS_TAIL_FITS:
            for stock in stored(machine, f"runs/{task}/1/validation.json")["baselines"]:
                if not stock["faults"] and "| tail" not in stock["command"]:
                    assert card["reduced_tokens"] < stock["size"]["tokens"], stock
        else:
            assert (card["verdict"] == "tool_wins") == (task in WINS), task
        # rtk lists the first 50 files only.
        assert card["pass_rate"] == (task != "rtk-find"), task


@pytest.mark.parametrize("task", shipped("python")[8:], ids=lambda task: task.name)
def test_tasks_of_comby_and_fastmod_have_a_reference_that_sed_agrees_with(machine, task):
    files = workspace.read_inputs(task, Path(sysconfig.get_path("stdlib")), out(machine))
    reference = task.check.reference(files, "")

    done = workspace.run(host_of(machine), task, files, task.baselines[0])

    assert reference.items > 1
    assert reference.faults(done.output, done.files) == []
    assert reference.faults("", files)


@pytest.mark.real
def test_cassandra_tasks_that_match_nothing_are_invalid(machine):
    machine.add_real("rg")
    for name in ("src/java/A.java", "test/unit/ATest.java", "conf/cassandra.yaml"):
        machine.write(machine.project / name, "nothing of note\n")
    words = ("--suite", "cassandra", "--repo", ".", "--tool", "ripgrep", "--out", out(machine))

    result = machine.json("tools", "bench", *words)

    assert result["tools"]["rg"]["status"] == "invalid"
    assert result["tasks"]["rg-01"]["unverified"]
    assert "is not at commit 0269fd5665" in result["warnings"][0]
    assert result["warnings"][1] == "rg-01: the check matches nothing in the inputs"


@pytest.mark.real
def test_the_example_in_the_guide_runs(machine):
    machine.add_real("rg")
    guide = (Path(__file__).parents[2] / "docs/experiments/tasks.md").read_text("utf-8")
    example = guide.split("## Tasks for `tools`")[1].split("```")[1].removeprefix("toml")
    machine.write(machine.project / "src/a.py", "# TODO: one\nx = 1\n# TODO: two\n")
    words = ("--suite", machine.write("suite.toml", example), "--out", out(machine))

    assert machine.json("tools", "bench", *words)["tools"]["rg"]["pass_rate"] == 1
