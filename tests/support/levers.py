"""Reading what `tune` wrote."""

import json
import tomllib

CLAUDE, CODEX, GEMINI = ".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"
EVERY_LEVER = [
    f"--set={text}"
    for text in (
        *("lean", "compact-at=180k", "cache-ttl=1h", "quiet-skills=deploy,notes", "side-model"),
        *("idle-compact", "keep-warm=2", "prune", "patient-waits"),
        "status-line",
        *("effort=low", "standard-tier", "short-prompt", "output-cap=6000"),
    )
]


def settings(machine, name):
    text = machine.read(name).decode("utf-8-sig")
    return tomllib.loads(text) if str(name).endswith(".toml") else json.loads(text)


def levers(machine, agent, *flags):
    """(value, state) of each lever that `status` does not call unset."""
    found = machine.json("status", *flags)["agents"][agent]["levers"].items()
    return {name: (it["value"], it["state"]) for name, it in found if it["state"] != "unset"}


def add_skills(machine, *names):
    """By default those that EVERY_LEVER names."""
    for name in names or ("deploy", "notes"):
        machine.write(f".claude/skills/{name}/SKILL.md", "---\ndescription: x\n---\n")
