"""A damaged, newer or misleading manifest."""

import json
import shutil

import pytest
from support.fixtures import machine as machine
from support.homes import CLAUDE, COMMAND, MANIFEST, SETTINGS, START, furnish


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:200],
        lambda text: "",
        lambda text: "[]",
        lambda text: "{}",
        lambda text: "[" * 100_000,
        lambda text: text.replace('"records"', '"x"'),
        lambda text: text.replace('"folders": 0', '"folders": "many"'),
        lambda text: text.replace('"scope": "user"', '"scope": 3'),
    ],
)
def test_a_damaged_manifest_is_named_and_its_way_out_works(machine, damage):
    furnish(machine)
    before = machine.snapshot()
    machine.run("install", "all")
    path = machine.write(MANIFEST, damage(machine.read(MANIFEST).decode()))

    result = machine.json("uninstall", "all", code=1)

    assert str(path) in result["error"] and "aside" in result["recoveryHint"]
    assert str(path) in machine.json("status")["error"]
    assert machine.json("doctor")["preflight"]
    path.unlink()
    machine.run("uninstall", "all")
    assert machine.snapshot() == before


@pytest.mark.parametrize("name", [MANIFEST, ".tokenmax/journal.json"])
def test_a_newer_format_is_refused(machine, name):
    machine.write(name, '{"format": 3}')

    result = machine.json("install", "all", "--force", code=1)

    assert "newer tokenmax" in result["error"]
    assert (machine.snapshot(), machine.read(name)) == ({}, b'{"format": 3}')


def test_a_manifest_cannot_point_at_the_users_files(machine):
    furnish(machine)
    machine.write("thesis/draft.md", "Years of work.\n")
    (machine.home / "empty").mkdir()
    before = machine.snapshot()
    machine.run("install", "all")
    manifest = json.loads(machine.read(MANIFEST))
    for installation in manifest["installations"]:
        records = installation["records"]
        for record in records.values():
            record |= {"folders": 99, "facts": record["facts"] | {"file": True}}
            records = records | {"../thesis/draft.md": record | {"target": "~/thesis/draft.md"}}
        installation["records"] = records
    machine.write(MANIFEST, json.dumps(manifest))

    machine.run("uninstall", "all", "--force")

    assert machine.snapshot() == before


def test_with_all_state_lost_uninstall_removes_what_is_surely_ours(machine):
    furnish(machine)
    machine.run("install", "all")
    shutil.rmtree(machine.home / ".tokenmax")

    machine.run("uninstall", "all")

    assert START.encode() not in machine.read(CLAUDE)
    assert not (machine.home / COMMAND).parent.exists()
    assert b"rtk hook" not in machine.read(SETTINGS)
