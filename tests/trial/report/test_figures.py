import json
import math

import pytest
from support.trial_runs import HEADER, report_on, runs_csv, steady_runs


def test_each_arm_gets_a_ratio_an_interval_and_a_verdict(machine):
    found = report_on(machine, runs_csv(steady_runs(dear=1.5, cheap=0.5, same=0.99)))
    assert (found["command"], found["label"]) == ("trial report", "benchmark_counterfactual")
    assert [
        (name, round(arm["ratio"], 6), arm["verdict"]) for name, arm in found["arms"].items()
    ] == [
        ("cheap", 0.5, "saves"),
        ("same", 0.99, "cannot tell"),
        ("dear", 1.5, "costs more"),
    ]
    cheap = found["arms"]["cheap"]
    assert 0.45 < cheap["ci95"][0] < 0.5 < cheap["ci95"][1] < 0.55
    assert (cheap["runs"], cheap["passed"], cheap["long_ratio"]) == (18, 18, None)
    assert cheap["tasks"]["task-2"] == pytest.approx(
        {"ratio": 0.5, "runs": 3, "passed": 3, "median_usd": 1, "min_usd": 0.9, "max_usd": 1.1}
    )
    assert found["control"]["median_cv"] == pytest.approx(0.1)
    low, high = found["control"]["halves_ci95"]
    assert 0.85 < low < 0.95 < 1.05 < high < 1.18
    saved = json.loads((machine.project / "trial-report/results.json").read_text())
    assert saved["arms"] == found["arms"]


def test_neither_row_order_nor_another_arm_moves_an_interval(machine):
    alone = report_on(machine, runs_csv(steady_runs(b=0.9)))
    among = report_on(machine, runs_csv(steady_runs(a=2, b=0.9)[::-1]))
    assert alone["arms"]["b"] == among["arms"]["b"]


def test_the_total_weighs_tasks_by_cost_and_losing_tasks_are_named(machine):
    rows = [["control", "a", 1, 1], ["control", "b", 1, 9], ["x", "a", 1, 0.25], ["x", "b", 1, 18]]
    arm = report_on(machine, runs_csv(rows))["arms"]["x"]
    assert (arm["ratio"], arm["weighted_ratio"]) == pytest.approx((math.sqrt(0.5), 1.825))
    assert arm["losing_tasks"] == ["b"]


@pytest.mark.parametrize(("rule", "ratio", "tasks"), [("zero", 0.75**0.5, 2), ("drop", 0.5, 1)])
def test_a_cheap_failure_is_no_saving(machine, rule, ratio, tasks):
    rows = [
        *(["control", "a", 1, 2], ["control", "a", 1, 2], ["control", "a", 0, 50]),
        *(["x", "a", 1, 1], ["x", "a", 0, 0.01]),
        *(["control", "b", 1, 2], ["x", "b", 0, 0.01]),
        *(["control", "c", 0, 2], ["x", "c", 1, 1]),
    ]
    found = report_on(machine, runs_csv(rows), "--failures", rule)
    arm = found["arms"]["x"]
    assert (arm["ratio"], arm["tasks_compared"]) == (pytest.approx(ratio), tasks)
    assert (arm["flipped_to_fail"], arm["flipped_to_pass"]) == (["a", "b"], ["c"])
    assert (arm["pass_rate"], arm["spent_usd"]) == pytest.approx((0.5, 2.02))
    assert "no pass on c" in found["warnings"][0]


def test_a_saving_with_more_failures_comes_with_a_warning(machine):
    found = report_on(machine, runs_csv([*steady_runs(x=0.5), ["x", "task-1", 0, 1]]))
    assert found["warnings"] == [
        "x saves, but passes 94.7% of its runs against the control's 100.0%."
    ]


def test_an_arm_that_always_fails_saves_nothing(machine):
    rows = [[arm, task, int(arm != "x"), cost] for arm, task, _, cost in steady_runs(x=0.1)]
    arm = report_on(machine, runs_csv(rows))["arms"]["x"]
    assert (arm["ratio"], arm["ci95"], arm["verdict"]) == (1, [1, 1], "cannot tell")


def test_too_few_tasks_give_no_interval_but_each_tasks_spread(machine):
    arm = report_on(machine, runs_csv(steady_runs(4, x=0.1)))["arms"]["x"]
    assert (arm["ci95"], arm["verdict"]) == (None, "cannot tell")
    shown = machine.run("trial", "report", machine.home / "runs.csv").stdout
    assert "too few tasks" in shown
    assert "$0.4000  $0.3600  $0.4400" in shown


def test_long_tasks_and_min_turns_go_by_the_control(machine):
    header = [*HEADER, "cache_read_tokens", "output_tokens", "turns"]
    text = runs_csv(
        [
            ["control", "long", 1, 1, 199_000, 1000, 5],
            ["control", "short", 1, 1, 199_000, 999, 4],
            ["x", "long", 1, 0.5, 99_500, 10, 2],
            ["x", "short", 1, 2, 796_000, 30, 30],
            ["hidden", "long", 1, 1, 0, 0, 5],
        ],
        header,
    )
    arms = report_on(machine, text)["arms"]
    assert (arms["x"]["long_ratio"], arms["x"]["context_ratio"]) == pytest.approx((0.5, 2**0.5))
    assert arms["x"]["tokens"] == {
        "input": 0,
        "cache_read": 447_750,
        "cache_write": 0,
        "output": 20,
    }
    assert arms["hidden"]["tokens"] is arms["hidden"]["context_ratio"] is None
    filtered = report_on(machine, text, "--min-turns", 5)
    assert (filtered["arms"]["x"]["ratio"], filtered["short_tasks_removed"]) == (0.5, ["short"])
    assert "under 6 turns" in report_on(machine, text, "--min-turns", 6, code=1)["error"]


def test_names_stay_text_on_the_page_and_in_the_csv(machine):
    name = '=<img src="x">'
    found = report_on(machine, runs_csv(steady_runs(**{name: 2})))
    folder = machine.project / "trial-report"
    page = (folder / "report.html").read_text()
    assert "=&lt;img" in page
    assert "<img" not in page
    assert "\"'=<img" in (folder / "runs.csv").read_text()
    again = machine.json("trial", "report", folder / "runs.csv", "--out", "again")
    assert again["arms"] == found["arms"]
