"""What stands beside a lever that is set, and the way back to a costly conversation."""

import html
import shlex
import time

import pytest
from support.conversations import Move, record
from support.transcripts import DAY, iso

from tokenmax.audit.show.wording import money


def shown(machine, *flags):
    """On the terminal, and on the page."""
    page = machine.home / "audit.html"
    text = machine.run("audit", "--details", "--html", page, *flags).stdout
    return text, html.unescape(page.read_text("utf-8"))


def test_a_lever_that_is_set_shows_what_it_was_offered_for_and_then_what_it_has_saved(
    machine, audit
):
    record(machine.home, "claude", [Move(3000)] * 110)
    offered = audit("claude", "--set", "compact-at=200000")["levers"]["compact-at"]
    machine.run("tune", "claude", "--set", "compact-at=200000", "--yes")

    expected = audit("claude")["in_force"]["compact-at"]["expected_usd"]
    assert expected == offered["beyond_default_usd"] > 0
    figure = money(
        machine.json("audit")["agents"]["claude"]["in_force"]["compact-at"]["expected_usd"]
    )
    text, page = shown(machine, "--set", "compact-at=200000")
    assert f"compact-at=200000: already set, expected to save {figure}" in text
    assert f'{figure}</div><p class="muted">expected' in page.replace("\n", "")

    moves = [*[Move(3000)] * 58, Move(3000, compacts_to=43_000), *[Move(3000)] * 45]
    record(machine.home, "claude", moves, start=time.time() + 1)
    outcome = machine.json("audit")["agents"]["claude"]["in_force"]["compact-at"]
    text, page = shown(machine, "--set", "compact-at=200000")
    assert outcome["expected_usd"] is None
    assert f"already set, has saved {money(outcome['saving_usd'])}" in text
    assert f'{money(outcome["saving_usd"])}</div><p class="muted">saved' in page.replace("\n", "")


@pytest.mark.parametrize(
    ("agent", "words"),
    [("claude", "claude --resume"), ("codex", "codex resume"), ("gemini", "gemini --resume")],
)
def test_a_conversation_has_its_id_dates_and_command_until_it_is_deleted(machine, agent, words):
    (folder := machine.home / "my shop").mkdir()
    session, start = "984f49a9-3b11-42d8-bbaf-8d2a76363f41", time.time() - 3 * DAY
    moves = [Move(pause=0), Move(pause=DAY)]
    path = record(machine.home, agent, moves, session=session, cwd=str(folder), start=start)
    machine.run("install", agent, "--yes")

    (found,) = machine.json("audit")["agents"][agent]["dearest_conversations"]
    (row,) = machine.json("bench", "--by", "session")["agents"][agent]["breakdown"]

    command = f"cd {shlex.quote(str(folder))} && {words} {session}"
    assert found["resume"] == row["resume"] == command
    assert found["ended_at"][:16] == iso(start + DAY)[:16]
    assert command in machine.run("bench", "--by", "session").stdout
    for view in shown(machine):
        assert command in view
        assert f"{iso(start)[:10]} to {iso(start + DAY)[:10]}, peak" in view
    path.unlink()
    assert machine.json("audit")["agents"][agent]["dearest_conversations"][0]["resume"] is None
    assert f"{session} (its transcript is gone)" in shown(machine)[0]


@pytest.mark.parametrize(
    ("session", "words"),
    [("a; <b> $(id)'", ["claude", "--resume", "a; <b> $(id)'"]), ("--help", []), ("a\x1b[2J", [])],
)
def test_an_id_stays_text(machine, session, words):
    path = record(machine.home, "claude", [Move()], session="plain")
    escaped = session.replace("\x1b", "\\u001b")
    path.write_text(path.read_text().replace('"plain"', f'"{escaped}"'))

    (found,) = machine.json("audit")["agents"]["claude"]["dearest_conversations"]

    assert (found["session"], shlex.split(found["resume"] or "")) == (session, words)
    assert "\x1b" not in shown(machine)[0]
    assert "<b>" not in (machine.home / "audit.html").read_text("utf-8")
