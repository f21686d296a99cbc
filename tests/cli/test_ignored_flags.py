"""A flag that narrows a change is obeyed or refused."""

import shutil

import pytest
from support.homes import CLAUDE
from support.teams import PROJECT


def test_rollback_with_a_scope_undoes_the_last_run_there(machine):
    (other := machine.folder / "other").mkdir()
    machine.run("install", "codex", "--save", *PROJECT)
    machine.run("install", "claude")
    machine.run("install", "codex", *PROJECT, cwd=other)
    (below := machine.project / "src").mkdir()

    machine.run("rollback", *PROJECT, cwd=below)
    assert list(machine.project.iterdir()) == [below]
    assert (machine.home / CLAUDE).exists()

    machine.run("rollback", "--scope", "user")
    assert not (machine.home / CLAUDE).exists()
    assert (other / "AGENTS.md").exists()


def test_rollback_refuses_a_run_of_another_scope(machine):
    run_id = machine.json("install", "claude")["runId"]
    before = machine.snapshot(state=True)

    assert "No run was made for the project" in machine.run("rollback", *PROJECT, code=1).stderr
    assert run_id in machine.run("rollback", run_id, *PROJECT, code=1).stderr
    assert machine.snapshot(state=True) == before


@pytest.mark.parametrize(
    "call",
    [
        "rollback --mode stable",
        "history --prune 0 --scope project",
        "history --prune 0 --mode aggressive",
        "tune --set lean --save --mode aggressive",
        "tune --set lean --save --no-hooks",
        "forget --scope user",
        "forget --mode aggressive",
    ],
)
def test_a_flag_that_cannot_be_obeyed_is_refused(machine, call):
    (gone := machine.folder / "gone").mkdir()
    machine.run("install", *PROJECT, cwd=gone)
    shutil.rmtree(gone)
    before = machine.snapshot(state=True)

    assert "so it takes no --" in machine.run(*call.split(), code=2).stderr
    assert machine.snapshot(state=True) == before
