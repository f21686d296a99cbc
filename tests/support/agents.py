"""Runs a real agent on a test machine, against the scripted model."""

import json
import subprocess
import sys

from support.model import ScriptedModel, play
from tokenmax.headless import launch
from tokenmax.headless.job import layered
from tokenmax.headless.script import Say, usage_by_size
from tokenmax.system.host import Host

AGENTS = ("claude", "codex", "gemini")
OPENCODES = ("opencode-1", "opencode-2")  # for `run_agent` and `add_real`
# The newer models, the default among them, reach the shell through JavaScript.
CODEX_WITH_SHELL_TOOL = "gpt-5.5"


def host_of(machine):
    return Host(machine.home, machine.project, machine.env, sys.platform)


def run_agent(machine, agent, script=(), *, prompt="Hello.", usage=usage_by_size, **options):
    """Returns (model, outcome). `options` are fields of launch.Job."""
    machine.add_real(agent)
    agent = agent.partition("-")[0]
    if agent == "codex" and not options.get("model"):
        options["model"] = CODEX_WITH_SHELL_TOOL
    job = launch.Job(agent, prompt, machine.home, **{"cwd": machine.project, **options})
    with ScriptedModel(script, usage=usage) as model:
        outcome = launch.run(host_of(machine), job, model_url=model.url)
    return model, outcome


def for_the_parent(steps):
    """Codex's subagent runs beside its parent, and would race it for the next step."""
    parent = play(steps)

    def respond(request):
        recipients = [item.get("recipient", "") for item in request.body.get("input", ())]
        is_subagent = any(name.count("/") > 1 for name in recipients)
        return Say("Reviewed.") if is_subagent else parent(request)

    return respond


def git_init(machine):
    subprocess.run(["git", "init", "-q"], cwd=machine.project, env=machine.env, check=True)


RTK_RULES = {
    "claude": ("settings.json", {"permissions": {"allow": ["Bash(rtk git status)"]}}),
    "codex": (
        "rules/default.rules",
        'prefix_rule(pattern=["rtk", "git", "status"], decision="allow")',
    ),
    "gemini": (
        "policies/rtk.toml",
        'rule = [{ toolName = "run_shell_command", commandPrefix = "rtk git status", '
        'decision = "allow", priority = 100 }]',
    ),
}


def allow_rtk(machine, agent, below=None):
    """Takes the step that the pending rtk hook names, in the home or in another folder."""
    name, rule = RTK_RULES[agent]
    path = (below or machine.home) / f".{agent}" / name
    if isinstance(rule, dict):
        rule = json.dumps(layered(json.loads(path.read_text()) if path.exists() else {}, rule))
    machine.write(path, rule)


def trust_codex_hooks(machine):
    """Records what /hooks records, with the key and the hash that Codex itself reports."""
    calls = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(machine.project)]}},
    ]
    argv = [machine.bin / "codex", "-c", "features.plugins=false", "app-server"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, cwd=machine.project, env=machine.env, **pipes) as server:
        print(*map(json.dumps, calls), sep="\n", file=server.stdin, flush=True)
        reply = next(line for line in map(json.loads, server.stdout) if line.get("id") == 2)
    with (machine.home / ".codex/config.toml").open("a") as config:
        for hook in reply["result"]["data"][0]["hooks"]:
            config.write(f'\n[hooks.state."{hook["key"]}"]\n')
            config.write(f'trusted_hash = "{hook["currentHash"]}"\n')
