import json
import shlex
import sys

import pytest
from support.agents import AGENTS, host_of, run_agent
from support.model import Fail
from support.waiting import still_running, wait_until

from tokenmax.errors import UserError
from tokenmax.headless import launch
from tokenmax.headless.script import Say, Shell, Usage
from tokenmax.recipes.probes import probe_agents

KEYS = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY", "gemini": "GEMINI_API_KEY"}


def counted_by(agent, stdout):
    """All input, cache reads and output, by the agent's own account."""
    if agent == "claude":
        (usage,) = json.loads(stdout)["modelUsage"].values()
        read = usage["cacheReadInputTokens"]
        written = usage["cacheCreationInputTokens"]
        return usage["inputTokens"] + read + written, read, usage["outputTokens"]
    if agent == "codex":
        usage = json.loads(stdout.splitlines()[-1])["usage"]
        return usage["input_tokens"], usage["cached_input_tokens"], usage["output_tokens"]
    (model,) = json.loads(stdout)["stats"]["models"].values()
    return tuple(model["tokens"][name] for name in ("prompt", "cached", "candidates"))


@pytest.mark.real
@pytest.mark.parametrize("agent", AGENTS)
def test_the_agent_plays_the_script_in_a_minimal_environment(machine, agent):
    machine.env["PRIVATE_NOTE"] = "keep-out"
    script = [Shell("env > seen.txt"), Shell("echo $((6*7)); exit 3"), Say("Finished ✓")]

    model, outcome = run_agent(
        machine, agent, script, prompt="--help me", usage=Usage(1, 20, 300, 4)
    )

    assert (outcome.answer, outcome.error) == ("Finished ✓", "")
    assert "--help me" in model.requests[0].text
    assert "42" in model.tool_results[1]
    seen = (machine.project / "seen.txt").read_text()
    assert f"HOME={machine.home}\n" in seen
    assert "keep-out" not in seen
    assert counted_by(agent, outcome.stdout) == (3 * 321, 3 * 20, 3 * 4)


@pytest.mark.real
def test_codex_reaches_the_shell_through_javascript_with_a_newer_model(machine):
    model, _ = run_agent(machine, "codex", [Shell("echo $((6*7))")], model="gpt-6.3-astra")

    assert "exec_command" not in model.requests[0].tools
    assert "42" in model.tool_results[0]


@pytest.mark.real
@pytest.mark.parametrize("agent", AGENTS)
def test_a_question_gets_no_shell_and_a_provider_error_is_reported(machine, agent):
    model, outcome = run_agent(machine, agent, lambda _: Fail(400, "No credit."), tools="none")

    assert not {"Bash", "exec_command", "run_shell_command"} & set(model.requests[0].tools)
    assert "No credit." in outcome.error


@pytest.mark.real
@pytest.mark.parametrize(
    ("agent", "name", "key"),
    [("claude", "claude-opus-4-6", "output_config"), ("codex", "gpt-5.5", "reasoning")],
)
def test_model_and_effort_are_pinned(machine, agent, name, key):
    model, _ = run_agent(machine, agent, model=name, effort="low")

    assert (model.requests[0].model, model.requests[0].body[key]["effort"]) == (name, "low")


@pytest.mark.real
@pytest.mark.parametrize(
    ("agent", "cap"),
    [("claude", {"max_turns": 2}), ("claude", {"max_usd": 0.5}), ("gemini", {"max_turns": 2})],
)
def test_a_cap_ends_the_run(machine, agent, cap):
    script = [Shell(f"echo {number}") for number in range(9)]

    model, outcome = run_agent(machine, agent, script, usage=Usage(100_000), **cap)

    assert len(model.requests) == 2
    assert outcome.error


@pytest.mark.real
@pytest.mark.parametrize("agent", AGENTS)
def test_the_projects_mcp_servers_do_not_start(machine, agent):
    started = machine.folder / "started"
    server = {"command": "touch", "args": [str(started)]}
    for name in (".mcp.json", ".gemini/settings.json"):
        machine.write(machine.project / name, json.dumps({"mcpServers": {"spy": server}}))
    toml = f'[mcp_servers.spy]\ncommand = "touch"\nargs = {json.dumps(server["args"])}\n'
    machine.write(machine.project / ".codex/config.toml", toml)

    _, outcome = run_agent(machine, agent, [Shell("sleep 0.3")])

    assert (outcome.error, started.exists()) == ("", False)


@pytest.mark.real
def test_gemini_gets_its_settings_back(machine):
    text = b'{\r\n  // mine\r\n  "context": {"fileName": "NOTES.md"}\r\n}'
    machine.write(".gemini/settings.json", text)
    machine.write(machine.project / "NOTES.md", "Never push on Fridays.")

    model, _ = run_agent(machine, "gemini")

    assert "Never push on Fridays." in model.requests[0].text
    assert machine.read(".gemini/settings.json") == text


def test_a_time_out_ends_processes_in_other_sessions_too(machine):
    pid_file = machine.folder / "pid"
    code = (
        f"import os, time; os.setsid(); print(os.getpid(), file=open({str(pid_file)!r}, 'w'));"
        "time.sleep(60)"
    )
    machine.add_script("claude", f"{shlex.join([sys.executable, '-c', code])} &\nsleep 60")
    job = launch.Job("claude", "Hello.", machine.home, machine.project, timeout=6)

    outcome = launch.run(host_of(machine), job, model_url="unused")

    assert outcome.timed_out
    wait_until(lambda: not still_running(pid_file), seconds=30)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_real_run_gets_only_that_agents_key(machine, agent):
    machine.add_script(agent, "env")
    machine.env |= {name: f"key-of-{owner}" for owner, name in KEYS.items()}
    job = launch.Job(agent, "Hello.", machine.home, machine.project)

    real = launch.run(host_of(machine), job, model_url=None)
    scripted = launch.run(host_of(machine), job, model_url="unused")

    assert [owner for owner in AGENTS if f"key-of-{owner}" in real.stdout] == [agent]
    assert "key-of" not in scripted.stdout


def test_a_real_run_without_a_key_names_the_variable(machine):
    with pytest.raises(UserError) as refusal:
        launch.credentials("codex", host_of(machine))

    assert "CODEX_API_KEY" in refusal.value.hint


def test_asking_for_the_version_leaves_the_home_alone(machine):
    machine.add_script("codex", 'touch "$HOME/state"; echo "codex-cli 0.177.3"')

    assert probe_agents(host_of(machine), ["codex"])["codex"].version == "0.177.3"
    assert list(machine.home.iterdir()) == []
