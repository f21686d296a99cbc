"""A clone's files cost a hook of the user's little time and memory, whatever they hold."""

import json
import os
import sys

import pytest
from support.agents import AGENTS, allow_rtk

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and /proc")

CAPPED = ["/usr/bin/prlimit", "--as=600000000", "--cpu=3"]
FILES = [
    "tokenmax.toml",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".codex/rules/a.rules",
    ".gemini/settings.json",
    ".gemini/policies/a.toml",
]
TEXTS = {
    "deep": ("[" * 100_000, f"[{'a.' * 100_000}a]\n"),
    "wide": (f"[{'0,' * 120_000}0]", f"trim.never = {[f'a {n}' for n in range(20_000)]}"),
    "patterns": (
        json.dumps({"permissions": {"deny": [f"Bash({'[' * 990}z)"] * 200}}),
        f'[[rule]]\ncommandRegex = "(.*)*(.*)*z{"[" * 900}"\n' * 200,
    ),
    "blank": ("\n" * 200_000, " " * 200_000),
}


def make(path, kind):
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind in TEXTS:
        path.write_text(TEXTS[kind][path.suffix != ".json"])
    elif kind == "pipe":
        os.mkfifo(path)
    elif kind == "huge":
        with path.open("wb") as file:
            file.truncate(2**31)
    elif kind == "many":
        for number in range(1000):
            path.with_stem(str(number)).touch()
    else:
        path.symlink_to(kind)


@pytest.mark.parametrize(
    "kind", [*TEXTS, "pipe", "huge", "many", "/dev/zero", "/proc/self/pagemap"]
)
def test_every_hook_answers_quietly(machine, kind):
    # Like the real one, it reads the settings of the folder that it is started in.
    machine.add_script("rtk", "cat .claude/settings.local.json > /dev/null")
    for name in FILES:
        make(machine.project / name, kind)
    log = "".join(f"ok {n}\n" for n in range(8000))
    event = {
        "cwd": str(machine.project),
        "tool_input": {"command": "git status"},
        "tool_response": {"stdout": log, "llmContent": log},
    }
    for agent in AGENTS:
        allow_rtk(machine, agent)

    for words in ("trim", "rescue gemini", *(f"guard rtk hook {agent}" for agent in AGENTS)):
        done = machine.run("hook", *words.split(), stdin=json.dumps(event), prefix=CAPPED)
        assert done.stderr == "", words
