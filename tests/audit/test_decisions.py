"""What only the user can decide is named, priced and given a step, and `tune` never does it."""

import json
import shutil
import time

import pytest
from support.agents import git_init, run_agent
from support.conversations import Move, attachment, record
from support.levers import CLAUDE, CODEX, settings
from support.transcripts import DAY

WORK = [Move(thinking=100, output=200)] * 20
OLD, NEW = "claude-opus-4-6", "claude-opus-5-6"


def converse(machine, agent="claude", *, days_ago=3, model=NEW, **fields):
    start = time.time() - days_ago * DAY
    return record(
        machine.home, agent, WORK, start=start, model=model, cwd=str(machine.project), **fields
    )


def found(machine, kind, agent="claude"):
    decisions = machine.json("audit", agent)["agents"][agent]["decisions"]
    return {each["name"]: each for each in decisions if each["kind"] == kind}


def bill(machine):
    return machine.json("audit", "claude")["total"]["cost_usd"]


@pytest.mark.parametrize(("model", "recount"), [(OLD, 4 / 3), ("claude-opus-4-8", 1)])
def test_a_superseded_model_is_priced_as_the_same_tokens_on_its_successor(machine, model, recount):
    transcript = converse(machine)
    on_new = bill(machine)
    assert found(machine, "model") == {}
    transcript.unlink()
    shutil.rmtree(machine.home / ".tokenmax", ignore_errors=True)  # with the counters it kept
    converse(machine, model=model)

    decision = found(machine, "model")[model]

    assert decision["instead"] == NEW and NEW in decision["step"]
    assert decision["saving_usd"] == pytest.approx(decision["cost_usd"] - on_new)
    assert decision["low_usd"] == pytest.approx(decision["cost_usd"] - on_new * recount)


def test_a_model_that_was_left_is_named_only_while_a_setting_pins_it(machine):
    converse(machine, model=OLD, days_ago=5)
    converse(machine, days_ago=2)
    assert found(machine, "model") == {}

    machine.write(CLAUDE, json.dumps({"model": OLD}))

    assert found(machine, "model")[OLD]["step"] == f'Set model to "{NEW}" in ~/{CLAUDE}.'
    machine.run("tune")
    assert settings(machine, CLAUDE)["model"] == OLD


def test_a_model_is_no_longer_named_once_its_successor_is_chosen(machine):
    converse(machine, "codex", model="gpt-5.5")
    (step,) = (each["step"] for each in found(machine, "model", "codex").values())

    machine.write(CODEX, step.partition("put ")[2].partition(" first")[0])

    assert found(machine, "model", "codex") == {}


@pytest.mark.parametrize(("level", "is_named"), [("xhigh", True), ("medium", False), ("?", False)])
def test_an_effort_above_the_models_default(machine, level, is_named):
    transcript = converse(machine)
    lines = [json.loads(line) | {"effort": level} for line in transcript.read_text().splitlines()]
    transcript.write_text("".join(f"{json.dumps(line)}\n" for line in lines))

    decisions = found(machine, "effort")

    assert list(decisions) == [level] * is_named
    for decision in decisions.values():
        assert decision["high_usd"] == pytest.approx(20 * 100 * 20 / 1e6)
        assert "/effort medium" in decision["step"]


def test_codexs_effort_comes_from_its_settings_where_the_rollout_has_none(machine):
    converse(machine, "codex", model="gpt-6.2-sol")
    machine.write(CODEX, 'model_reasoning_effort = "high"\n')

    step = found(machine, "effort", "codex")["high"]["step"]

    assert step == f'Set model_reasoning_effort to "low" in ~/{CODEX}.'


