"""The state folder as 0.3.0 stores it. Like its neighbour, the fixture is never regenerated."""

import json
from pathlib import Path

import pytest
from support.homes import add_agents, add_tools

# After `install all`, the same in ~/shop and ~/blog, `install all --mode aggressive`, and `tune`.
HOME = json.loads((Path(__file__).parents[2] / "fixtures/released/home-2.json").read_bytes())
BEFORE = {
    "home/.claude/CLAUDE.md": b"# My rules\r\n\r\nUse tabs.\r\n",
    "home/.claude/settings.json": b'{\n    "model": "opus"\n}\n',
    "home/.codex/config.toml": b'# mine\n[tui]\ntheme = "dark"\n',
    "home/shop/AGENTS.md": b"Run make test.",
}


@pytest.mark.parametrize("way", ["uninstall", "rollback"])
def test_it_leads_back_to_the_users_bytes(machine, way):
    add_agents(machine)
    add_tools(machine, "rtk", "rg", "ast-grep")
    for name, text in HOME.items():
        machine.write(name, text)
    assert machine.json("status")["agents"]["codex"]["levers"]["compact-at"]["value"] == 200_000

    if way == "rollback":
        for run in machine.json("history")["runs"]:
            machine.run("rollback", run["runId"])
    else:
        machine.run("uninstall", "all")
        for name in ("shop", "blog"):
            machine.run("uninstall", "all", "--scope", "project", cwd=machine.home / name)

    assert {
        name: data for name, (_, data) in machine.snapshot().items() if data is not None
    } == BEFORE
