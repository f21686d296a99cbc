"""What `tune` says is true, and comes while the user can still say no."""

import shutil

import pytest
from support.levers import CLAUDE


@pytest.mark.parametrize("choice", ["compact-at=500k", "effort=high"])
def test_a_value_that_costs_more_is_said_to_before_the_change(machine, choice):
    said = machine.run("tune", "--set", choice).stderr
    assert said.startswith("Good to know:")  # these are printed above the question
    assert "can cost more" in said


def test_a_value_that_costs_no_more_is_not(machine):
    assert machine.json("tune", "--set=effort=low", "--set=compact-at")["warnings"] == []


@pytest.mark.parametrize("name", ["lean", "effort"])
def test_unset_says_why_a_setting_stays_once_the_record_is_lost(machine, name):
    assert machine.json("tune", "--unset", name)["warnings"] == []
    machine.run("tune", "--set", name)
    shutil.rmtree(machine.home / ".tokenmax")
    before = machine.snapshot()

    warnings = machine.json("tune", "--unset", name)["warnings"]

    assert ["no record" in warning for warning in warnings] == [True] * 3
    assert str(machine.home / CLAUDE) in warnings[0]
    assert machine.snapshot() == before


def test_a_lever_that_another_folder_holds_in_the_same_file_is_named_as_such(machine):
    second = machine.home / "work"
    second.mkdir()
    (second / "settings.json").symlink_to(machine.write(CLAUDE, "{}"))
    machine.run("tune", "claude")
    machine.env["CLAUDE_CONFIG_DIR"] = str(second)

    assert not any("your own" in it for it in machine.json("tune", "claude")["warnings"])
    for name in ("lean", "compact-at"):  # held by both, and by the first alone
        (said,) = machine.json("tune", "claude", "--unset", name)["warnings"]
        assert f"set for {machine.home / '.claude'}, which shares" in said

    del machine.env["CLAUDE_CONFIG_DIR"]
    machine.run("tune", "claude", "--unset", "lean", "--unset", "compact-at")
    assert machine.read(CLAUDE) == b"{}"