@pytest.mark.parametrize(
    ("agent", "model", "name"),
    [
        ("claude", NEW, "CLAUDE.md"),
        ("codex", "gpt-6.2-sol", "AGENTS.md"),
        ("gemini", "gemini-3.1-pro-preview", "GEMINI.md"),
    ],
)
def test_each_large_instruction_file_is_named_until_it_is_cut(machine, agent, model, name):
    converse(machine, agent, model=model)
    own = machine.write(f".{agent}/{name}", "x" * 15_000)
    shared = machine.write(machine.project / name, "x" * 30_000)

    decisions = found(machine, "instructions", agent)

    assert list(decisions) == [str(shared), str(own)]
    costs = [each["cost_usd"] for each in decisions.values()]
    assert costs[0] == pytest.approx(2 * costs[1])
    assert sum(costs) < machine.json("audit")["agents"][agent]["by_cause"]["prefix"]
    shared.write_text("Use tabs.\n")
    assert list(found(machine, "instructions", agent)) == [str(own)]


def offering(*servers):
    tools = [f"mcp__{server}__tool{number}" for server in servers for number in range(200)]
    skills = "".join(f"- {name}: {'x' * 3000}\n" for name in ("idle:a", "busy:a", "busy:b"))
    return [
        attachment("deferred_tools_delta", addedNames=tools),
        attachment("skill_listing", content=skills),
    ]


def test_servers_and_plugins_are_named_while_they_are_offered_and_never_used(machine):
    calls = [Move(tool="mcp__used__tool1"), Move(tool="Skill", arguments={"skill": "busy:a"})]
    record(machine.home, "claude", calls, model=NEW, start=time.time() - 200 * DAY)
    converse(machine, opening=offering("used", "my_db", "plugin_idle_db"))
    machine.write(".claude.json", json.dumps({"mcpServers": {"my.db": {}}}))

    servers, plugins = found(machine, "mcp_server"), found(machine, "plugin")

    assert (list(servers), list(plugins)) == (["my_db"], ["idle"])
    assert '{"serverName": "my.db"}' in servers["my_db"]["step"]
    assert plugins["idle"]["step"] == "Run `claude plugin disable idle`."
    converse(machine, days_ago=1)
    assert found(machine, "mcp_server") == found(machine, "plugin") == {}


def test_the_largest_are_on_the_first_screen_and_all_in_the_details_and_the_page(machine):
    hook = attachment("hook_success", hookEvent="SessionStart", content="x" * 2000)
    converse(machine, model=OLD, opening=[hook, *offering("<b>")])
    page = machine.home / "audit.html"

    screen = machine.run("audit", "--html", page).stdout
    details = " ".join(machine.run("audit", "--details").stdout.split())

    assert f"{NEW} in place of {OLD}" in screen and f"/model {NEW}" in screen
    assert len(screen.splitlines()) <= 25  # with the page's name
    for text in (f"/model {NEW}", "SessionStart hook", "claude plugin disable idle"):
        assert text in details and text in page.read_text()
    assert "mcp__<b>" in details and "<b>" not in page.read_text().partition("Only you")[2]


def test_the_page_folds_a_long_tail_of_small_ones(machine):
    converse(machine, model=OLD, opening=offering(*"abcdef"))
    for number in range(60):
        converse(machine, model=OLD, days_ago=6 + number / 10)
    page = machine.home / "audit.html"

    machine.run("audit", "--html", page)

    shown, folded = page.read_text().partition("Only you")[2].split("<details>")
    assert f"/model {NEW}" in shown
    assert "unused MCP server" in folded.partition("</details>")[0]


@pytest.mark.real
def test_hook_output_is_what_the_real_claude_code_sends(machine):
    git_init(machine)
    machine.remove_program("claude")
    hook = [{"hooks": [{"type": "command", "command": "printf %09000d 0"}]}]
    machine.write(CLAUDE, json.dumps({"hooks": {"SessionStart": hook, "Stop": hook}}))

    model, _ = run_agent(machine, "claude", model=NEW)

    assert model.requests[-1].text.count("0" * 9000) == 1
    (decision,) = found(machine, "hook_output").values()
    assert f"hooks.SessionStart in ~/{CLAUDE}" in decision["step"]
