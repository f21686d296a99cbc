"""The path that costs money, with a scripted model as the provider, whose ledger is the bill."""

import json
import os
import signal
import sys
from contextlib import suppress

import psutil
import pytest
from support.agents import AGENTS, for_the_parent
from support.model import Fail, ScriptedModel
from support.transcripts import requests_in
from support.trials import CONTROL, KEY, Lab
from support.waiting import is_gone, wait_until

from tokenmax.headless.apis import responses
from tokenmax.headless.script import Call, Say, Shell, Usage

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell"),
]

USAGE = Usage(input=1000, cache_read=20_000, cache_write=300, output=40)
DELEGATIONS = {
    "claude": [
        Call("Agent", {"description": "List", "prompt": "List.", "run_in_background": False}),
        Shell("ls"),
        Say("Nothing."),
    ],
    "codex": [
        Call("spawn_agent", {"task_name": "review", "message": "Review."}),
        Call("wait_agent", {"timeout_ms": 60_000}),
    ],
    "gemini": [
        Call("invoke_agent", {"agent_name": "lister", "prompt": "List."}),
        Call("complete_task", {"result": "None."}),
    ],
}


def one_call(command):
    return lambda request: Say("Done.") if request.tool_results else Shell(command)


def counted(runs):
    return Usage(*(sum(getattr(run, name) or 0 for run in runs) for name in Usage._fields))


@pytest.mark.parametrize("agent", AGENTS)
def test_counts_equal_the_bill_with_subagents_and_the_key_stays_out(machine, monkeypatch, agent):
    plain = responses._output_item

    def namespaced(step):
        is_agent_tool = isinstance(step, Call) and step.name.endswith("_agent")
        return plain(step) | ({"namespace": "collaboration"} if is_agent_tool else {})

    monkeypatch.setattr(responses, "_output_item", namespaced)
    lab = Lab(machine, agent)
    lister = "---\nname: lister\ndescription: Lists.\n---\nList.\n"
    machine.write(machine.project / "home/.gemini/agents/lister.md", lister)
    machine.env |= {"UNRELATED": "unrelated-value", "WANTED": "wanted-value"}
    leak = Shell(f"cat notes.txt {KEY}; (env; echo {KEY}) > done.txt")
    script = for_the_parent([leak, *DELEGATIONS[agent], Say(KEY)])
    with ScriptedModel(script, usage=USAGE) as model:
        arm = lab.pay(model) | {"home": "home", "setup": ["env"]}
        arm |= {"model": "gpt-6.3-astra"} if agent == "codex" else {}
        lab.write([arm], [{"check": "cat done.txt", "allow": ["cat"]}], pass_env=["WANTED"])
        result = lab.run()

    (run,) = lab.runs()
    assert (result["label"], run.valid, run.passed) == ("benchmark_counterfactual", True, True)
    assert (counted([run]), run.turns) == (model.usage, len(model.ledger))
    # The parent alone makes three requests, and four under Codex.
    assert run.turns > (4 if agent == "codex" else 3)
    cached = USAGE.cache_read if agent == "codex" else run.cache_read
    assert str(cached) in lab.artefact("token_evidence.txt")
    log = lab.artefact("run.log")
    assert "WANTED=[WANTED]" in log and "UNRELATED" not in log
    assert "_API_KEY" not in log.partition(f"$ {agent}")[0]
    assert "_API_KEY]" in lab.artefact("tool_invocations.jsonl")
    for path in filter(os.path.isfile, machine.folder.rglob("*")):
        assert path.is_symlink() or KEY.encode() not in path.read_bytes(), path


