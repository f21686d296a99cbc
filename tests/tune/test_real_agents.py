"""The real agents obey the levers. The model is scripted, so these are rehearsals."""

import json

import pytest
from support.agents import AGENTS, git_init, run_agent
from support.levers import CLAUDE, CODEX
from support.long_conversation import CachingMeter, Reader
from support.machine import Machine
from support.tuned import USUAL_MODELS, add_source_files, first_request, use_changed_recipe

from tokenmax.headless.script import Call, Say, Shell, Usage

pytestmark = pytest.mark.real

LEAN_CUTS = {"claude": 0.40, "codex": 0.15, "gemini": 0.20}
PATCH = "*** Begin Patch\n*** Update File: notes.txt\n@@\n-old words\n+new words\n*** End Patch"


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    git_init(machine)
    return machine


def read_and_edit(agent, path):
    change = {"file_path": str(path), "old_string": "old", "new_string": "new"}
    return {
        "claude": [Call("Read", {"file_path": str(path)}), Call("Edit", change)],
        "codex": [
            Shell("cat notes.txt"),
            Call("exec", f"await tools.apply_patch({json.dumps(PATCH)})"),
        ],
        "gemini": [
            Call("read_file", {"file_path": str(path)}),
            Call("replace", change | {"instruction": "Renew."}),
        ],
    }[agent]


@pytest.mark.parametrize("agent", AGENTS)
def test_lean_shrinks_the_first_request_and_shell_read_and_edit_work(machine, agent):
    add_source_files(machine)
    notes = machine.write(machine.project / "notes.txt", "old words\n")
    before = first_request(machine, agent).size
    machine.run("tune", agent, "--set", "lean")

    script = [Shell("echo $((6*7))"), *read_and_edit(agent, notes)]
    model, outcome = run_agent(machine, agent, script, model=USUAL_MODELS[agent])

    assert outcome.error == ""
    assert model.requests[0].size <= before * (1 - LEAN_CUTS[agent])
    assert "42" in model.tool_results[0]
    assert "old words" in model.tool_results[1]
    assert notes.read_text() == "new words\n"


def test_compact_at_makes_150_reads_cheaper_by_claude_codes_own_count(machine):
    def conversation():
        reader = Reader("claude", machine.project, files=150, tokens_each=2000, summary_tokens=4000)
        model, outcome = run_agent(
            machine,
            "claude",
            reader,
            usage=CachingMeter(),
            model=USUAL_MODELS["claude"],
            timeout=600,
        )
        assert (outcome.error, reader.waiting) == ("", [])
        peak = max(exchange.usage.all_input for exchange in model.ledger)
        return json.loads(outcome.stdout)["total_cost_usd"], peak

    default_cost, default_peak = conversation()
    machine.run("tune", "--set", "compact-at=200000")
    cost, peak = conversation()

    assert default_peak > 300_000
    assert peak == pytest.approx(200_000, rel=0.05)
    assert cost <= default_cost * 0.85


def test_codex_compacts_at_its_limit(machine):
    machine.add_real("codex")
    machine.run("tune", "codex", "--set", "compact-at=60000")
    reader = Reader("codex", machine.project, files=12, tokens_each=6000, summary_tokens=500)

    model, outcome = run_agent(machine, "codex", reader, usage=CachingMeter())

    assert (outcome.error, reader.waiting, reader.summaries) == ("", [], 1)
    assert max(it.usage.all_input for it in model.ledger) == pytest.approx(60_000, rel=0.15)


def test_side_model_moves_a_subagent(machine):
    machine.add_real("claude")
    machine.run("tune", "--set", "side-model=haiku")
    task = {"description": "Look", "prompt": "Look.", "subagent_type": "Explore"}
    script = [Call("Agent", task | {"run_in_background": False}), Say("Seen.")]

    model, _ = run_agent(machine, "claude", script, usage=Usage(10, 0, 0, 1), model="opus")

    assert ["haiku" in request.model for request in model.requests[:3]] == [False, True, False]


def live(machine, agent, *levers, code=0):
    machine.add_real(agent)
    machine.run("tune", agent, *(f"--set={lever}" for lever in levers))
    found = machine.json("doctor", "--live", agent, code=code)["agents"][agent]["live"]
    return found, {name: lever["status"] for name, lever in found["levers"].items()}


