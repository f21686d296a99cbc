"""What a first install prints."""

import re

from support.terminal import seen_on_terminal


def test_notes_come_before_the_result_and_what_needs_action_after_it(machine):
    screen = seen_on_terminal(machine, "install", "--yes", "--mode", "aggressive")
    notes, to_do = screen.split("Good to know:")[1].split("Done:")

    assert notes.count("--no-rtk-hook") == 1
    assert "trust" not in notes
    assert re.findall(r"(?m)^- (\w+)", to_do.split("To do:")[1]) == ["Codex"]
    assert not re.search(r"\b(slot|site|part id)\b", screen)


def test_tools_that_nobody_asked_for_are_left_to_doctor(machine):
    assert "comby" not in machine.run("install").stderr
    assert "comby" in machine.run("doctor").stdout
    assert "To do:\n- Not found: comby" in machine.run("install", "--tools", "comby").stderr
