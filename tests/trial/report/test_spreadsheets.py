import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.trial_runs import HEADER, report_on, runs_csv

from tokenmax.errors import UserError
from tokenmax.trial.report import cells, csv_runs

CLEAN = "arm,task,passed,cost_usd,input_tokens\ncontrol,a,1,1.234,12000\nx,a,0,0.5,6\n"


def read(folder, text):
    path = folder / "runs.csv"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return csv_runs.read(path, [])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("0.5", "０．５").replace("\ncontrol", "\n,,,(USD),(tokens)\ncontrol"),
        CLEAN.replace("\n", ",,\n,,,,,,\n"),
        "My trial, March\n\n" + CLEAN + "Total,,,1.734,12006\nExported on Monday\n",
        CLEAN.replace("\nx", "\narm,task,passed,cost_usd,input_tokens\nx"),
        "sep=;\nArm;Task;Passed;Cost (USD);Input tokens\n"
        "control;a;WAHR;1,234;12.000\nx;a;FALSCH;0,5;6",
        "task,arm,notes,cost,passed,input_tokens\n"
        'a,control,"a\nb",$1.234,yes,"12,000"\na,x,,5E-01,No,6.0',
    ],
)
def test_a_saved_spreadsheet_reads_as_the_clean_file(tmp_path, text):
    runs = [(r.arm, r.task, r.passed, r.cost_usd, r.input_tokens) for r in read(tmp_path, text)]
    assert runs == [("control", "a", True, 1.234, 12000), ("x", "a", False, 0.5, 6)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no column arm"),
        ("arm,task,price\nx,a,1", "no column cost_usd"),
        ("arm,task,cost,cost_usd\n", "two columns for cost_usd"),
        ("arm;task;cost_usd\nx;a;1,234", r"csv:2: cost_usd is `1,234`, which may be 1.234 or 1234"),
        (CLEAN.replace("0.5", "0,5"), "csv:3 has more cells"),
        (CLEAN.replace("0.5", "-0.5"), "csv:3: cost_usd is `-0.5`"),
        (CLEAN.replace("0.5", "€0.5"), "not a number"),
        (CLEAN.replace("0.5", "1e999"), "not a number"),
        (CLEAN.replace("x,a,0", "x,a,maybe"), "neither yes nor no"),
        (CLEAN.replace("x,a", ",a"), "csv:3 has no arm"),
        (CLEAN.replace("12000", '"12000'), "csv:2 is not valid CSV"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_what_cannot_be_read_safely_is_named(tmp_path, text, said):
    with pytest.raises(UserError, match=said):
        read(tmp_path, text)


def test_typed_names_match_whatever_their_case(machine):
    rows = [["Control", "a", 1, 2], ["x", "A ", 1, 1], ["x", "a", 1, 1], ["X", "a", 1, 1]]
    arms = report_on(machine, runs_csv(rows))["arms"]
    assert [(name, arm["runs"], arm["ratio"]) for name, arm in arms.items()] == [("x", 3, 0.5)]


def test_rows_that_cannot_count_are_kept_with_their_reason(machine):
    rows = [["control", "a", 1, 2], ["x", "a", 1, 1, "OK"], ["x", "a", 1, 9, "timeout"]]
    rows += [["x", "a", 1, ""], ["x", "a", 1, 0], ["x", "a", 1, 1e-300], ["x", "a", "", 9]]
    arm = report_on(machine, runs_csv(rows, [*HEADER, "status"]))["arms"]["x"]
    assert (arm["ratio"], arm["runs"]) == (0.5, 1)
    assert arm["left_out"] == {"timeout": 1, "no cost": 3, "no verification": 1}


@given(st.integers(0, 10**12), st.sampled_from([".", ",", ".,", ",.", ", ", ".'"]))
def test_a_number_reads_back_in_any_locale(ten_thousandths, marks):
    value = ten_thousandths / 10_000
    cell = f"{value:,.4f}".translate({ord("."): marks[0], ord(","): marks[1:]})
    assert cells.readings(cell, whole=False) == {marks[0]: value}


@given(st.text(alphabet='ax01.,;e-$" \n\r\0²'))
def test_any_text_gives_runs_or_a_message(tmp_path_factory, text):
    try:
        runs = read(tmp_path_factory.getbasetemp(), f"arm,task,cost_usd\nx,a,{text}")
    except UserError as error:
        assert "runs.csv" in error.message
    else:
        assert runs
        assert all(run.status != "ok" or run.cost_usd > 0 for run in runs)
