"""The usual calls of `status` skip click, and answer as they would through it."""

import pytest
from support.homes import CLAUDE, edit_block


@pytest.mark.parametrize(
    "line", ["", "--json", "codex --check", "--check --json", "--scope project --committed"]
)
def test_the_answer_is_the_same(machine, line):
    machine.run("install", "all")
    machine.run("install", "codex", "--scope=project", "--save")
    edit_block(machine, CLAUDE)
    (below := machine.project / "src").mkdir()

    # --yes means nothing to status, but only click knows it.
    quick, usual = (
        machine.run("status", *line.split(), *more, cwd=below, code=None)
        for more in ([], ["--yes"])
    )

    assert (quick.stdout, quick.stderr) == (usual.stdout, usual.stderr)
    assert quick.returncode == usual.returncode == (line == "--check --json")


def test_click_is_not_imported(machine):
    machine.run("install", "all", "--save")
    machine.env["PYTHONPROFILEIMPORTTIME"] = "1"
    assert "click" not in machine.run("status", "--json").stderr
    assert "click" in machine.run("status", "--json", "--yes").stderr
