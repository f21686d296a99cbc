import json

import pytest
from support.suites import FOUND, RAW, bench, out, prepare, stored, task

FIGURES = ("raw_bytes", "baseline_bytes", "reduced_bytes", "pass_rate")


def figures(card):
    return [card[key] for key in FIGURES]


def test_three_sizes_are_recorded_with_the_files_behind_them(machine):
    result = bench(machine)

    assert (result["command"], result["status"], result["label"]) == (
        "tools bench",
        "ok",
        "inferred",
    )
    finder = result["tools"]["finder"]
    assert (finder["status"], finder["runs"]) == ("measured", 2)
    assert figures(finder) == [len(RAW), len(FOUND) + len("././"), len(FOUND), 1]
    run = out(machine) / "runs/find-price/2"
    assert (run / "raw_input.txt").read_text() == RAW
    assert (run / "reduced_output.txt").read_text() == FOUND
    call = json.loads((run / "tool_invocations.jsonl").read_text())
    assert (call["tool"], call["args"]) == ("finder", ["price"])
    assert stored(machine, run / "validation.json")["expected_items"] == 2
    assert stored(machine, run / "run.json")["valid"]


def test_tokens_are_counted_with_tiktoken(machine):
    machine.add_script("finder", "echo hello world")
    machine.write(machine.project / "src/padded.txt", " " * 1_100_000)
    result = bench(machine, task(inputs=["src/*"], files={"src/special.py": "<|endoftext|>"}))

    assert result["tokenizer"] == "cl100k_base"
    assert result["tools"]["finder"]["reduced_tokens"] == 3


def test_without_tiktoken_there_are_bytes_and_no_guessed_tokens(machine):
    machine.env["PYTHONPATH"] = str(machine.write("lib/tiktoken.py", "raise ImportError").parent)
    result = bench(machine)

    finder = result["tools"]["finder"]
    assert (finder["reduced_bytes"], finder["reduced_tokens"]) == (len(FOUND), None)
    assert "install tiktoken" in result["warnings"][0]


def test_the_baseline_is_the_smallest_stock_output_that_is_right(machine):
    tried = ["grep -rl price .", "echo src/cart.py", "grep -rl price src"]
    card = bench(machine, task(baselines=tried))["tasks"]["find-price"]

    assert (card["baseline_command"], card["verdict"]) == ("grep -rl price src", "tie")
    baselines = stored(machine, "runs/find-price/1/validation.json")["baselines"]
    assert [one["faults"] for one in baselines] == [[], ["missing: src/shop.py"], []]


def test_fewer_bytes_are_a_win_only_with_fewer_tokens(machine):
    same = {"check": {"kind": "signal", "keep": ["price"]}, "run": "finder x; echo price 1a2b3c"}
    ruled = task(name="ruled", baselines=["echo price " + "-" * 64], **same)
    wordy = task(name="wordy", baselines=["echo price; seq 100"], **same)
    machine.add_script("finder", "true")

    tasks = bench(machine, ruled, wordy)["tasks"]

    assert [card["verdict"] for card in tasks.values()] == ["bytes_only", "tool_wins"]


def test_when_no_stock_command_is_right_the_verdict_says_so(machine):
    card = bench(machine, task(baselines=["ls src/*"]))["tasks"]["find-price"]
    assert (card["verdict"], card["baseline_passed"]) == ("only_tool_passes", False)


def test_a_wrong_output_lowers_the_pass_rate_and_is_no_saving(machine):
    result = bench(machine, task(), task(name="wrong", run="finder cents"))

    assert result["tools"]["finder"]["pass_rate"] == 0.5
    assert result["tasks"]["wrong"]["verdict"] == "fails_check"
    assert result["tasks"]["wrong"]["change_vs_raw"] is None
    assert result["tools"]["finder"]["change_vs_baseline"] is None


def test_a_rewrite_is_measured_by_its_diff_and_leaves_the_project_alone(machine):
    machine.add_script("finder", "sed -i.bak s/cents/amount/ src/*.py; touch ~/cache")
    machine.write("elsewhere.py", "cents\n")
    rewrite = task(
        baselines=["sed -i.bak s/cents/amount/ src/*.py"],
        check={"kind": "rewrite", "pattern": "cents", "replacement": "amount"},
    )
    prepare(machine, rewrite)
    (machine.project / "src/link.py").symlink_to(machine.home / "elsewhere.py")
    before = machine.snapshot(state=True)

    card = bench(machine, rewrite)["tasks"]["find-price"]

    assert machine.snapshot(state=True) == before
    assert card["verdict"] == "tie"
    shown = (out(machine) / "runs/find-price/2/reduced_output.txt").read_text()
    assert "-    return item.cents\n+    return item.amount\n" in shown


INVALID = {
    "matches nothing": {"run": "finder zz", "check": {"kind": "paths", "pattern": "zz"}},
    "no file matches docs/*": {"inputs": ["src/*.py", "docs/*"]},
    "differs from run to run": {"run": "finder price; echo $$"},
    "required tool finder was not used": {"run": "grep -rl price .", "tool_setup": "finder price"},
    "blocked tool rg was called": {"baselines": ["rg -l price | cat"]},
    "blocked tool finder was called": {"baselines": ["finder price"]},
    "`gerp price` is no stock command": {"baselines": ["gerp price"]},
    "exit code 3: broken": {"run": "finder price; echo broken >&2; exit 3"},
    "setup failed with exit code 4": {"tool_setup": "exit 4"},
    "did not end in 0.5 seconds": {"raw": "sleep 30", "timeout_seconds": 0.5},
    "cannot be written": {"files": {"src/cart.py/x": ""}},
}


