"""With the real agents and a scripted model: a short form of benchmarks/audit_rehearsal.py."""

import json
import shutil

import pytest
from support.agents import OPENCODES, run_agent
from support.long_conversation import MODELS, CachingMeter, Reader


@pytest.mark.real
@pytest.mark.parametrize(
    ("program", "files", "limit"),
    [("claude", 44, 100_000), ("codex", 24, 60_000), *((it, 36, 90_000) for it in OPENCODES)],
)
def test_the_saving_of_a_limit_lies_in_the_predicted_range(machine, program, files, limit):
    agent = program.partition("-")[0]

    def converse():
        script = Reader(agent, machine.project, files=files, tokens_each=4000, summary_tokens=2000)
        model, outcome = run_agent(
            machine, program, script, usage=CachingMeter(), model=MODELS[agent]
        )
        assert not outcome.error
        audited = machine.json("audit", agent, "--set", f"compact-at={limit}")["agents"][agent]
        assert audited["requests"] == len(model.ledger)
        assert audited["compactions"]["count"] == script.summaries
        assert audited["by_cause"]["unexplained"] < 0.02 * audited["cost_usd"]
        return audited

    before = converse()
    for folder in (".claude/projects", ".codex/sessions", ".local/share/opencode"):
        shutil.rmtree(machine.home / folder, ignore_errors=True)
    machine.write(".config/opencode/opencode.json", json.dumps({"model": MODELS["opencode"]}))
    machine.run("tune", agent, "--set", f"compact-at={limit}", "--yes")
    after = converse()

    saved, predicted = before["cost_usd"] - after["cost_usd"], before["levers"]["compact-at"]
    assert after["by_cause"]["compaction"] > 0
    assert predicted["low_usd"] <= saved <= predicted["high_usd"]
    looking_back = after["in_force"]["compact-at"]
    # This model reads nothing again, which is the high figure's own case: equal, but for rounding.
    assert looking_back["low_usd"] <= saved <= looking_back["high_usd"] + 0.005
