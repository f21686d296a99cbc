"""patient-waits is credited only with the polls that its key spares."""

import json
import time

import pytest
from support import transcripts as make
from support.agents import git_init, run_agent
from support.conversations import MODELS, OUTPUT, READ
from support.levers import CODEX

from tokenmax.headless.script import Call

CONTEXT, REPLY = 50_000, 100
POLL = (CONTEXT * READ + REPLY * OUTPUT) / 1e6
SCRIPT, WAIT = ("exec", "await tools.exec_command({})"), ("wait", '{"cell_id": "1"}')


def converse(machine, calls):
    """Each call is ((name, text), the seconds that it takes). A reply takes one more."""
    now, session = time.time() - make.DAY, make.new_id()
    usage = {"input_tokens": CONTEXT, "cached_input_tokens": CONTEXT, "output_tokens": REPLY}
    lines = [
        make.codex_line(now, "session_meta", id=session, cwd=str(machine.project)),
        make.codex_line(now, "turn_context", model=MODELS["codex"]),
    ]
    for (name, text), seconds in calls:
        now, call = now + 1, make.new_id()
        kind, field = ("custom_tool", "input") if name == "exec" else ("function", "arguments")
        asked = {"type": f"{kind}_call", "name": name, "call_id": call, field: text}
        answer = {"type": f"{kind}_call_output", "call_id": call, "output": "ok"}
        lines += [
            make.codex_line(now, "response_item", **asked),
            make.codex_line(now, "token_usage_record", response_id=call, usage=usage),
            make.codex_line(now := now + seconds, "response_item", **answer),
        ]
    make.write(machine.home / f".codex/sessions/rollout-{session}.jsonl", lines)


@pytest.mark.parametrize(
    ("calls", "spared", "beyond_default"),
    [
        ([(SCRIPT, 31), (WAIT, 30), (WAIT, 5)], 2, 2),
        ([(SCRIPT, 31), (WAIT, 0)], 1, 1),
        ([(SCRIPT, 31), (WAIT, 200), (WAIT, 200)], 1, 1),
        ([(SCRIPT, 10), (WAIT, 19)], 1, 0),  # An older release, which yielded sooner.
        ([(("exec", '// @exec: {"yield_time_ms": 1000}\nwork()'), 1), (WAIT, 60)], 0, 0),
        ([(SCRIPT, 31), (("wait", '{"terminate": true}'), 0)], 0, 0),
        ([(SCRIPT, 31), (("update_plan", "{}"), 0), (WAIT, 30)], 0, 0),
        ([(("exec_command", "{}"), 30), (("write_stdin", '{"chars": ""}'), 30)], 0, 0),
    ],
)
def test_which_polls_count(machine, audit, calls, spared, beyond_default):
    converse(machine, calls)

    offer = audit("codex")["levers"]["patient-waits"]

    assert offer["saving_usd"] == pytest.approx(spared * POLL)
    assert offer["beyond_default_usd"] == pytest.approx(beyond_default * POLL)
    assert offer["recommended"] == bool(spared)


@pytest.mark.parametrize(
    ("release", "config", "is_set"),
    [
        ("0.148.0", "", True),
        ("0.147.0", "", False),
        (None, "", False),
        ("0.148.0", "[features]\ncode_mode = true\n", False),
    ],
)
def test_tune_sets_it_only_where_codex_takes_the_key(machine, release, config, is_set):
    converse(machine, [(SCRIPT, 31), (WAIT, 30)])
    machine.add_script("codex", f"echo codex-cli {release}" if release else "exit 1")
    machine.write(CODEX, config)

    machine.run("tune", "codex")

    assert ("default_exec_yield_time_ms" in (machine.home / CODEX).read_text()) == is_set


@pytest.mark.real
def test_the_real_codex_takes_the_key_and_its_polls_are_found(machine):
    """With the key cut to a second, so that nothing waits for minutes."""
    git_init(machine)
    machine.remove_program("codex")
    machine.add_real("codex")
    machine.run("tune", "codex", "--set", "patient-waits")
    model, outcome = run_agent(machine, "codex", model="gpt-6.2-sol")
    assert (outcome.error, "Defaults to 240000 ms" in model.requests[0].text) == ("", True)

    machine.write(CODEX, (machine.home / CODEX).read_text().replace("240000", "1000"))
    slow = Call("exec", 'text((await tools.exec_command({cmd: "sleep 3; echo done"})).output)')
    model, _ = run_agent(
        machine, "codex", [slow, Call("wait", json.loads(WAIT[1]))], model="gpt-6.2-sol"
    )

    assert "Script running" in model.tool_results[0] and "done" in model.tool_results[1]
    reason = machine.json("audit", "codex")["agents"]["codex"]["levers"]["patient-waits"]["reason"]
    assert reason.startswith("1 request only waited")