def test_a_task_that_proves_nothing_is_invalid_and_has_no_figure(machine):
    tasks = [task(name=f"t{n}", **changes) for n, changes in enumerate(INVALID.values())]
    result = bench(machine, *tasks)

    for reason, warning in zip(INVALID, result["warnings"], strict=True):
        assert reason in warning
    for card in (*result["tasks"].values(), result["tools"]["finder"]):
        assert (card["status"], figures(card)) == ("invalid", [None] * 4)


def test_line_order_and_declared_variation_are_still_deterministic(machine):
    seen = machine.folder / "seen"
    flip = f"finder price | sort $(test -e {seen} && echo -r); touch {seen}; echo took $$; pwd"
    check = {"kind": "signal", "keep": ["cart.py"]}
    result = bench(machine, task(run=flip, varies=[r"took \d+"], check=check))
    assert result["tasks"]["find-price"]["status"] == "measured"


def test_missing_tools_and_namesakes_get_no_figure(machine):
    machine.add_script("rg", "echo random generator 1.0")
    result = machine.json("tools", "bench", "--out", out(machine))

    assert set(result["tools"]) == {"qmd", "rg", "rtk", "ast-grep", "comby", "fastmod"}
    for card in result["tools"].values():
        assert (card["status"], figures(card)) == ("not_installed", [None] * 4)
    assert "another program of that name" in result["warnings"][0]


def test_a_task_whose_other_program_is_missing_is_not_run(machine):
    result = bench(machine, task(needs=["pytest"]), task(name="typo", tool="Finder"))
    assert result["warnings"] == ["find-price: needs pytest", "typo: Finder is not on PATH"]
    assert result["tasks"]["find-price"]["status"] == "not_installed"


def test_odd_bytes_and_names_are_measured_as_they_are(machine):
    machine.write(machine.project / "src/caf é.py", b"price = '\xe9'\r\n")
    assert bench(machine)["tools"]["finder"]["pass_rate"] == 1
    assert b"price = '\xe9'\r\n" in (out(machine) / "runs/find-price/1/raw_input.txt").read_bytes()


def test_results_inside_the_project_are_not_inputs_of_the_next_run(machine):
    words = ("tools", "bench", "--suite", prepare(machine, task(inputs=["**"])), "--out", "results")
    for _ in range(2):
        assert machine.json(*words)["tools"]["finder"]["raw_bytes"] == len(RAW)


def test_a_second_run_replaces_the_first_but_not_paid_answers(machine):
    bench(machine, task(name="old"))
    bench(machine)
    assert [path.name for path in (out(machine) / "runs").iterdir()] == ["find-price"]
    machine.write(out(machine) / "judge.json", "{}")
    machine.write(out(machine) / "notes.txt", "mine")

    assert "--force" in bench(machine, code=1)["recoveryHint"]
    bench(machine, flags=["--force"])

    assert {path.name for path in out(machine).iterdir()} == {"bench.json", "runs", "notes.txt"}


@pytest.mark.parametrize("name", ["runs/mine.txt", "bench.json"])
def test_other_files_in_the_way_are_never_replaced(machine, name):
    mine = machine.write(out(machine) / name, '{"mine": true}')
    assert "another --out" in bench(machine, flags=["--force"], code=1)["recoveryHint"]
    assert mine.read_text() == '{"mine": true}'


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": ["../x"]}, "without `..`"),
        ({"files": {"/x": ""}}, "without `..`"),
        ({"name": "../x"}, "a name of letters"),
        ({"baselines": []}, "one text or more"),
        ({"basline": ["ls"]}, "unknown key `basline`"),
        ({"check": {"kind": "paths", "pattern": "("}}, "not a regular expression"),
        ({"check": {"kind": "signal"}}, "an empty output would pass"),
        ({"check": {"kind": "matches"}}, "either `pattern` or `call`"),
        ({"check": {"kind": "rewrite", "pattern": "a", "replacement": r"\2"}}, "does not fit"),
        ({"check": {"kind": "lines", "file": "a", "start": 1, "count": 1}}, "needs an `answer`"),
    ],
)
def test_a_mistake_in_a_suite_is_named_before_anything_runs(machine, changes, message):
    error = bench(machine, task(**changes), code=1)["error"]
    assert "suite.toml" in error
    assert message in error
    assert not out(machine).exists()


def test_wrong_calls_name_the_way_out(machine):
    def hint(*words):
        return machine.json("tools", "bench", "--out", out(machine), *words, code=1)["recoveryHint"]

    assert "cassandra, python, python-extra" in hint("--suite", "nope")
    assert "qmd, rg, rtk" in hint("--tool", "grep")
    assert "0269fd5665751e8a6d8eab852e0f66c142b10ee6" in hint("--suite", "cassandra")
    assert "--repo" in hint("--repo", "absent")
    assert bench(machine, format=2, code=1)["errorCode"] == "newer_format"
    assert "2 tasks are named a" in bench(machine, task(name="a"), task(name="A"), code=1)["error"]


def test_a_suite_saved_on_windows_gives_the_same_sizes(machine):
    suite = prepare(machine)
    suite.write_bytes(b"\xef\xbb\xbf" + suite.read_bytes().replace(b"\n", b"\r\n"))
    result = machine.json("tools", "bench", "--suite", suite, "--out", out(machine))
    assert result["tools"]["finder"]["reduced_bytes"] == len(FOUND)


def test_a_link_out_of_the_repository_is_no_input(machine):
    (machine.project / "src").mkdir()
    (machine.project / "src/notes.py").symlink_to(machine.write(".netrc", "password hunter2"))

    assert bench(machine)["tasks"]["find-price"]["status"] == "measured"
    saved = [path.read_bytes() for path in out(machine).rglob("*") if path.is_file()]
    assert not any(b"hunter2" in content for content in saved)