def test_an_arm_reaches_the_agent_and_no_other_arm(machine):
    lab = Lab(machine)
    machine.write(".claude/CLAUDE.md", "From the user's home.")
    machine.write(machine.project / "CLAUDE.md", "From around the trial.")
    machine.write(machine.project / "home/.claude/CLAUDE.md", "From the arm's home.")
    machine.write(machine.project / "files/CLAUDE.md", "From the arm's files.")
    rival = {
        "name": "rival",
        "home": "home",
        "files": "files",
        "setup": ['sleep 600 & echo $! > "$HOME/proxy"'],
        "env": {"PROXY": "$HOME/proxy"},
        "settings": {"env": {"LEVEL": "two"}},
        "args": ["--append-system-prompt", "From the arm's flags."],
        "model": "claude-opus-4-6",
        "effort": "low",
    }
    probe = 'kill -0 $(cat "$PROXY") && echo "level $LEVEL"; ls $KEY $TRIAL_DIR'
    with ScriptedModel(one_call(probe)) as model:
        lab.write([rival, lab.pay(model)], [{"key": "home"}])
        lab.run()

    _, with_arm, _, control = model.requests
    for text in ("From the arm's home.", "From the arm's files.", "From the arm's flags.", "l two"):
        assert text in with_arm.text and text not in control.text
    assert (with_arm.model, with_arm.body["output_config"]["effort"]) == ("claude-opus-4-6", "low")
    assert "\nnotes.txt" in model.tool_results[1] and "trial.toml" not in model.tool_results[1]
    assert "From the user's" not in control.text and "From around" not in control.text


def test_the_budget_stops_further_runs_and_a_larger_one_resumes(machine):
    lab = Lab(machine)
    # $0.30 a run at $3 for a million.
    with ScriptedModel(usage=Usage(input=100_000)) as model:
        lab.write([lab.pay(model)], reps=3)

        first = lab.run("--budget", "0.5")
        assert (first["runs"], first["remaining"]) == (2, 1)
        assert first["cost_usd"] == pytest.approx(0.6)
        assert lab.run("--budget", "0.5")["runs"] == 2
        assert lab.run("--budget", "$5")["remaining"] == 0
        assert lab.run()["runs"] == len(model.ledger) == 3

        assert "were paid for" in lab.rehearse(code=1)["error"]
        machine.write(machine.project / "fixture/notes.txt", "changed")
        assert 'task "greet" changed' in lab.run("--reps", "4", code=1)["error"]


@pytest.mark.parametrize(
    ("arm", "task", "message"),
    [
        ({"setup": ["echo no luck; exit 3"]}, {}, 'set-up of arm "last" failed'),
        ({"require": ["absent"]}, {}, "requires absent"),
        ({}, {"check": "no-such-program"}, "could not be verified"),
    ],
)
def test_a_broken_trial_is_found_before_anything_is_paid(machine, arm, task, message):
    lab = Lab(machine)
    with ScriptedModel() as model:
        lab.write([lab.pay(model), {"name": "last"} | arm], [{}, {"name": "second"} | task])

        assert message in lab.run(code=1)["error"]

    assert (model.ledger, lab.scratch_folders()) == ([], [])


def test_a_refused_key_stops_the_trial_and_those_runs_are_made_again(machine):
    lab = Lab(machine)
    with ScriptedModel(lambda request: Fail(400, f"Bad key {KEY}")) as model:
        lab.write([lab.pay(model)], reps=4)
        refused = lab.run(code=1)
    with ScriptedModel() as model:
        lab.pay(model)
        assert lab.run()["valid"] == 4

    assert refused["errorCode"] == "agent_failed" and KEY not in str(refused)
    assert "Bad key [ANTHROPIC_API_KEY]" in lab.artefact("run.log")
    assert [run.reason for run in lab.runs()] == ["no counters"] * 3 + [""] * 4


