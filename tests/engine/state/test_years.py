"""Many projects, many runs, and projects that are gone."""

import json
import shutil

import pytest
from support.agents import host_of
from support.fixtures import machine as machine
from support.homes import ASSET, MANIFEST, NOTES, START, furnish

from tokenmax.engine.state import manifest
from tokenmax.engine.state.periods import periods

PROJECT = ("--scope", "project")


def state_bytes(machine):
    files = (machine.home / ".tokenmax").rglob("*")
    return sum(path.stat().st_size for path in files if path.is_file())


def add_project(machine, name, target="all"):
    folder = machine.folder / name
    folder.mkdir(exist_ok=True)
    machine.run("install", target, *PROJECT, cwd=folder)
    return folder


def recorded(machine):
    return manifest.from_json(json.loads(machine.read(MANIFEST)), machine.home).installations


def test_a_run_stores_nothing_of_the_projects_that_it_leaves_alone(machine):
    def growth():
        before = state_bytes(machine)
        for mode in ("aggressive", "stable"):
            machine.run("install", "claude", "--mode", mode)
        return state_bytes(machine) - before

    machine.run("install", "all")
    alone = growth()
    for name in ("shop", "blog"):
        add_project(machine, name)

    assert growth() == pytest.approx(alone, rel=0.02)


def test_a_lost_manifest_is_rebuilt_from_pruned_runs(machine):
    machine.run("install", "all", "--mode", "aggressive")
    shop, blog = add_project(machine, "shop"), add_project(machine, "blog")
    machine.run("uninstall", "codex", *PROJECT, cwd=blog)
    machine.run("repair", "all", *PROJECT, cwd=shop.rename(machine.folder / "moved"))
    machine.run("history", "--prune", "0")
    before = recorded(machine)
    (machine.home / MANIFEST).unlink()

    machine.run("uninstall", "gemini")
    machine.run("rollback")

    assert recorded(machine) == before


def test_projects_that_began_alike_keep_their_own_records(machine):
    shop, blog, wiki = (add_project(machine, name, "codex") for name in ("shop", "blog", "wiki"))
    assert machine.read(MANIFEST).count(b'"skill": {') == 1

    machine.run("install", "codex", "--tools", "none", *PROJECT, cwd=blog)
    for folder in (shop, blog, wiki):
        machine.run("status", "codex", "--check", *PROJECT, cwd=folder)
        machine.run("uninstall", "codex", *PROJECT, cwd=folder)
        assert list(folder.iterdir()) == []


def test_prune_frees_what_it_says(machine):
    furnish(machine)
    machine.run("install", "all")
    machine.run("uninstall", "all")
    before = state_bytes(machine)

    promised = machine.json("history", "--prune", "0", "--dry-run")["freed_bytes"]
    assert state_bytes(machine) == before
    freed = machine.json("history", "--prune", "0")["freed_bytes"]

    assert promised == freed == before - state_bytes(machine) > 0
    assert machine.json("history", "--prune", "0")["pruned"] == []


def test_a_block_stays_for_a_project_that_was_linked_to_it_later(machine):
    shop, blog = (add_project(machine, name, "codex") for name in ("shop", "blog"))
    (blog / "AGENTS.md").unlink()
    (blog / "AGENTS.md").symlink_to(shop / "AGENTS.md")

    machine.run("uninstall", "codex", *PROJECT, cwd=shop)

    assert START in (blog / "AGENTS.md").read_text()
    machine.run("status", "codex", "--check", *PROJECT, cwd=blog)


def test_each_agents_periods_outlast_a_prune(machine):
    for call in ("install claude", "install codex", "uninstall claude", "rollback"):
        machine.run(*call.split())
    times = [run["time"] for run in reversed(machine.json("history", "--prune", "0")["runs"])]

    assert [(site.agent, start, end) for site, start, end, *_ in periods(host_of(machine))] == [
        ("claude", times[0], times[2]),
        ("codex", times[1], None),
        ("claude", times[3], None),
    ]


def test_doctor_names_a_project_that_is_gone_and_forget_drops_it(machine):
    shop, blog = add_project(machine, "shop"), add_project(machine, "blog")
    shutil.rmtree(shop)
    before = recorded(machine)

    (warning,) = (text for text in machine.json("doctor")["warnings"] if str(shop) in text)
    assert "`tokenmax forget`" in warning
    assert machine.json("forget", "--dry-run")["forgotten"] == [str(shop)]
    assert recorded(machine) == before
    assert "Forgot 1 project." in machine.run("forget").stdout

    assert b"shop" not in machine.read(MANIFEST)
    assert "forget" not in str(machine.json("doctor")["warnings"])
    machine.run("status", "--check", *PROJECT, cwd=blog)
    machine.run("rollback")
    assert recorded(machine) == before


def test_forget_takes_only_the_named_project_and_only_one_that_is_gone(machine):
    shop, blog, wiki = (add_project(machine, name, "codex") for name in ("shop", "blog", "wiki"))
    shutil.rmtree(shop)
    shutil.rmtree(blog)

    assert "uninstall" in machine.json("forget", shop, wiki, code=1)["recoveryHint"]
    assert "No project" in machine.json("forget", "../shoop", code=1)["error"]
    assert machine.json("forget", "../shop")["forgotten"] == [str(shop)]
    assert machine.json("forget")["forgotten"] == [str(blog)]
    assert machine.json("forget")["runId"] is None


def test_the_guide_goes_with_the_last_project(machine):
    machine.write(machine.folder / "shop/AGENTS.md", NOTES)
    shutil.rmtree(add_project(machine, "shop"))

    machine.run("forget")

    assert recorded(machine) == {}
    assert not (machine.home / ASSET).exists()
