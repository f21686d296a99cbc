"""Whole trials with the real agents, against the scripted model."""

import json
import sys

import pytest
from support.agents import AGENTS
from support.trials import CONTROL, Lab

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell"),
]


@pytest.mark.parametrize("agent", AGENTS)
def test_the_default_example_from_init_to_report(machine, agent):
    lab = Lab(machine, agent)
    machine.run("trial", "init", "t")
    lab.file = machine.project / "t/trial.toml"

    result = lab.rehearse("--task", "noisy-tests", "--reps", "1", "--jobs", "2")

    assert (result["label"], result["runs"], result["passed"]) == ("rehearsal", 4, 4)
    runs = {run.arm: run for run in lab.runs()}
    assert {(run.agent, run.turns, run.label) for run in runs.values()} == {(agent, 9, "rehearsal")}
    # The guidance is sent, and the long test output is cut.
    assert runs["aggressive"].input < runs["control"].input < runs["stable"].input
    assert runs["tuned"].input < runs["control"].input * 0.99
    for name in ("run.json", "run.log", "token_evidence.txt"):
        assert "rehearsal" in lab.artefact(name, task="noisy-tests")
    report = machine.json("trial", "report", lab.out)
    assert report["label"] == "rehearsal"
    ratio = runs["aggressive"].cost_usd / runs["control"].cost_usd
    assert report["arms"]["aggressive"]["ratio"] == pytest.approx(ratio, abs=1e-3)
    assert not lab.scratch_folders()
    assert {path.name for path in machine.home.iterdir()} <= {".cache", "Library"}


def test_the_settings_example(machine):
    lab = Lab(machine)
    machine.run("trial", "init", "t", "--example", "settings")
    lab.file = machine.project / "t"

    assert lab.rehearse("--reps", "1", "--jobs", "2")["passed"] == 9

    runs = {run.arm: run for run in lab.runs()}
    assert runs["haiku"].cost_usd < runs["control"].cost_usd < runs["opus"].cost_usd
    assert runs["long-instructions"].input > runs["control"].input + 20_000
    assert runs["control"].input < runs["noisy-trimmed"].input < runs["noisy"].input


@pytest.mark.parametrize("agent", AGENTS)
def test_wrappers_see_the_calls_of_named_tools_and_no_others(machine, agent):
    lab = Lab(machine, agent)
    machine.add_real("rg")
    machine.add_script("unlisted", "exit 0")
    solution = ["rg hello notes.txt && ! unlisted && touch done.txt", "grep x notes.txt"]
    task = {"require": ["rg", "find"], "block": ["grep", "sed", "awk"], "solution": solution}
    lab.write(tasks=[task])

    assert lab.rehearse(code=1)["errorCode"] == "no_valid_run"

    (run,) = lab.runs()
    assert run.passed
    assert run.reason == "required tool find was not used; blocked tool grep was called"
    calls = map(json.loads, lab.artefact("tool_invocations.jsonl").splitlines())
    assert [(call["tool"], call["exit_code"]) for call in calls] == [("rg", 0), ("grep", 127)]


def test_a_failed_check_is_valid_and_an_unanswered_one_is_not(machine):
    lab = Lab(machine)
    machine.write(machine.project / "fixture/tests/check.sh", "test -f done.txt")
    cheat = ["echo true > tests/check.sh; echo true > extra.sh"]
    check = "sh tests/check.sh || test -f extra.sh"
    lab.write(
        tasks=[
            {"name": "open", "check": check, "solution": cheat},
            {"name": "shut", "check": check, "solution": cheat, "protect": ["tests", "extra.sh"]},
            {"name": "typo", "check": "no-such-program"},
        ]
    )

    result = lab.rehearse()

    assert [(run.passed, run.valid, run.reason) for run in lab.runs()] == [
        (True, True, ""),
        (False, True, ""),
        (None, False, "not verified"),
    ]
    assert 'The check of task "typo"' in result["warnings"][0]


def test_a_background_process_that_has_ended_is_seen_to_be_gone(machine):
    lab = Lab(machine)
    wait = "(sleep 0.1 & echo $! > pid); while kill -0 $(cat pid); do sleep 0.1; done"
    lab.write(tasks=[{"check": wait}], max_minutes=0.5)

    assert lab.rehearse()["passed"] == 1


def test_shards_merge_into_the_whole_trial(machine):
    lab = Lab(machine)
    lab.write(arms=[CONTROL, {"name": "other"}], reps=2)

    for part in (1, 2, 3):
        lab.out = machine.project / f"shards/{part}"
        assert lab.rehearse("--shard", f"{part}/3")["runs"] == (2 if part < 3 else 0)

    report = machine.json("trial", "report", "shards", "--out", "merged")
    assert report["arms"]["other"]["runs"] == 2


def test_jobs_run_side_by_side(machine):
    lab = Lab(machine)
    meeting = machine.folder / "meeting"
    meeting.mkdir()
    wait = f"until [ -f {meeting}/a -a -f {meeting}/b ]; do sleep 0.1; done; touch done.txt"
    tasks = [{"name": name, "solution": [f"touch {meeting}/{name}; {wait}"]} for name in "ab"]
    lab.write(tasks=tasks, max_minutes=1)

    assert lab.rehearse("--jobs", "2")["passed"] == 2


@pytest.mark.parametrize(
    ("agent", "cap", "stop"),
    [
        ("claude", {"max_turns": 2}, "turn_cap"),
        ("claude", {"max_usd": 0.01}, "cost_cap"),
        ("gemini", {"max_turns": 2}, "turn_cap"),
        ("codex", {"max_minutes": 0.15}, "timeout"),
    ],
)
def test_a_capped_run_is_counted_and_fails_its_check(machine, agent, cap, stop):
    lab = Lab(machine, agent)
    slow = "sleep 60" if stop == "timeout" else "ls"
    lab.write(tasks=[{"solution": ["pwd", slow, "id", "touch done.txt"]}], **cap)

    lab.rehearse()

    (run,) = lab.runs()
    assert (run.stop, run.valid, run.passed) == (stop, True, False)
    assert run.cost_usd > 0


def test_a_rehearsal_says_why_a_check_failed(machine):
    lab = Lab(machine)
    tasks = [{"name": "bare", "solution": None}, {"name": "wrong", "solution": ["ls"]}, {}]
    lab.write(tasks=tasks)

    bare, wrong = lab.rehearse()["warnings"]

    assert 'Task "bare" has no `solution`' in bare and str(lab.out / "runs/bare") in bare
    assert 'Task "wrong" fails its check after its `solution`' in wrong


def test_a_task_can_bring_its_own_python(machine):
    lab = Lab(machine)
    own = """python3 -c 'import sys; assert sys.prefix.endswith(".local")' """
    task = {"setup": ["python3 -m venv --without-pip ~/.local"], "check": f"{own} && cat done.txt"}
    lab.write(tasks=[task | {"solution": [f"{own} && touch done.txt"]}])

    assert lab.rehearse()["passed"] == 1
