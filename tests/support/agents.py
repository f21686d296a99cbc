"""Runs a real agent on a test machine, against the scripted model."""

import sys

from tokenmax.host import Host
from tokenmax.live import headless
from tokenmax.live.model import ScriptedModel
from tokenmax.live.script import usage_by_size

AGENTS = ("claude", "codex", "gemini")


def host_of(machine):
    return Host(machine.home, machine.project, machine.env, sys.platform)


def run_agent(machine, agent, script=(), *, prompt="Hello.", usage=usage_by_size, **options):
    """Returns (model, outcome). `options` are fields of headless.Job."""
    machine.add_real(agent)
    job = headless.Job(agent, prompt, machine.home, **{"cwd": machine.project, **options})
    with ScriptedModel(script, usage=usage) as model:
        outcome = headless.run(host_of(machine), job, model_url=model.url)
    return model, outcome