def test_doctor_sees_what_claude_code_obeys_and_what_does_nothing(machine):
    machine.write(".claude/skills/deploy/SKILL.md", f"---\ndescription: {'Ship it. ' * 40}\n---\n")
    machine.write(".claude/CLAUDE.md", "Be brief.\n" * 100)
    levers = ("lean", "quiet-skills", "short-prompt", "cache-ttl=1h", "effort=low", "compact-at")

    found, statuses = live(machine, "claude", *levers)

    assert statuses == {
        **dict.fromkeys(("lean", "quiet-skills", "cache-ttl", "effort"), "obeyed"),
        "short-prompt": "no_effect",
        "compact-at": "not_shown",
    }
    tuned, plain = found["request"], found["request_without_levers"]
    assert (found["status"], found["model"]) == ("ok", USUAL_MODELS["claude"])
    assert tuned["tools"] < plain["tools"] - 14_000
    assert tuned["skills"] < 500 < 6000 < plain["skills"]
    assert 1000 < tuned["instruction_files"] == plain["instruction_files"] < 1600
    assert 0 < tuned["other"] < 6000
    assert "--unset short-prompt" in found["notes"][-1]


def test_doctor_goes_by_the_users_model(machine):
    machine.write(CLAUDE, '{"model": "claude-sonnet-4-6"}')
    found, _ = live(machine, "claude", "short-prompt")
    assert found["levers"]["short-prompt"]["bytes"] < -30_000


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_doctor_sees_the_other_agents_obey(machine, agent):
    machine.write(CODEX, 'service_tier = "priority"\n')
    levers = ["lean", "effort=medium", "output-cap=4000", *["standard-tier"] * (agent == "codex")]

    found, statuses = live(machine, agent, *levers)

    assert list(statuses.values()) == ["obeyed"] * len(levers)
    assert min(found["request_without_levers"][part] for part in ("system", "tools", "skills")) > 0
    assert found["request"]["skills"] == 0


@pytest.mark.parametrize(
    ("agent", "model"), [("claude", "claude-sonnet-4-5"), ("gemini", {"name": "gemini-2.5-pro"})]
)
def test_doctor_says_that_effort_does_nothing_on_a_model_without_it(machine, agent, model):
    machine.write(f".{agent}/settings.json", json.dumps({"model": model}))
    assert live(machine, agent, "effort=low")[1] == {"effort": "no_effect"}


@pytest.mark.parametrize(
    ("overridden", "sent", "state"),
    [("gemini-3.8-flash", "MEDIUM", "overridden"), ("gemini-3.5-flash-lite", "LOW", "set")],
)
def test_geminis_override_for_the_model_in_use_outranks_effort(machine, overridden, sent, state):
    config = {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": "MEDIUM"}}}
    own = {"customOverrides": [{"match": {"model": overridden}, "modelConfig": config}]}
    settings = {"model": {"name": USUAL_MODELS["gemini"]}, "modelConfigs": own}
    machine.write(".gemini/settings.json", json.dumps(settings))

    report = machine.json("tune", "gemini", "--set", "effort=low")

    assert report["agents"]["gemini"]["levers"]["effort"]["state"] == state
    assert any(overridden in text for text in report["warnings"]) == (state == "overridden")
    thinking = first_request(machine, "gemini").body["generationConfig"]["thinkingConfig"]
    assert thinking["thinkingLevel"] == sent


def test_doctor_fails_a_lever_that_the_agent_ignores(machine):
    machine.write(CLAUDE, '{"cleanupPeriodDays": "30"}')  # one wrong type drops the whole file
    assert live(machine, "claude", "cache-ttl=1h", code=1)[1] == {"cache-ttl": "ignored"}


def test_doctor_fails_a_lever_that_makes_the_request_larger(machine):
    """As if a release had made a trap of one: the recipe is given a known trap."""
    use_changed_recipe(
        machine,
        "claude",
        '"env.CLAUDE_CODE_SIMPLE_SYSTEM_PROMPT", value = "1"',
        '"disableBundledSkills", value = true',
    )

    found, statuses = live(machine, "claude", "short-prompt", code=1)

    assert statuses == {"short-prompt": "larger"}
    assert "bytes larger" in found["reason"]
