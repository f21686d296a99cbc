"""What `bench` and `audit` both take, or both print, means the same in each."""

import pytest
from support.transcripts import copy_recorded

from tokenmax.cli.audit import audit
from tokenmax.cli.bench import bench


def test_a_flag_of_both_is_the_same_flag_but_for_the_default_window():
    ours, theirs = ({each.opts[0]: each for each in command.params} for command in (bench, audit))
    shared = ours.keys() & theirs.keys()

    different = {
        flag for flag in shared if ours[flag].to_info_dict() != theirs[flag].to_info_dict()
    }

    assert shared >= {"target", "--cli", "--until", "--cwd", "--timezone", "--prices", "--html"}
    assert different == {"--since", "--mode"}  # bench only accepts a mode; audit advises by it


@pytest.mark.parametrize(
    "flags",
    [
        ["--since", "2026-12"],
        ["codex", "--since", "20261226", "--until", "2026-12-26", "--timezone", "+07"],
        ["--cli", "claude,gemini", "--since", "2026-01-01", "--cwd", "/home/dev/shop"],
    ],
)
def test_the_same_flags_give_the_same_requests_dollars_and_projects(machine, flags):
    copy_recorded(machine.home)

    counted, audited = (
        machine.json("bench", "--by", "project", *flags),
        machine.json("audit", *flags),
    )

    for key in ("window_since", "window_until", "timezone", "skipped"):
        assert counted[key] == audited[key]
    assert counted["total"]["requests"] == audited["total"]["requests"] > 0
    for name, ours in counted["agents"].items():
        if ours["requests"]:
            theirs = audited["agents"][name]
            for key in ("requests", "conversations", "cost_usd"):
                assert ours[key] == pytest.approx(theirs[key], abs=1e-6)
            projects = [row["project"] for row in theirs["dearest_projects"]]
            assert [row["project"] for row in ours["breakdown"]] == projects
