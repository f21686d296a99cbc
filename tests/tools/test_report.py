from pathlib import Path

import pytest
from support.chat import ChatModel
from support.suites import FOUND, RAW, bench, out, stored, task

from tokenmax.headless.script import Say

PAGE = "layered-report.html"


def test_the_report_holds_both_layers_and_no_text_of_files_or_answers(machine):
    failing = task(name="failing", run="finder price; tail -n 1 src/shop.py; exit 2")
    bench(machine, task(title="<b>Find</b>"), task(name="absent", tool="comby"), failing)
    with ChatModel([Say("cart.py shop.py, says the model"), Say("none")]) as model:
        machine.run("tools", "judge", out(machine), "--endpoint", model.url, "--yes")

    files = [Path(name) for name in machine.json("tools", "report", out(machine))["files"]]

    sizes = stored(machine, "tool-efficacy-scorecard.json")
    scores = stored(machine, "quality-retention-scorecard.json")
    data = stored(machine, "benchmark-data.json")
    assert (data["efficacy"], data["quality"]) == (sizes, scores)
    finder = sizes["tools"]["finder"]
    assert (finder["tasks"], finder["runs"]) == (1, 2)
    assert finder["change_vs_raw"] == round(len(FOUND) / len(RAW) - 1, 6)
    assert finder["change_vs_baseline"] == round(24 / 28 - 1, 6)
    assert scores["tools"]["finder"]["delta"] == -1
    page = (out(machine) / PAGE).read_text()
    for shown in ("-14.3%", "not installed", "invalid", "2 runs", "&lt;b&gt;Find"):
        assert shown in page
    assert len(files) == 4
    for path in files:
        assert "item.cents" not in path.read_text()
        assert "says the model" not in path.read_text()


def test_a_report_needs_neither_a_judge_nor_any_tool(machine):
    bench(machine, task(tool="comby"))
    assert "not installed" in machine.run("tools", "report", out(machine)).stdout
    assert stored(machine, "quality-retention-scorecard.json")["judged"] is False
    assert "No task was measured" in (out(machine) / PAGE).read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 2}', "has format 2"), ('{"format": 1', "damaged"), ('{"format": 1}', "damaged")],
)
def test_results_that_cannot_be_read_are_refused(machine, text, message):
    machine.write(out(machine) / "bench.json", text)
    assert message in machine.json("tools", "report", out(machine), code=1)["error"]


def test_missing_or_damaged_results_name_the_command_to_run(machine):
    report = ("tools", "report", out(machine))
    assert machine.json(*report, code=1)["recoveryHint"].startswith("Run `tokenmax tools bench")
    machine.write(out(machine) / "bench.json", "{")
    assert machine.json(*report, code=1)["recoveryHint"] == "Run `tokenmax tools bench` again."
