"""The installed mod in the real Claude Code."""

import json
import re
import time
from pathlib import Path

import pytest
from support.agents import git_init, host_of
from support.attended import Claude, Clock, ExpiringModel, blocks_of
from support.levers import CLAUDE, levers
from support.model import Fail, play
from support.waiting import wait_until

from tokenmax.headless import launch
from tokenmax.headless.script import Call, Say, Shell

pytestmark = pytest.mark.real
MINUTE = 60


@pytest.fixture
def machine(machine):
    git_init(machine)
    machine.write(CLAUDE, '{"permissions": {"allow": ["Bash", "Write"]}}')
    return machine


def blocks(exchange, kind):
    messages = exchange.request.body["messages"]
    return [it for message in messages for it in blocks_of(message) if it["type"] == kind]


def test_pings_keep_the_cache_once_for_both_scopes_and_leave_no_trace(machine):
    machine.run("tune", "claude", "--set=keep-warm=5")
    machine.run("tune", "claude", "--set=keep-warm=2", "--scope=project")
    script = [Say("One."), Say("Two."), Say("Three."), Say("Four.")]
    model = ExpiringModel(Clock(machine), script, pad=50_000)

    with model, Claude(machine, model) as claude:
        claude.ask("Hello.", "One.")
        claude.type("Half a")
        claude.pause(13 * MINUTE, patience=60)
        claude.ask(" prompt.", "Two.")

        first, second = model.turns
        assert len(model.pings) == 2
        assert all(it.usage.cache_read >= first.usage.all_input for it in (*model.pings, second))
        assert [it["text"] for it in blocks(second, "text")][-2:] == ["One.", "Half a prompt."]
        assert "with a dot" not in second.request.text + claude.screen

        model.answer_to_pings = Fail(400, "No.")
        for answer in ("Three.", "Four."):
            claude.pause(5 * MINUTE, patience=60)
            claude.ask("Back.", answer)
        claude.wait_for("keep-warm has switched itself off")

    assert len(model.pings) == 4
    assert levers(machine, "claude") == {"keep-warm": (5, "overridden")}
    assert "refused (HTTP 400)" in " ".join(machine.json("status")["warnings"])


def test_pings_go_on_while_a_subagent_works_and_end_with_clear(machine):
    # A hook holds the subagent up. A command would move to the background after three minutes.
    wait = {"type": "command", "command": "until [ -e go ]; do sleep 0.1; done", "timeout": 3000}
    hooks = {"PreToolUse": [{"matcher": "Bash", "hooks": [wait]}]}
    machine.write(CLAUDE, json.dumps({"permissions": {"allow": ["Bash"]}, "hooks": hooks}))
    machine.run("tune", "claude", "--set=keep-warm=1")
    task = Call("Agent", {"description": "Wait", "prompt": "Await the file."})
    parent, child = play([task, Say("Started."), Say("One.")]), play([Shell("true"), Say("Ran.")])

    def respond(request):
        return (parent if "Hello." in request.text else child)(request)

    model = ExpiringModel(Clock(machine), respond, pad=50_000)
    with model, Claude(machine, model) as claude:
        claude.ask("Hello.")
        claude.wait_for("Started.")
        wait_until(lambda: len(model.turns) == 3)
        time.sleep(1)
        claude.pause(9.5 * MINUTE, patience=60)
        assert (len(model.turns), len(model.pings)) == (3, 2)
        machine.write(machine.project / "go", "")
        claude.wait_for("One.")
        claude.wait_until_idle()
        claude.ask("/clear")
        wait_until(lambda: "One." not in claude.screen)
        claude.pause(5 * MINUTE, patience=2)

    kept = model.turns[0].usage.all_input
    assert [it.usage.cache_read >= kept for it in (*model.pings, model.turns[-1])] == [True] * 3


def test_a_headless_run_sends_no_ping_however_long_its_command_takes(machine):
    machine.run("tune", "claude", "--set=keep-warm")
    clock = Clock(machine)
    skip = Shell(f"echo $TOKENMAX_MOD; printf +272 >{clock.file}; env -u LD_PRELOAD sleep 2")

    with ExpiringModel(clock, [skip._replace(extra={"timeout": 600_000})], pad=50_000) as model:
        job = launch.Job("claude", "Hello.", machine.home, machine.project, env=clock.env)
        machine.add_real("claude")
        launch.run(host_of(machine), job, model_url=model.url)

    assert model.tool_results[0].startswith("loaded")
    assert not model.pings


def test_a_pruned_conversation_resumes_and_gets_its_output_back(machine):
    machine.run("tune", "claude", "--set=prune", "--scope=project")
    source = machine.write(machine.project / "long.txt", "a line of the file\n" * 2000)
    write = Call("Write", {"file_path": str(machine.project / "new.txt"), "content": "new\n" * 500})
    wait = Shell("seq 500; until [ -e go ]; do sleep 0.1; done")
    script = [
        [Say("Looking."), Call("Read", {"file_path": str(source)}), write],
        Shell("seq 2000; false"),
        wait,
        *(Shell(f"seq {300 + n}") for n in range(5)),
        Say("One."),
        Say("Two."),
    ]

    with ExpiringModel(Clock(machine), script, thinks=100) as model:
        with Claude(machine, model) as claude:
            claude.ask("Hello.")
            wait_until(lambda: len(model.turns) == 3)
            claude.ask("Typed meanwhile.")
            claude.wait_for("queued")
            machine.write(machine.project / "go", "")
            claude.wait_for("One.")
            claude.wait_until_idle()
            before = model.turns[-1]
            claude.type("Half a")
            claude.jump(6 * MINUTE)
            claude.wait_for("Compacted")
            claude.ask(" prompt.", "Two.")
        after = model.turns[-1]
        assert len(model.turns) == len(script)

        source.unlink()
        saved = [Path(it) for it in re.findall(r"To get it back, Read (.+)\]", after.request.text)]
        model.script = play([[Call("Read", {"file_path": str(it)}) for it in saved], Say("Three.")])
        with Claude(machine, model, "--continue") as claude:
            claude.ask("Again.", "Three.")

    assert before.usage.all_input - after.usage.all_input > 10_000
    assert blocks(before, "thinking")
    assert not blocks(after, "thinking")
    for words in ("Hello.", "Looking.", "Typed meanwhile.", "One.", "Half a prompt."):
        assert words in after.request.text
    old, new = (dict(it.request.tool_results) for it in (before, after))
    assert list(new) == [it["id"] for it in blocks(after, "tool_use")] == list(old)
    assert list(new.values())[-6:] == list(old.values())[-6:]

    assert model.turns[-2].usage.cache_read >= after.usage.all_input
    assert [it.stat().st_mode & 0o077 for it in saved] == [0, 0, 0]
    written, failed, read = sorted(model.tool_results[-3:], key=len)
    assert (written.count("new"), read) == (500, max(old.values(), key=len))
    assert "\t2000" in failed


def test_doctor_tells_whether_the_mod_loads(machine):
    machine.add_real("claude")
    machine.run("tune", "claude", "--set=keep-warm", "--scope=project")

    def live(**options):
        return machine.json("doctor", "claude", "--live", **options)["agents"]["claude"]["live"]

    assert live()["levers"]["keep-warm"]["status"] == "pending"
    trusted = {str(machine.project): {"hasTrustDialogAccepted": True}}
    machine.write(".claude.json", json.dumps({"projects": trusted}))
    assert live()["levers"]["keep-warm"]["status"] == "obeyed"

    (machine.project / ".claude/skills/tokenmax/hooks/hooks.json").unlink()
    assert "did not load the mod of keep-warm" in live(code=1)["reason"]