@pytest.mark.parametrize(
    ("agent", "how"),
    [
        ("claude", "ctrl-c"),
        ("claude", "kill"),
        ("claude", "kill worker too"),
        ("codex", "kill"),
        ("gemini", "kill"),
    ],
)
def test_a_stopped_trial_leaves_no_process_and_resumes(machine, agent, how):
    lab = Lab(machine, agent)
    # Only a living worker on Linux can find an orphan that has dropped its environment.
    bare = "env -i" if sys.platform == "linux" and how != "kill worker too" else ""
    hang = Shell(f"({bare} /bin/sleep 601 >/dev/null 2>&1 &); sleep 602")
    with ScriptedModel([Say("First run."), hang], usage=USAGE) as model:
        lab.write([lab.pay(model)], reps=2)
        with lab.start() as command:
            family = []

            def is_hanging():
                family[:] = psutil.Process(command.pid).children(recursive=True)
                for process in family:
                    with suppress(psutil.NoSuchProcess):
                        if process.cmdline() == ["sleep", "602"]:
                            return True
                return False

            wait_until(is_hanging)
            # An agent may start the command before it records the usage of that answer.
            wait_until(lambda: any(requests_in(home, agent) for home in machine.tmp.glob("*/home")))
            if how == "ctrl-c":
                assert lab.run(code=1)["errorCode"] == "locked"
            elif how == "kill worker too":
                command.send_signal(signal.SIGSTOP)
                family[0].kill()
            os.killpg(command.pid, signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
            command.wait()
            if how != "kill worker too":
                wait_until(lambda: all(map(is_gone, family)), seconds=30)
                assert not lab.scratch_folders()
            if how == "ctrl-c":
                assert command.returncode == 130
                assert "Repeat the command to resume" in command.stdout.read()

        assert lab.run()["remaining"] == 0

    assert all(map(is_gone, family)) and not lab.scratch_folders()
    assert [(run.rep, run.attempt, run.stop, run.valid) for run in lab.runs()] == [
        (1, 1, "finished", True),
        (2, 1, "interrupted", False),
        (2, 2, "finished", True),
    ]
    assert len(model.ledger) == 3
    assert counted(lab.runs()) == model.usage


def test_a_run_killed_during_its_check_is_only_checked_again(machine):
    lab = Lab(machine)
    sign = machine.folder / "checking"
    check = f"test -f done.txt && {{ test -f {sign} || {{ touch {sign}; sleep 600; }}; }}"
    with ScriptedModel(one_call("touch done.txt")) as model:
        lab.write([lab.pay(model)], [{"check": check}])
        with lab.start() as command:
            wait_until(sign.exists)
            command.kill()

        assert lab.run()["passed"] == 1

    assert (len(model.ledger), len(lab.runs()), lab.scratch_folders()) == (2, 1, [])


def test_a_rehearsal_never_reaches_the_provider(machine):
    lab = Lab(machine)
    with ScriptedModel() as provider:
        lab.pay(provider)
        tasks = [{"check": "cat done.txt", "solution": [f"env | grep -c {KEY} > done.txt"]}]
        lab.write([CONTROL], tasks, pass_env=["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"])

        assert lab.rehearse()["passed"] == 1

    assert provider.ledger == []
    assert lab.artefact("run.log").endswith("\n0\n")


def test_a_provider_in_claudes_settings_does_not_take_over_a_rehearsal(machine):
    lab = Lab(machine)
    with ScriptedModel() as provider:
        gateway = {"env": {"ANTHROPIC_BASE_URL": provider.url, "ANTHROPIC_AUTH_TOKEN": KEY}}
        cloud = {
            "CLAUDE_CODE_USE_FOUNDRY": "1",
            "ANTHROPIC_FOUNDRY_BASE_URL": provider.url,
            "ANTHROPIC_FOUNDRY_API_KEY": KEY,
        }
        machine.write(machine.project / "gateway/.claude/settings.json", json.dumps(gateway))
        ways = {
            "settings": {"settings": gateway},
            "home": {"home": "gateway"},
            "project": {"files": "gateway"},
            "cloud-env": {"env": cloud},
            "cloud-settings": {"settings": {"env": cloud}},
        }
        lab.write([CONTROL, *({"name": name} | way for name, way in ways.items())])

        assert lab.rehearse("--jobs", "2")["passed"] == 6

    assert provider.ledger == []


def test_a_rehearsal_stops_once_a_flag_has_sent_the_agent_elsewhere(machine):
    lab = Lab(machine, "codex")
    with ScriptedModel() as provider:
        own = f'model_providers.own={{name="own",base_url="{provider.url}/v1"}}'
        lab.write([CONTROL | {"args": ["-c", own, "-c", 'model_provider="own"']}], reps=3)

        assert "did not ask the scripted model" in lab.rehearse(code=1)["error"]

    assert (len(provider.ledger), lab.runs(), lab.scratch_folders()) == (1, [], [])


def test_an_agent_that_looks_around_finds_no_solution(machine):
    lab = Lab(machine)
    look = "echo beside: $(ls -A ..).; grep -rl 'the[-]answer' ~/.. | wc -l"
    with ScriptedModel(one_call(look)) as model:
        lab.write([lab.pay(model)], [{"solution": ["echo the-answer"]}])
        lab.run()

    assert model.tool_results[0].split()[:3] == ["beside:", "project.", "0"]
