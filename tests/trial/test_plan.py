"""What `trial run` settles before any agent starts."""

import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.trials import CONTROL, KEY, Lab

from tokenmax.errors import UserError
from tokenmax.trial import plan, sources, spec

OTHER = {"name": "other"}


@pytest.fixture
def lab(machine):
    return Lab(machine)


@given(st.integers(1, 5), st.integers(1, 6), st.integers(1, 6), st.integers(1, 5))
def test_shards_split_the_trial_into_whole_rounds(arm_count, task_count, reps, shards):
    arms, tasks = list(range(arm_count)), list(range(task_count))
    parts = [plan.schedule(arms, tasks, reps, (part + 1, shards)) for part in range(shards)]

    whole = plan.schedule(arms, tasks, reps, (1, 1))
    assert len(set(whole)) == arm_count * task_count * reps
    assert sorted(run for part in parts for run in part) == sorted(whole)
    for part in parts:
        assert set(Counter((task, rep) for _, task, rep in part).values()) <= {arm_count}
    assert max(map(len, parts)) - min(map(len, parts)) <= arm_count


def test_each_arm_takes_each_place_on_each_task():
    runs = plan.schedule("abc", "xy", 3, (1, 1))

    assert "".join(arm for arm, task, _ in runs if task == "x") == "abc" + "bca" + "cab"
    assert "".join(arm for arm, task, _ in runs if task == "y") == "bca" + "cab" + "abc"


@pytest.mark.real
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arms": [OTHER]}, "no arm is the control"),
        ({"arms": [CONTROL, {"name": "Control"}]}, '2 arms are named "control"'),
        ({"arms": [CONTROL, {"name": "../up"}]}, "letters, digits"),
        ({"arms": [CONTROL | {"tokenmax": "max"}]}, "`max`. Valid here: aggressive, stable"),
        ({"arms": [CONTROL | {"home": "none"}]}, "none is not a folder"),
        ({"arms": [CONTROL | {"env": {"A": 1}}]}, "env: expected text in quotes"),
        ({"tasks": []}, "there is no task"),
        ({"tasks": [{"check": None}]}, 'task "greet": the key `check` is missing'),
        ({"tasks": [{"prompt": " \n"}]}, "prompt: expected some text"),
        ({"tasks": [{"repo": "."}]}, "either `fixture`, or both"),
        ({"tasks": [{"fixture": "."}]}, "would see"),
        ({"tasks": [{"key": "fixture"}]}, "would see"),
        ({"tasks": [{"protect": ["../x"]}]}, "inside the workspace"),
        ({"tasks": [{"protect": ["/etc"]}]}, "inside the workspace"),
        ({"tasks": [{"require": ["rg"], "block": ["rg"]}]}, "requires and blocks rg"),
        ({"agent": "gemini", "effort": "low"}, "has no effort level"),
        ({"max_usd": float("nan")}, "max_usd: expected a number"),
        ({"reps": 0}, "reps: expected a whole number >= 1"),
        ({"format": 2}, "has format 2"),
    ],
)
def test_a_mistake_in_the_file_is_named(lab, changes, message):
    lab.write(**changes)

    with pytest.raises(UserError) as caught:
        spec.load(lab.file)

    assert caught.value.message.startswith(str(lab.file))
    assert message in f"{caught.value.message} {caught.value.hint}"


@pytest.mark.real
def test_a_digest_follows_the_contents_and_not_the_place(lab, machine):
    def digest(**changes):
        lab.write(tasks=[changes])
        return sources.task_digest(machine.project, spec.load(lab.file).tasks[0])

    first = digest()
    (machine.project / "fixture").rename(machine.project / "moved")
    assert digest(fixture="moved", solution=["ls"]) == first
    assert digest(fixture="moved", prompt="Another.") != first
    machine.write(machine.project / "moved/notes.txt", "changed")
    assert digest(fixture="moved") != first


@pytest.mark.real
def test_nothing_starts_without_a_key_or_a_confirmation(lab, machine):
    lab.write(arms=[CONTROL, OTHER], reps=3, max_usd=1.5)

    assert lab.run(code=1)["errorCode"] == "no_credentials"
    machine.env["ANTHROPIC_API_KEY"] = KEY
    refused = machine.run(*lab.words(), stdin="y\n", code=1)

    assert "6 (1 task × 2 arms × 3 repetitions)" in refused.stdout
    assert "at most $9.00" in refused.stdout
    assert "not a sandbox" in refused.stdout
    assert "--yes" in refused.stderr
    assert lab.run("--dry-run", "--budget", "2", "--jobs", "2")["max_cost_usd"] == 5
    assert not lab.out.exists()


