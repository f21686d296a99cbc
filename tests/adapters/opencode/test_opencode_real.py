"""Both real releases against the scripted model. Each start is slow, so a test shows much."""

import json
import re
import subprocess

import pytest
from support.agents import OPENCODES, git_init, host_of, run_agent
from support.homes import drift
from support.model import Fail, play

from tokenmax.adapters.opencode.catalogue import built_in
from tokenmax.adapters.opencode.headless import QUIET
from tokenmax.headless.script import Call, Say, Shell, Usage
from tokenmax.recipes.settings import settings_of

ROOT, PROJECT = ".config/opencode", ("--scope", "project")
GUIDANCE = "Keep tool output small"
OWN = """{
  "$schema": "https://opencode.ai/config.json", // mine
  "model": "anthropic/claude-sonnet-5-5",
  "instructions": ["~/style.md",],
}
"""
pytestmark = pytest.mark.real
both = pytest.mark.parametrize("program", OPENCODES)


def first_request(machine, program, **options):
    model, outcome = run_agent(machine, program, **options)
    assert outcome.error == ""
    return model.requests[0]


def users_files(machine):
    """Less what the agent keeps for itself."""
    its_own = re.compile(r"/\.(local|cache|npm|git)\b|/\.gitignore|/\.opencode$")
    return {name: it for name, it in machine.snapshot().items() if not its_own.search(name)}


@both
def test_the_guidance_is_sent_once_with_the_users_own_and_then_leaves(machine, program):
    machine.add_real(program)
    machine.write(f"{ROOT}/opencode.jsonc", OWN)
    machine.write("style.md", "My style.\n")
    machine.write(".claude/CLAUDE.md", "My habits.\n")
    before = users_files(machine)
    machine.run("install", "all")

    sent = first_request(machine, program).text

    assert (sent.count(GUIDANCE), sent.count("My style.")) == (1, 1)
    assert sent.count("My habits.") == (program == "opencode-1")
    assert drift(machine) == {}
    machine.run("uninstall", "claude")
    # Only release 1 can run a command without a terminal.
    command = ["--command=tokenmax"] * (program == "opencode-1")
    request = first_request(machine, program, args=command)
    assert json.dumps(request.body["system"]).count(GUIDANCE) == 1
    assert not command or "if none is given.\n\nHello." in request.text
    machine.run("uninstall", "all")
    assert users_files(machine) == before


@both
def test_so_it_is_in_a_project_with_and_without_codex(machine, program):
    machine.add_real(program)
    machine.write(".codex/config.toml", "")
    machine.write(f"{ROOT}/opencode.json", OWN)
    machine.write(machine.project / "CLAUDE.md", "Our rules.\n")
    git_init(machine)
    before = users_files(machine)
    machine.run("install", "all", *PROJECT)

    sent = first_request(machine, program).text

    assert (sent.count(GUIDANCE), sent.count("Our rules.")) == (1, 1)
    machine.run("status", "--check", *PROJECT)
    machine.run("uninstall", "codex", *PROJECT)
    sent = first_request(machine, program).text
    assert (sent.count(GUIDANCE), sent.count("Our rules.")) == (1, program == "opencode-1")
    machine.run("uninstall", "all", *PROJECT)
    assert users_files(machine) == before


@pytest.mark.parametrize(
    ("program", "own"),
    [
        ("opencode-1", '"compaction": {"reserved": 50000},'),
        ("opencode-2", ""),
        ("opencode-2", '"providers": {"anthropic": {}}, "compaction": {"buffer": "30%"},'),
    ],
)
def test_each_lever_changes_the_requests_as_it_says(machine, program, own):
    machine.opencode_knows_all_models = True
    machine.add_real(program)
    machine.write(f"{ROOT}/opencode.json", OWN.replace("// mine", own))
    before = users_files(machine)
    levers = ["compact-at=150k", "lean", "cache-ttl=1h", "effort=medium", "side-model=haiku"]
    machine.run("tune", "opencode", *(f"--set={it}" for it in levers))
    assert settings_of("opencode", host_of(machine)).compaction().tokens == 150_000
    task = {"description": "Look", "prompt": "Look around."}
    delegate = Call("subagent", task | {"agent": "explore"})
    if program == "opencode-1":
        delegate = Call("task", task | {"subagent_type": "explore"})
    sizes = iter([100, 100, 149_500, 150_500])
    script = [delegate, Say("Looked."), Shell("true"), Shell("true"), Say("## Objective\n- Look.")]

    model, outcome = run_agent(
        machine, program, script, usage=lambda *_: Usage(input=next(sizes, 100), output=10)
    )

    first, side, *later = model.requests
    assert (outcome.error, side.model) == ("", "claude-haiku-5-5")
    assert first.body["output_config"] == {"effort": "medium"}
    markers = re.findall(r'"cache_control": (\{.*?\})', json.dumps(first.body))
    assert set(markers) == {'{"type": "ephemeral", "ttl": "1h"}'} and len(markers) <= 4
    is_summary = ["## Objective" in json.dumps(it.body["messages"][-1]) for it in later[:3]]
    assert is_summary == [False, False, True]
    machine.run("uninstall", "opencode")
    assert users_files(machine) == before
    if "providers" not in own:
        plain = first_request(machine, program)
        assert plain.size - first.size > {"opencode-1": 450, "opencode-2": 4000}[program]
        assert "output_config" not in plain.body and '"1h"' not in json.dumps(plain.body)


