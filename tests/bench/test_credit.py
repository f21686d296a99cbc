"""Only requests that were made with tokenmax count as after it."""

import time

import pytest
from support import homes
from support import transcripts as make
from support.transcripts import DAY, INSTALLED, Turn


def use(machine, *agents, at=None, **fields):
    """One request of each agent, just now unless `at` says when."""
    time.sleep(0.002)
    for agent in agents:
        make.SESSION_WRITERS[agent](machine.home, [Turn(at or time.time())], **fields)


def sides(report, agent):
    """The requests before, after, and in neither."""
    found = report["agents"][agent]
    counts = [found[side]["turns"] if found[side] else 0 for side in ("before", "after")]
    return (*counts, found["left_out_requests"])


@pytest.fixture(autouse=True)
def agents_with_a_past(machine):
    homes.add_agents(machine)
    use(machine, *homes.AGENTS, at=INSTALLED - DAY)


def test_each_agent_is_split_at_its_own_install_and_one_without_is_not(machine):
    for agent in ("claude", "codex"):
        machine.run("install", agent, "--yes")
        use(machine, *homes.AGENTS)

    report = machine.json("bench")

    assert [sides(report, agent) for agent in homes.AGENTS] == [(1, 2, 0), (2, 1, 0), (0, 0, 0)]
    claude, codex, gemini, _ = (agent["split_date"] for agent in report["agents"].values())
    assert report["install_date"] == claude < codex
    assert (gemini, report["agents"]["gemini"]["turns"]) == (None, 3)
    assert "It never had tokenmax" in machine.run("bench", "gemini").stdout


@pytest.mark.parametrize("undo", [["uninstall", "claude"], ["rollback"]])
def test_the_time_between_an_uninstall_and_the_next_install_is_left_out(machine, undo):
    for words in (["install", "claude"], undo, ["install", "claude"]):
        machine.run(*words, "--yes")
        use(machine, "claude")

    report = machine.json("bench", "--by", "model")

    (row,) = report["agents"]["claude"]["breakdown"]
    assert sides(report, "claude") == (1, 2, 1)
    assert (row["turns"], row["turns_before"], row["turns_after"]) == (4, 1, 2)
    assert (
        "Left out: 1 request without tokenmax, after the uninstall" in machine.run("bench").stdout
    )


def test_a_project_install_gets_credit_in_that_project_alone(machine):
    use(machine, "claude", cwd=str(machine.project), at=INSTALLED)
    machine.run("install", "claude", "--scope", "project", "--yes")
    use(machine, "claude", cwd=str(machine.project / "src"))
    use(machine, "claude")

    assert sides(machine.json("bench"), "claude") == (1, 1, 2)


def test_an_install_in_another_config_folder_gets_none(machine):
    machine.env["CLAUDE_CONFIG_DIR"] = str(machine.home / "claude-at-work")
    machine.run("install", "claude", "--yes")
    del machine.env["CLAUDE_CONFIG_DIR"]
    use(machine, "claude")

    assert sides(machine.json("bench"), "claude") == (0, 0, 0)


def test_the_marker_alone_dates_every_agent_and_an_rtk_hook_only_its_own(machine):
    machine.write(homes.SETTINGS, '{"hooks": {"PreToolUse": [{"hooks": [{"command": "rtk x"}]}]}}')
    use(machine, *homes.AGENTS)
    hooked = machine.json("bench")
    make.mark_installed(machine.home)
    marked = machine.json("bench")

    assert [sides(hooked, agent) for agent in homes.AGENTS] == [(1, 1, 0), (0, 0, 0), (0, 0, 0)]
    assert [sides(marked, agent) for agent in homes.AGENTS] == [(1, 1, 0)] * 3


def test_the_records_do_without_the_marker_and_a_damaged_one_is_named(machine):
    machine.run("install", "claude", "--yes")
    use(machine, "claude")
    (machine.home / ".tokenmax/installed_at").unlink()
    report = machine.json("bench")
    assert (report["install_source"], sides(report, "claude")) == ("record", (1, 1, 0))

    (record,) = (machine.home / ".tokenmax/manifests").iterdir()
    record.write_text("{torn")

    (warning,) = machine.json("bench")["warnings"]
    assert record.name in warning
    assert "no uninstall" in warning


def test_split_asks_about_any_date_whatever_was_installed(machine):
    use(machine, "codex", at=INSTALLED - 3600)
    machine.run("install", "claude", "--yes")

    utc, paris = (
        machine.json("bench", "--split", "2026-06-01", "--timezone", zone)
        for zone in ("UTC", "Europe/Paris")
    )

    assert (sides(utc, "codex"), sides(paris, "codex")) == ((2, 0, 0), (1, 1, 0))
    assert paris["agents"]["codex"]["split_date"] == "2026-05-31T22:00:00.000Z"
    assert "after the split" in machine.run("bench", "--split", "2026-06-01").stdout


def test_a_later_run_is_seen_although_the_records_are_cached(machine):
    machine.run("install", "claude", "--yes")
    use(machine, "claude")
    assert sides(machine.json("bench"), "claude") == (1, 1, 0)

    machine.run("uninstall", "claude", "--yes")
    use(machine, "claude")

    assert sides(machine.json("bench"), "claude") == (1, 1, 1)
