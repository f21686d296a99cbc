import shutil
import sqlite3
from contextlib import closing

import pytest
from support.trial_runs import report_on, runs_csv, steady_runs

from tokenmax.trial import store

ROWS = steady_runs(x=0.5)


def result_folder(machine, name, rows=ROWS, **fields):
    path = machine.project / name / store.FILE_NAME
    path.parent.mkdir(parents=True, exist_ok=True)
    store.create(path)
    for number, (arm, task, passed, cost) in enumerate(rows):
        run = {
            "arm": "base" if arm == "control" else arm,
            "is_control": arm == "control",
            "task": task,
            "rep": number % 3 + 1,
            "agent": "claude",
            "agent_version": "2.1.0",
            "model": "m",
            "label": "benchmark_counterfactual",
            "valid": True,
            "passed": bool(passed),
            "cost_usd": cost,
            "input": round(cost * 1000),
            "cache_read": 0,
            "cache_write": 0,
            "output": 0,
            "turns": 5,
            "wall_seconds": 1.5,
            "started_at": "2026-09-01T00:00:00Z",
        }
        store.save(path, store.Run(**run | fields))
    return path.parent


def test_a_result_folder_gets_its_report_and_invalid_runs_stay_out(machine):
    folder = result_folder(machine, "out")
    result_folder(
        machine, "out", [["x", "task-1", 1, 99]], attempt=2, valid=False, reason="cut off"
    )
    found = machine.json("trial", "report", "out")
    arm = found["arms"]["x"]
    assert (found["control"]["name"], arm["ratio"]) == ("base", pytest.approx(0.5))
    assert (arm["runs"], arm["left_out"]) == (18, {"cut off": 1})
    assert "cut off" in (folder / "runs.csv").read_text()
    other_way = machine.json("trial", "report", "out", "--control", "x")
    assert other_way["arms"]["base"]["ratio"] == pytest.approx(2)


def test_shards_merge_into_the_whole_and_copies_count_once(machine):
    whole = machine.json("trial", "report", result_folder(machine, "whole"))
    result_folder(machine, "shards/1", ROWS[:9])
    shutil.copytree(result_folder(machine, "shards/2", ROWS[9:]), machine.project / "copy")
    merged = machine.json("trial", "report", "shards", "shards/1", "copy", "whole/runs.csv")
    assert merged["arms"] == whole["arms"]
    assert merged["warnings"] == ["63 runs found in two files counted once."]


@pytest.mark.parametrize("field", ["arm_digest", "task_digest", "agent", "model"])
def test_different_trials_are_not_merged(machine, field):
    folders = result_folder(machine, "a"), result_folder(machine, "b", **{field: "other"})
    assert "different trials" in machine.json("trial", "report", *folders, code=1)["error"]


def test_a_change_of_agent_version_is_a_warning(machine):
    folders = result_folder(machine, "a"), result_folder(machine, "b", agent_version="2.2.0")
    (warning,) = machine.json("trial", "report", *folders)["warnings"]
    assert "versions of claude (2.1.0, 2.2.0)" in warning


def test_a_rehearsal_is_labelled_everywhere_never_saves_and_never_mixes(machine):
    folder = result_folder(machine, "dry", label="rehearsal")
    assert "rehearsal" in machine.run("trial", "report", folder).stdout
    for name in ("report.html", "results.json", "runs.json", "runs.csv"):
        text = (folder / name).read_text()
        assert "rehearsal" in text.replace(".badge.rehearsal", "")
        assert "benchmark_counterfactual" not in text
    real = result_folder(machine, "real")
    for source in (folder, folder / "runs.csv"):
        found = machine.json("trial", "report", source)
        assert (found["label"], found["arms"]["x"]["verdict"]) == ("rehearsal", "cannot tell")
        assert "never mixed" in machine.json("trial", "report", source, real, code=1)["error"]


def test_an_unpriced_model_has_no_ratio_until_it_is_given_prices(machine):
    folder = result_folder(machine, "out", cost_usd=None)
    found = machine.json("trial", "report", folder)
    arm = found["arms"]["x"]
    assert (arm["ratio"], arm["passed"], arm["context_ratio"]) == (None, 18, pytest.approx(0.5))
    assert "m is unpriced" in found["warnings"][0]
    prices = machine.write("prices.toml", "[models.m]\ninput = 1000\ncache_read = 0\noutput = 0")
    arm = machine.json("trial", "report", folder, "--prices", prices)["arms"]["x"]
    assert (arm["verdict"], arm["spent_usd"]) == ("saves", pytest.approx(31.5))


def test_thols_database_is_read_by_campaign_and_its_folder_left_alone(machine):
    published = machine.write("thol #1/results.json", "{}")
    with closing(sqlite3.connect(published.with_suffix(".sqlite"))) as database, database:
        database.execute(
            "CREATE TABLE runs (claude_version, status, competitor, task, success, total_cost_usd)"
        )
        rows = [["1.0.0 (Claude Code)", "ok", *row] for row in steady_runs(x=2)]
        rows += [["2.0.0 (Claude Code)", "ok", *row] for row in ROWS]
        rows += [["2.0.0 (Claude Code)", "timeout", "x", "task-1", None, None]]
        database.executemany("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)", rows)
    refusal = machine.json("trial", "report", published.parent, code=1)
    assert "1.0.0 (36 runs), 2.0.0 (37 runs)" in refusal["error"]
    arm = machine.json("trial", "report", published.parent, "--campaign", "2.0.0")["arms"]["x"]
    assert (arm["ratio"], arm["left_out"]) == (pytest.approx(0.5), {"timeout": 1})
    assert published.read_text() == "{}"


@pytest.mark.parametrize(
    ("text", "words", "said"),
    [
        (runs_csv([]), [], "no runs"),
        (runs_csv([["a", "t", 1, 1]]), [], "no arm named control"),
        (runs_csv(ROWS), ["--campaign", "x"], "no campaign x"),
        (runs_csv(ROWS), ["--min-turns", 3], "no turn counts"),
        (runs_csv(ROWS), ["."], "holds no results.sqlite"),
        (runs_csv(ROWS), ["--out", "../home"], "overwrite its own input"),
        ("SQLite format 3\0 torn", [], "not a results.sqlite of tokenmax or THOL"),
    ],
    ids=lambda value: str(value)[:20].replace("\0", ""),
)
def test_unusable_input_is_explained_and_nothing_is_written(machine, text, words, said):
    machine.write("runs.csv", text)
    before = machine.snapshot()
    assert said in report_on(machine, text, *words, code=1)["error"]
    assert machine.snapshot() == before


def test_results_of_the_users_own_are_not_replaced(machine):
    own = machine.write(machine.project / "results.json", '{"label": "mine"}')

    assert "results.json" in report_on(machine, runs_csv(ROWS), "--out", ".", code=1)["error"]
    assert own.read_text() == '{"label": "mine"}'


def test_prices_that_change_nothing_are_named(machine):
    prices = machine.write("prices.toml", "[models.m]\ninput = 1000\ncache_read = 0\noutput = 0")
    found = machine.json("trial", "report", result_folder(machine, "out"), "--prices", prices)
    assert any("--prices changed nothing" in warning for warning in found["warnings"])
