"""The real agents run against the scripted model, and bench has to match that model's ledger."""

import json
from collections import Counter
from itertools import count

import pytest
from support.agents import for_the_parent, run_agent
from support.model import Fail
from support.transcripts import counted, summed

from tokenmax.headless.apis import responses
from tokenmax.headless.script import Call, Say, Shell, Usage

pytestmark = pytest.mark.real


class Driver:
    """Runs one agent many times in one home. No two replies report the same usage."""

    def __init__(self, machine, agent):
        self.machine, self.agent, self.ledger, self.numbers = machine, agent, [], count(1)

    def run(self, script=(), *, cache_read=5000, fails=False, **options):
        def usage(request, step):
            n = next(self.numbers)
            return Usage(100 + n, cache_read + 13 * n, 300 + 7 * n, 20 + 3 * n)

        model, outcome = run_agent(self.machine, self.agent, script, usage=usage, **options)
        assert bool(outcome.error) == fails, outcome
        self.ledger += [line for line in model.ledger if not isinstance(line.step, Fail)]
        return model, outcome

    def check(self, *, sessions):
        found = self.machine.json("bench", "--by", "model")
        figures = found["agents"][self.agent]
        assert counted(figures) == summed([line.usage._asdict() for line in self.ledger])
        models = Counter(line.request.model for line in self.ledger)
        assert {row["model"]: row["turns"] for row in figures["breakdown"]} == models
        assert figures["shortfall_usd"] == 0
        assert (figures["sessions"], found["skipped"]) == (sessions, {"lines": 0, "files": 0})


def test_claude_through_resume_subagent_compaction_fork_and_failure(machine):
    claude = Driver(machine, "claude")
    task = {"description": "List", "prompt": "List.", "model": "haiku", "run_in_background": False}

    claude.run([Shell("seq 1 2000"), Say("Seen.")])
    claude.run([Call("Agent", task), Shell("ls"), Say("Nothing.")], args=["--continue"])
    claude.run([Say("<summary>So far.</summary>")], prompt="/compact", args=["--continue"])
    claude.run([Shell("ls")], cache_read=195_000, args=["--continue"])  # Compacts by itself.
    claude.run([Shell("ls")], args=["--continue", "--fork-session"])
    claude.run(lambda request: Fail(400, "No."), args=["--continue"], fails=True)

    assert list(machine.home.rglob("subagents/agent-*.jsonl"))
    assert list(machine.home.rglob("calls.jsonl.record"))
    claude.check(sessions=2)


@pytest.fixture
def agent_tools_in_their_namespace(monkeypatch):
    plain = responses._output_item

    def output_item(step):
        is_agent_tool = isinstance(step, Call) and step.name.endswith("_agent")
        return plain(step) | ({"namespace": "collaboration"} if is_agent_tool else {})

    monkeypatch.setattr(responses, "_output_item", output_item)


def test_codex_through_resume_fork_compaction_subagent_and_failure(
    machine, agent_tools_in_their_namespace
):
    codex = Driver(machine, "codex")
    spawn = Call("spawn_agent", {"task_name": "review", "message": "Review."})

    _, first = codex.run([Shell("seq 1 2000"), Say("Seen.")])
    thread = json.loads(first.stdout.splitlines()[0])["thread_id"]
    codex.run(args=["resume", thread], model="gpt-6.2-sol")
    codex.run([Shell("ls")], args=["fork", thread])
    codex.run(lambda request: Fail(400, "No."), args=["fork", thread], fails=True)
    codex.run([Shell("ls")], cache_read=60_000, settings={"model_auto_compact_token_limit": 50_000})
    wait = Call("wait_agent", {"timeout_ms": 60_000})
    codex.run(for_the_parent([spawn, wait]), model="gpt-6.3-astra")

    rollouts = b"".join(path.read_bytes() for path in machine.home.rglob("rollout-*.jsonl"))
    for sign in (b'"forked_from_id"', b'"type":"compacted"', b'"thread_source":"subagent"'):
        assert sign in rollouts
    codex.check(sessions=4)


def test_gemini_through_resume_and_subagent(machine):
    gemini = Driver(machine, "gemini")
    machine.write(
        ".gemini/agents/lister.md", "---\nname: lister\ndescription: Lists.\n---\nList.\n"
    )
    delegate = Call("invoke_agent", {"agent_name": "lister", "prompt": "List."})

    gemini.run([Shell("seq 1 2000"), Say("Seen.")])
    gemini.run([delegate, Call("complete_task", {"result": "None."})], args=["--resume=latest"])

    assert list(machine.home.glob(".gemini/tmp/*/chats/*/*.jsonl"))
    gemini.check(sessions=1)
