"""What the status line says."""

import json
import random
import re
import time

import pytest
from support.homes import SETTINGS
from support.status_line import DAY, HOUR, event, line

from tokenmax.system import limit_log


@pytest.fixture(autouse=True)
def _set_up_in_utc(machine):
    machine.env["TZ"] = "UTC"
    (machine.home / ".tokenmax").mkdir()


def test_a_calm_line_has_no_colour(machine):
    shown = line(machine, five_hour=(25, HOUR), seven_day=(40.2, DAY))
    assert shown == "context 239k/367k · cache 54m · $2.04 · 5h 25% · week 40%"


def test_the_compaction_point_follows_the_settings(machine):
    assert line(machine, tokens=150_000).startswith("context 150k/367k ·")
    machine.write(SETTINGS, "{}")
    machine.run("tune", "claude", "--set=compact-at=160k")
    assert line(machine, tokens=150_000).startswith(
        "\x1b[33mcontext 150k/160k, compacts soon\x1b[0m"
    )
    machine.write(machine.project / SETTINGS, '{"autoCompactWindow": 333000}')
    assert line(machine, tokens=150_000).startswith("context 150k/300k ·")
    machine.env["DISABLE_AUTO_COMPACT"] = "1"
    assert line(machine, tokens=150_000).startswith("context 150k/1M ·")


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({}, "cache cold, next prompt $0.96"),  # 239,280 tokens at $4 a million
        ({"model": {"id": "claude-opus-5-6[1m]"}, "fast_mode": True}, "next prompt $3.83"),
        ({"model": {"id": "my-own"}}, "cache cold, next prompt rewrites 239k"),
    ],
)
def test_a_cold_cache_says_what_the_next_prompt_costs(machine, fields, said):
    assert f"{said}\x1b[0m" in line(machine, expires_in=-5, **fields)


def test_our_own_pings_keep_the_cache_warm(machine):
    ping = f"{(time.time() - 630) * 1000:.0f}"
    machine.env["TOKENMAX_LAST_PING"] = f"{event(machine)['session_id']} {ping}"
    assert " cache 50m " in line(machine, expires_in=-300)
    assert "cache cold" in line(machine, expires_in=-300, session_id="after /clear")


def test_a_pace_that_reaches_a_limit_before_its_reset_names_the_time(machine):
    machine.env["NO_COLOR"], start = "1", time.time()
    shown = line(machine, five_hour=(50, 4 * HOUR), seven_day=(100, 2 * DAY))

    moments = (start - 2, time.time() + 2)
    full = {time.strftime("5h 50%%, full at %H:%M", time.gmtime(it + HOUR)) for it in moments}
    back = {
        time.strftime("week 100%%, resets %a %H:%M", time.gmtime(it + 2 * DAY)) for it in moments
    }
    five, week = shown.split(" · ")[-2:]
    assert (five in full, week in back, "\x1b" in shown) == (True, True, False)


def test_a_limit_whose_window_is_over_is_not_shown(machine):
    assert "5h" not in line(machine, five_hour=(100, -60))


@pytest.mark.parametrize("columns", [20, 30, 45, 60, 80])
def test_a_narrow_terminal_keeps_what_needs_attention(machine, columns):
    machine.env |= {"COLUMNS": str(columns), "NO_COLOR": "1"}
    machine.write(SETTINGS, '{"statusLine": {"padding": 1}}')
    shown = line(machine, expires_in=-5, five_hour=(95, 30), seven_day=(40, DAY))
    assert len(shown) <= columns - 6
    assert "5h 95%" in shown


def test_a_missing_or_odd_field_costs_only_its_own_part(machine):
    rng = random.Random(1)
    for _ in range(25):
        whole = holder = event(machine, five_hour=(25, HOUR), seven_day=(40, DAY))
        while isinstance(holder[key := rng.choice(list(holder))], dict) and rng.random() < 0.8:
            holder = holder[key]
        holder[key] = rng.choice([None, "\x1b[2J\0", -1, 1e300, float("nan"), [], {}, True])
        done = machine.run("hook", "statusline", stdin=json.dumps(whole))
        assert (done.stderr, done.stdout.count(" · ") >= 2) == ("", True), whole
        assert not re.search(r"\[2J|nan|None", done.stdout)


def test_a_repeat_imports_nothing_slow_and_opens_no_transcript(machine):
    text = json.dumps(event(machine, expires_in=-5, transcript_path="/none"))
    first = machine.run("hook", "statusline", stdin=text).stdout
    machine.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = machine.run("hook", "statusline", stdin=text, fresh=True)
    assert done.stdout == first
    assert not re.search(r"tokenmax\.(recipes|history|cli)|msgspec|subprocess", done.stderr)


def test_only_a_rise_is_recorded_and_a_cut_line_costs_nothing_else(machine):
    resets_at = int(time.time()) + HOUR

    def report(percent):
        line(
            machine, rate_limits={"five_hour": {"used_percentage": percent, "resets_at": resets_at}}
        )

    for percent in (10, 10, 12, 11):
        report(percent)
    (log,) = (machine.home / ".tokenmax/limits").iterdir()
    log.write_bytes(log.read_bytes() + log.read_bytes()[:42])
    report(30)

    seen = limit_log.read(
        machine.home, limit_log.account_of(machine.home / ".claude", machine.home)
    )
    assert [it[1:] for it in seen] == [("five_hour", resets_at, it) for it in (10, 12, 30)]
    assert log.stat().st_mode & 0o077 == log.parent.stat().st_mode & 0o077 == 0


def test_the_record_keeps_three_years(machine):
    for year in range(1990, 2000):
        for month in range(1, 13):
            machine.write(f".tokenmax/limits/1-{year}-{month:02}.txt", "")
    line(machine, five_hour=(10, HOUR))
    names = sorted(path.name for path in (machine.home / ".tokenmax/limits").iterdir())
    assert (len(names), names[0]) == (36, "1-1997-02.txt")


def test_a_state_folder_that_was_removed_stays_away_and_the_line_stays_quick(machine):
    (machine.home / ".tokenmax").rmdir()
    text = json.dumps(event(machine, expires_in=-5, five_hour=(25, HOUR)))
    machine.run("hook", "statusline", stdin=text)
    machine.env["PYTHONPROFILEIMPORTTIME"] = "1"

    done = machine.run("hook", "statusline", stdin=text, fresh=True)

    assert done.stdout.endswith("$2.04 · 5h 25%")
    assert "tokenmax.recipes" not in done.stderr
    assert not (machine.home / ".tokenmax").exists()


def test_a_terminal_of_unknown_size_gets_the_whole_line(machine):
    machine.env["COLUMNS"] = "0"
    assert line(machine, tokens=300) == "context 1k/367k · cache 54m · $2.04"


def test_a_state_folder_that_cannot_be_written_costs_nothing(machine):
    (machine.home / ".tokenmax").rmdir()
    machine.write(".tokenmax", "a file")
    assert line(machine, five_hour=(25, HOUR)).endswith("$2.04 · 5h 25%")
