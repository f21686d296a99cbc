"""What a release stored must open in every later one.

The fixtures are that release's own output. Never regenerate them: a new format gets new ones.
"""

import json
from pathlib import Path

import pytest
from support.homes import MANIFEST, add_agents, add_tools

FIXTURES = Path(__file__).parents[2] / "fixtures/released"
# After `install all`, the same in the project ~/shop, and `install all --mode aggressive`.
HOME = json.loads((FIXTURES / "home-1.json").read_bytes())
RUNS = ["2026-12-25T20-21-31.748Z", "2026-12-25T20-21-31.551Z", "2026-12-25T20-21-31.375Z"]
BEFORE = {
    ".claude/CLAUDE.md": b"# My rules\r\n\r\nUse tabs.\r\n",
    ".claude/settings.json": b'{\n    "model": "opus"\n}\n',
    ".codex/config.toml": b'# mine\n[tui]\ntheme = "dark"\n',
    "shop/AGENTS.md": b"Run make test.",
}


@pytest.fixture
def machine(machine):
    add_agents(machine)
    add_tools(machine, "rtk", "rg", "ast-grep")
    for name, text in HOME.items():
        machine.write(name, text)
    return machine


def users_files(machine):
    return {
        name.removeprefix("home/"): data
        for name, (_, data) in machine.snapshot().items()
        if data is not None
    }


def test_its_history_is_whole(machine):
    assert [run["runId"] for run in machine.json("history")["runs"]] == RUNS


def test_uninstall_gives_back_the_users_bytes(machine):
    machine.run("uninstall", "all")
    machine.run("uninstall", "all", "--scope", "project", cwd=machine.home / "shop")

    assert users_files(machine) == BEFORE


def test_its_runs_can_be_rolled_back(machine):
    for run in RUNS:
        machine.run("rollback", run)

    assert users_files(machine) == BEFORE


def test_old_and_new_runs_rebuild_a_lost_manifest_together(machine):
    machine.run("uninstall", "codex")
    machine.run("history", "--prune", "0")
    (machine.home / MANIFEST).unlink()

    machine.run("uninstall", "all")
    machine.run("uninstall", "all", "--scope", "project", cwd=machine.home / "shop")

    assert users_files(machine) == BEFORE


def test_prune_shortens_its_records_and_keeps_what_they_say(machine):
    def size():
        files = (machine.home / ".tokenmax").rglob("*")
        return sum(path.stat().st_size for path in files if path.is_file())

    def told():
        runs = machine.json("history")["runs"]
        return [(run["time"], run["command"], run["files"]) for run in runs]

    before, history = size(), told()
    record = f".tokenmax/manifests/{RUNS[1]}.json"

    assert machine.json("history", "--prune", "1")["freed_bytes"] == before - size()

    assert len(machine.read(record)) < len(HOME[record]) / 2
    assert told() == history
    machine.run("rollback")


def test_its_trial_results_are_reported(machine):
    results = machine.write("results.sqlite", (FIXTURES / "results-1.sqlite").read_bytes())

    report = machine.json("trial", "report", results)

    assert report["label"] == "rehearsal"
    assert report["control"]["tokens"]["input"] == 91_112
    assert {
        name: (arm["runs"], arm["passed"], arm["spent_usd"]) for name, arm in report["arms"].items()
    } == {"stable": (1, 1, pytest.approx(0.275868)), "aggressive": (1, 1, pytest.approx(0.275868))}