@pytest.mark.real
def test_missing_caps_and_prices_are_stated(machine):
    lab = Lab(machine, "codex")
    lab.write(model="house-model")

    shown = machine.run(*lab.words("--dry-run"))

    assert "no cap on turns, no cap on money, 15 min" in shown.stdout
    assert "Cost   no cap" in shown.stdout
    assert "house-model has no known price" in shown.stderr
    assert lab.run("--dry-run", "--budget", "5", code=1)["errorCode"] == "unpriced"


@pytest.mark.real
@pytest.mark.parametrize("flags", [["--shard", "0/2"], ["--shard", "3/2"], ["--budget", "nan"]])
def test_a_wrong_flag_is_a_usage_error(lab, flags):
    assert lab.run(*flags, code=2)["errorCode"] == "usage"


@pytest.mark.real
def test_too_few_tasks_and_missing_variables_are_named_before_paying(lab, machine):
    machine.env |= {"RIVAL_KEY": KEY, "PASSED": "1"}
    rival = OTHER | {"env": {"A": "$RIVAL_KEY", "B": "$HOME:$PATH:$PASSED:$no_variable"}}
    lab.write(arms=[CONTROL, rival], pass_env=["PASSED", "UNSET"])

    assert lab.run("--dry-run")["warnings"] == [
        "With 1 task the report gives costs, but no verdict: that needs 5.",
        "`pass_env` names UNSET, which is not set.",
        'Arm "other" uses $RIVAL_KEY. To expand it, add it to `pass_env`.',
    ]
    lab.write(tasks=[{"name": name} for name in "abcde"])
    assert lab.run("--dry-run")["warnings"] == []


@pytest.mark.real
@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is Linux only")
def test_a_codex_whose_sandbox_cannot_start_is_not_paid(machine):
    lab = Lab(machine, "codex")
    said = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"  # as under AppArmor
    usage = "--argv0 --perms --as-pid-1 --ro-bind-fd"
    machine.add_script(
        "bwrap", f'[ "$1" = --help ] && echo {usage} && exit; echo {said} >&2; exit 1'
    )
    lab.write()

    refusal = lab.run("--rehearse", "--dry-run", code=1)

    assert said in refusal["error"] and "AppArmor" in refusal["recoveryHint"]
    lab.write(arms=[CONTROL | {"settings": {"sandbox_mode": "danger-full-access"}}])
    lab.run("--rehearse", "--dry-run")


@pytest.mark.real
def test_prices_that_claude_would_ignore_are_refused(lab):
    lab.write()
    prices = lab.machine.write("p.toml", "[models.m]\ninput = 1\ncache_read = 0\noutput = 0")

    assert "prices its own runs" in lab.run("--dry-run", "--prices", prices, code=1)["error"]


@pytest.mark.real
def test_an_arms_links_lead_no_write_to_the_users_files(lab):
    machine, project = lab.machine, lab.machine.project
    notes = machine.write("dotfiles/claude/CLAUDE.md", "Use tabs.\n")
    (project / "home").mkdir()
    (project / "home/.claude").symlink_to(notes.parent)
    (project / "fixture/AGENTS.md").symlink_to(notes)
    machine.write(project / "files/AGENTS.md", "The arm's.\n")
    (project / "files/CLAUDE.md").symlink_to("AGENTS.md")
    arm = OTHER | {"home": "home", "files": "files", "tokenmax": "stable"}
    check = "grep tabs ~/.claude/CLAUDE.md && test -L CLAUDE.md && grep arm CLAUDE.md"
    lab.write([CONTROL, arm], [{"check": f"test -f done.txt && {check}"}])

    said = machine.run(*lab.words("--rehearse", "--yes", "--arm", "other")).stdout

    assert [run.passed for run in lab.runs()] == [True]
    assert (list(notes.parent.iterdir()), notes.read_text()) == ([notes], "Use tabs.\n")
    assert "--arm control" in said and "trial report" not in said
    assert "trial report" in machine.run(*lab.words("--rehearse", "--yes")).stdout
