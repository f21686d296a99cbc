"""The real agents load what `tokenmax install` wrote."""

import re

import pytest
from support.agents import AGENTS, git_init, run_agent

from tokenmax.headless.script import Shell
from tokenmax.resources import resource

pytestmark = pytest.mark.real

GUIDANCE = resource("templates/guidance/block.md").read_text("utf-8").splitlines()[0]
GUIDE = resource("templates/guidance/guide.md").read_text("utf-8").splitlines()[0]
# How each agent would list a command or skill that the model may pick by itself.
LISTINGS = {
    "claude": r"^- tokenmax\b",
    "codex": r"tokenmax/SKILL\.md",
    "gemini": r"/tokenmax\b(?![-.])",
}
INVOCATIONS = {"claude": "/tokenmax", "codex": "$tokenmax", "gemini": "/tokenmax"}


@pytest.fixture(
    params=[(agent, scope) for agent in AGENTS for scope in ("user", "project")], ids="-".join
)
def agent(request, machine):
    """An agent that tokenmax has been installed for."""
    name, scope = request.param
    machine.add_real(name, "rtk", "rg")
    git_init(machine)
    machine.write(machine.project / "untracked.txt", "new\n")
    machine.run("install", name, "--scope", scope)
    return name


def test_the_guidance_is_sent_the_command_is_not_and_the_shell_works(machine, agent):
    model, outcome = run_agent(machine, agent, [Shell("echo $((6*7))"), Shell("git status")])

    assert outcome.error == ""
    text = model.requests[0].text
    assert text.count(GUIDANCE) == 1
    assert GUIDE not in text
    assert not re.search(LISTINGS[agent], text, re.MULTILINE)
    arithmetic, status = model.tool_results
    assert "42" in arithmetic
    assert "untracked.txt" in status
    assert "git add" in status  # git's own wording: the rtk hook waits for a rule


@pytest.mark.parametrize(
    ("name", "file", "switch"),
    [
        ("claude", ".claude/commands/tokenmax.md", b"disable-model-invocation: true"),
        ("codex", ".codex/skills/tokenmax/agents/openai.yaml", b"allow_implicit_invocation: false"),
    ],
)
def test_without_our_switch_the_command_would_be_in_every_request(machine, name, file, switch):
    machine.add_real(name)
    machine.run("install", name)
    machine.write(file, machine.read(file).replace(switch, b""))

    model, _ = run_agent(machine, name)

    assert re.search(LISTINGS[name], model.requests[0].text, re.MULTILINE)


def test_the_command_can_be_invoked_with_a_task(machine, agent):
    model, _ = run_agent(machine, agent, prompt=f"{INVOCATIONS[agent]} rename the parser")

    assert GUIDE in model.requests[0].text
    assert "rename the parser" in model.requests[0].text