@both
def test_both_scopes_send_one_copy_and_lean_keeps_a_later_projects_rules(machine, program):
    machine.add_real(program)
    machine.run("install", "opencode")
    machine.run("tune", "opencode", "--set=lean")
    git_init(machine)
    machine.run("install", "opencode", *PROJECT)
    rules = {"permission": {"*": "allow", "skill": {"private": "deny"}}}
    machine.write(machine.project / "opencode.json", json.dumps(rules))
    for name in ("private", "public"):
        skill = f"---\nname: {name}\ndescription: A {name} skill.\n---\nDo it.\n"
        machine.write(machine.project / f".opencode/skills/{name}/SKILL.md", skill)

    sent = first_request(machine, program).text

    assert sent.count(GUIDANCE) == 1
    assert "A public skill." in sent and "A private skill." not in sent


@both
def test_effort_reaches_a_gpt_model(machine, program):
    machine.opencode_knows_all_models = True
    machine.add_real(program)
    machine.write(f"{ROOT}/opencode.json", '{"model": "openai/gpt-5.5"}')
    machine.run("tune", "opencode", "--set=effort=low", "--set=compact-at")

    script = [Shell("echo $((6*7))"), Say("Done.")]
    model, outcome = run_agent(machine, program, script, model="openai/gpt-5.5")

    assert model.requests[0].body["reasoning"]["effort"] == "low"
    assert (model.tool_results[0].split()[0], outcome.answer) == ("42", "Done.")


def test_release_2_keeps_the_cache_warm_that_many_times(machine):
    machine.add_real("opencode-2")
    machine.run("tune", "opencode", "--set=keep-warm=2")
    path = machine.home / ROOT / "opencode.json"
    # The same proportions, 240 times as fast.
    path.write_text(
        re.sub(r"(\d+) minutes", lambda it: f"{int(it[1]) * 250} millis", path.read_text())
    )
    work = play([Shell("sleep 5")])

    def respond(request):
        return Say("OK") if "keep-alive" in request.text else work(request)

    model, _ = run_agent(machine, "opencode-2", respond)

    first, *pings, _ = (it.body for it in model.requests)
    assert 1 <= len(pings) <= 2  # a slow machine may miss the second
    for ping in pings:
        assert all(ping[key] == first[key] for key in ("model", "system", "tools", "thinking"))
        assert ping["messages"][0]["content"][0]["text"] == "Hello."


@both
def test_a_plain_question_has_no_tools_and_a_refusal_is_its_error(machine, program):
    model, outcome = run_agent(machine, program, [Fail(400, "No credit.")], tools="none")

    assert set(model.requests[0].tools) <= {"skill"}  # release 2 always offers that
    assert "No credit." in outcome.error


@both
def test_the_live_check(machine, program):
    machine.add_real(program)
    machine.write(f"{ROOT}/opencode.json", OWN)
    style = machine.write("style.md", "My style.\n")
    machine.run("install", "opencode")
    machine.run("tune", "opencode", "--set=lean", "--set=effort", "--set=cache-ttl")
    before = machine.snapshot()

    live = machine.json("doctor", "opencode", "--live")["agents"]["opencode"]["live"]

    assert (live["status"], live["guidance_loaded"], live["shell_works"]) == ("ok", True, True)
    assert live["instruction_files"] == [{"path": str(style), "bytes": 10}]
    assert [it["status"] for it in live["levers"].values()] == ["obeyed"] * 3
    assert live["added_bytes"] < live["request"]["instruction_files"] < live["added_bytes"] + 300
    assert min(live["request"].values()) >= 0
    assert machine.snapshot() == before


def test_our_catalogue_is_the_programs(machine):
    machine.opencode_knows_all_models = True
    machine.add_real("opencode-1")
    keys = ("ANTHROPIC", "OPENAI", "GOOGLE_GENERATIVE_AI", "OPENCODE", "OPENROUTER")
    env = machine.env | QUIET | {f"{name}_API_KEY": "dummy" for name in keys}
    with (machine.tmp / "models").open("w+") as file:  # it cuts a pipe short
        argv = [machine.bin / "opencode", "models", "--verbose"]
        subprocess.run(argv, cwd=machine.project, env=env, stdout=file, check=True)
        file.seek(0)
        models = map(json.loads, re.findall(r"(?ms)^\{.*?^\}", file.read()))

    theirs = {(it["providerID"], it["id"]): it["limit"] for it in models}

    assert {name: it.limit for name, it in built_in().items()}.items() <= theirs.items()
