"""The guide and the README, followed line by line on a home with a history."""

import json
import re
import shlex
import time

import pytest
from support.conversations import Move, record
from support.manual import TOP

NOTES, SETTINGS = "Use tabs.\r\n", '{\n\t"theme": "dark"\n}\n'
LONG = [Move(tokens=4000)] * 110


@pytest.fixture
def machine(machine):
    machine.write(".claude/CLAUDE.md", NOTES)
    machine.write(".claude/settings.json", SETTINGS)
    record(machine.home, "claude", LONG)
    return machine


def follow(machine, text):
    """Run each call, in a code block or a table, and return what the last of each kind printed."""
    calls = re.findall(
        r"(?m)^(tokenmax [a-z][^#\n]*)", "".join(re.findall(r"(?s)```sh.*?```", text))
    )
    calls += re.findall(r"\| `(tokenmax [^`]*)`", text)
    assert calls
    return {call.strip(): machine.run(*shlex.split(call)[1:]).stdout for call in calls}


def own_files(machine):
    found = machine.snapshot()
    return {name: it for name, it in found.items() if re.match(r"home/\.claude/(?!projects)", name)}


@pytest.mark.real
def test_the_guide(machine):
    machine.add_real("claude")
    before = own_files(machine)
    _, first, later, back = re.split(r"(?m)^## ", (TOP / "docs/guide.md").read_text("utf-8"))

    printed = follow(machine, first)
    assert re.search(r"\$[\d.]+  compact-at=\d+ on Claude Code", printed["tokenmax install --tune"])
    assert "Only you can decide" in printed["tokenmax audit"]
    assert "<svg" in (machine.project / "audit.html").read_text("utf-8")
    assert "No drift" in printed["tokenmax status"]
    assert "lean: obeyed" in printed["tokenmax doctor --live"]
    assert "in the request" in printed["tokenmax doctor --live"]

    quick = Move(tokens=4000, pause=0.001)
    limit = machine.json("status")["agents"]["claude"]["levers"]["compact-at"]["value"]
    up_to_it = [quick] * ((limit - 20_000) // 4100 + 1)
    compacted = [*up_to_it, quick._replace(compacts_to=30_000), *[quick] * 25]
    record(machine.home, "claude", compacted, start=time.time())
    printed = follow(machine, later)
    assert re.search(r"Saved .* net: compact-at \$(?!0\.00)", printed["tokenmax audit"])
    settings = json.loads(machine.read(".claude/settings.json"))
    assert settings["autoCompactWindow"] == 333_000
    assert "disableWorkflows" not in settings
    assert "CLAUDE_CODE_SUBAGENT_MODEL" not in settings.get("env", {})
    assert "hooks" not in settings

    follow(machine, back)
    assert own_files(machine) == before


def test_the_readme(machine):
    machine.add_script("claude", "echo 2.1.358")
    before = own_files(machine)
    said = machine.run("install", "all", "--tune", "--yes").stdout  # As the install script does.

    printed = follow(machine, (TOP / "README.md").read_text("utf-8"))

    assert "compact-at" in said
    assert "nothing for `tokenmax tune` to change" in printed["tokenmax audit"]
    assert "compact-at" in printed["tokenmax rollback"]
    assert own_files(machine) == before
