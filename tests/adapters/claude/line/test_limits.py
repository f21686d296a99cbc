"""Five-hour windows in `bench`, and the allowance and lock-outs in `audit`."""

import csv
import json
import random
import subprocess
import sys
import time

import pytest
from support import transcripts
from support.status_line import DAY, HOUR
from support.transcripts import Turn, claude_session, codex_line, codex_session, iso

NOON = time.time() // DAY * DAY - 3 * DAY + 12 * HOUR


def at(hours):
    return NOON + round(hours * HOUR)


def work(machine, *hours, **fields):
    claude_session(machine.home, [Turn(at(it)) for it in hours], **fields)


def limits(percent, resets_at):
    limit = {"used_percentage": percent, "resets_at": resets_at}
    return json.dumps({"rate_limits": {"five_hour": limit}})


def see(machine, percent, resets_at):
    (machine.home / ".tokenmax").mkdir(exist_ok=True)
    machine.run("hook", "statusline", stdin=limits(percent, resets_at))


def rows(machine, *flags, agent="claude"):
    return machine.json("bench", "--by=window", *flags)["agents"][agent]["breakdown"]


def cuts(machine, *flags):
    return [(it["started_at"], it["ended_at"], it["requests"]) for it in rows(machine, *flags)]


def expected(*windows):
    return [(iso(at(start)), iso(at(end)), requests) for start, end, requests in windows]


def fail(machine, hours, text, **more):
    content = [{"type": "text", "text": text}]
    message = {"model": "<synthetic>", "usage": {"input_tokens": 0}, "content": content}
    line = {"type": "assistant", "timestamp": iso(at(hours)), "message": message, **more}
    transcripts.write(machine.home / f".claude/projects/shop/error-{hours}.jsonl", [line])


def test_without_a_reset_a_request_opens_a_window_at_the_top_of_its_hour(machine):
    work(machine, 0.5, 4.9, 5, 5.1, 9.9, 20.7)
    assert cuts(machine) == expected((0, 5, 3), (5, 10, 2), (20, 25, 1))
    assert cuts(machine, f"--since={iso(at(2))}")[:2] == expected((0, 5, 2), (5, 10, 2))


def test_a_reset_that_was_seen_decides_and_its_neighbours_give_way(machine):
    work(machine, 0.5, 2.6, 7.4, 7.6, 12.4)
    see(machine, 30, at(7.5))
    see(machine, 45, at(7.5) + 1)
    assert cuts(machine) == expected((0, 2.5, 1), (2.5, 7.5, 2), (7.5, 12.5, 2))
    assert [it["used_pct"] for it in rows(machine)] == [None, 45, None]

    machine.run("bench", "--by=window", "--csv=out.csv", "--html=out.html")
    with (machine.project / "out.csv").open() as file:
        names = [row["window"] for row in csv.DictReader(file)]
    assert names == [iso(at(it))[:16] for it in (0, 2.5, 7.5)]
    assert machine.json("audit", "--window", names[1])["total"]["requests"] == 2


def test_another_logins_resets_cut_nothing(machine):
    work(machine, 0.5, 2.6)
    machine.env["CLAUDE_CONFIG_DIR"] = str(machine.home / "work")
    see(machine, 30, at(7.5))
    del machine.env["CLAUDE_CONFIG_DIR"]
    assert cuts(machine) == expected((0, 5, 2))


def test_the_current_window_has_its_pace_and_the_time_left(machine):
    now = int(time.time())
    claude_session(machine.home, [Turn(now - 2 * HOUR, 100_000, output=0), Turn(at(0))])
    see(machine, 50, now + 3 * HOUR)

    old, current = (it["current"] for it in rows(machine))
    assert old is None
    assert current["minutes_left"] == pytest.approx(180, abs=2)
    assert current["cost_usd_per_hour"] == pytest.approx(0.15, rel=0.02)
    assert current["projected_cost_usd"] == pytest.approx(0.75, rel=0.02)
    assert iso(now + 2 * HOUR) <= current["full_at"] < iso(now + 2.1 * HOUR)
    assert "m left. Its pace: $0.1" in machine.run("bench", "--by=window").stdout
    assert machine.run("audit").stdout.startswith("Claude Code allowance: 50% of the five-hour")
    assert machine.json("audit", "--window=current")["total"]["requests"] == 1


@pytest.mark.parametrize(
    ("text", "reset", "window"),
    [
        ("You've hit your 5-hour limit", {"rateLimitType": "five_hour"}, (2.5, 7.5, 2)),
        ("You've hit your weekly limit", {"rateLimitType": "seven_day"}, (7.5 - 168, 7.5, 4)),
        (f"Claude AI usage limit reached|{at(7.5):.0f}", None, (2.5, 7.5, 2)),
        ("You've hit your limit · resets 5pm (UTC)", None, (0, 5, 3)),
        ("Weekly limit reached ∙ resets Oct 9 at 10am", None, (4 - 168, 4, 4)),
    ],
)
def test_the_audit_finds_the_window_that_locked_the_user_out(machine, text, reset, window):
    work(machine, -30, 0.5, 3, 3.5, 9)
    quota = reset and {"quotaLimits": {"status": "rejected", "resetsAt": at(7.5), **reset}}
    fail(machine, 4, text, **quota or {})

    found = machine.json("audit", "--window=locked")
    span = found["limit_window"]
    assert [(span["started_at"], span["ended_at"], found["total"]["requests"])] == expected(window)
    assert span["locked_out_at"] == iso(at(4))
    assert "audit claude --window locked" in " ".join(machine.run("audit").stdout.split())


def test_other_errors_are_no_lock_out_and_an_api_user_sees_no_allowance(machine):
    work(machine, 0.5)
    fail(machine, 1, "API Error: Rate limit reached", error="rate_limit")
    fail(machine, 2, "Context limit reached", quotaLimits=7)
    assert machine.json("audit")["agents"]["claude"]["allowance"] is None
    assert "No lock-out is recorded" in machine.run("audit", "--window=locked", code=1).stderr
    for flags in (["--window=soon"], ["--window=last", "--since=2d"]):
        machine.run("audit", *flags, code=2)


def test_codexs_recorded_limits_lead_its_audit_and_cut_its_windows(machine):
    codex_session(machine.home, [Turn(at(3)), Turn(at(7))])
    (path,) = machine.home.glob(".codex/sessions/**/*.jsonl")
    both = {
        "primary": {"used_percent": 25.5, "window_minutes": 299, "resets_in_seconds": HOUR // 2},
        "secondary": {"used_percent": 40.0, "window_minutes": 10080, "resets_at": at(100)},
    }
    count = {"type": "token_count"}
    odd = ({}, {"primary": "x"}, {"limit_id": "one-model", "primary": both["secondary"]})
    lines = [codex_line(at(7), "event_msg", **count, rate_limits=it) for it in (both, *odd)]
    path.write_bytes(path.read_bytes() + transcripts.encode(lines))

    found = machine.json("audit")["agents"]["codex"]["allowance"]["limits"]
    assert {name: it["used_pct"] for name, it in found.items()} == {"five-hour": 25.5, "weekly": 40}
    assert machine.run("audit").stdout.startswith("Codex allowance: 26% of the five-hour limit")
    assert [it["ended_at"] for it in rows(machine, agent="codex")] == [iso(at(7.5))]


def test_a_newer_record_is_refused_and_stays(machine):
    work(machine, 0.5)
    newer = machine.write(".tokenmax/limits/2-2030-01.txt", "?")
    see(machine, 30, at(7.5))
    assert machine.json("bench", "--by=window", code=1)["errorCode"] == "newer_format"
    assert "Upgrade tokenmax" in "".join(machine.json("audit")["warnings"])
    assert newer.read_text() == "?"


def test_several_writers_lose_nothing(machine):
    (machine.home / ".tokenmax").mkdir()
    work(machine, *range(1, 60, 10))
    argv = [sys.executable, "-m", "tokenmax", "hook", "statusline"]
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True}
    writers = [subprocess.Popen(argv, env=machine.env, **streams) for _ in range(6)]
    for number, writer in enumerate(writers):
        with writer.stdin:
            writer.stdin.write(limits(number + 1, at(number * 10 + 2)))
    assert [writer.wait() for writer in writers] == [0] * 6
    assert [it["used_pct"] for it in rows(machine)] == [1, 2, 3, 4, 5, 6]


@pytest.mark.real
def test_ccusage_cuts_the_same_blocks(machine):
    machine.add_real("ccusage", "node")
    rng = random.Random(5)
    work(machine, *sorted(rng.randrange(-4000, 0) / 4 for _ in range(300)))
    argv = ["ccusage", "blocks", "--offline", "--json"]
    blocks = json.loads(subprocess.check_output(argv, env=machine.env))["blocks"]
    theirs = [(it["startTime"], it["endTime"], it["entries"]) for it in blocks if not it["isGap"]]
    assert len(theirs) > 100
    assert cuts(machine) == theirs


def test_the_list_of_windows_names_its_time_zone(machine):
    work(machine, 0)
    for flags, zone in (([], "UTC"), (["--timezone=Asia/Tokyo"], "Asia/Tokyo")):
        assert f"Window ({zone})" in machine.run("bench", "--by=window", *flags).stdout


def test_the_last_window_and_lock_out_are_found_however_old(machine):
    work(machine, -2400)
    fail(machine, -2399, f"Claude AI usage limit reached|{at(-2395):.0f}", isApiErrorMessage=True)
    for which in ("last", "locked"):
        found = machine.json("audit", f"--window={which}")["limit_window"]
        assert found["started_at"] == iso(at(-2400))
