"""What the user sees, and what the audit must never show, keep or trip over."""

import json
import random
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.conversations import MODELS, SECRET, Move, attachment, price_file, record
from support.transcripts import FIXTURES, encode

from tokenmax.history.locate import Source
from tokenmax.history.readers import read_source

LONG = [Move(3000), Move(3000, "shell"), Move(2000, "other", pause=900), Move(3000)] * 30


@pytest.fixture
def busy(machine):
    for agent in MODELS:
        record(machine.home, agent, LONG)
    return machine


@pytest.mark.parametrize("target", ["all", "claude"])
def test_the_summary_fits_a_screen_and_ends_with_one_command(busy, target):
    lines = busy.run("audit", target).stdout.splitlines()

    text = "\n".join(lines)
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert re.search(r"\$[\d.]+ at list prices", lines[0])
    assert re.search(r"Files read +█+ +\$", text)
    assert text.count("Gives up:") == 3
    assert text.count("inferred") == text.count("subscription") == 1
    assert lines[-1] == f"Next: tokenmax tune {target}".removesuffix(" all")


@pytest.mark.parametrize(
    ("flags", "command"),
    [
        (("--since", "90d"), "tokenmax tune --since 90d"),
        (
            ("codex", "--set", "compact-at=200k"),
            "tokenmax tune codex --set compact-at=200000 --set lean",
        ),
        (
            ("claude", "--set", "compact-at=250k"),
            "tokenmax tune claude --set compact-at=250000 --set cache-ttl=1h --set lean",
        ),
        (("--cli", "claude,gemini"), "tokenmax tune claude && tokenmax tune gemini"),
        (("gemini", "--cwd", "/home/dev"), "tokenmax tune gemini --set lean"),
    ],
)
def test_the_next_command_sets_what_was_shown(busy, flags, command):
    assert busy.json("audit", *flags)["next"] == command


def test_the_next_command_sets_all_that_is_recommended_for_every_agent(busy):
    report = busy.json("audit", "--until", "0d")

    for command in report["next"].split(" && "):
        busy.run(*shlex.split(command)[1:])

    for agent, found in busy.json("audit")["agents"].items():
        assert sorted(found["in_force"]) == sorted(report["agents"][agent]["recommended"]["levers"])
        assert bool(found["in_force"]) == (agent in MODELS)  # The others were never run.


def test_details_add_every_table_and_lever(busy):
    text = busy.run("audit", "claude", "--details").stdout

    for words in ("Kind of token", "After a pause", "Dearest projects", "Compacting at", "effort"):
        assert words in text


def test_it_changes_nothing_and_keeps_no_text(busy):
    before, page = busy.snapshot(state=True), busy.tmp / "audit.html"

    shown = (
        busy.run("audit", "--details", "--html", page).stdout + busy.run("audit", "--json").stdout
    )

    after = busy.snapshot(state=True)
    cache = {name: entry[1] for name, entry in after.items() if name not in before and entry[1]}
    assert {name: after[name] for name in before} == before
    assert any("audit-claude" in name for name in cache)
    assert all("cache" in name.lower() for name in cache)
    assert SECRET not in shown + page.read_text("utf-8")
    assert not any(SECRET.encode() in data for data in cache.values())


def test_a_repeat_sees_a_transcript_that_grew_or_went(machine, audit):
    record(machine.home, "claude", [Move()] * 3, session="kept")
    gone = record(machine.home, "claude", [Move(tool="Workflow")])
    assert audit("claude") == audit("claude")
    gone.unlink()
    record(machine.home, "claude", [Move(tool="shell")] * 5, session="kept")

    audited = audit("claude")

    assert (audited["requests"], audited["levers"]["lean"]["value"]) == (5, True)
    assert audited["by_cause"]["shell"] > 0 == audited["by_cause"]["file_reads"]


def test_a_repeat_sees_other_prices_settings_flags_and_windows(machine):
    def lean(*words):
        audited = machine.json("audit", "claude", *words)["agents"]["claude"]
        return audited["levers"]["lean"]["saving_usd"]

    record(machine.home, "claude", [Move(), Move(pause=2 * 86_400), Move()])
    first = lean()

    for words in (("--prices", price_file(machine)), ("--since", "2d"), ("--until", "2d")):
        assert lean(*words) < first == lean()
    assert lean("--set", "lean=keep:workflows") < first == lean()
    machine.write(".claude/settings.json", '{"enableWorkflows": true}')
    assert lean() < first


def test_the_page_is_offline_has_its_charts_and_keeps_names_as_text(machine):
    name = "<script>alert(1)"
    files = [{"path": name, "content": "x"}]
    opening = [
        attachment("instructions", files=files),
        attachment("deferred_tools_delta", addedNames=[name]),
    ]
    record(machine.home, "claude", LONG, cwd=f"/home/dev/{name}", session="<b>", opening=opening)

    machine.run("audit", "--html", machine.tmp / "audit.html")

    page = (machine.tmp / "audit.html").read_text("utf-8")
    assert not re.search(r"<script|<b>|https?:|src=|href=", page)
    assert "&lt;script&gt;" in page
    for chart in ("Cost by size of context", "Saving by the size", "Context of conversation"):
        assert f'aria-label="{chart}' in page
    assert page.count("inferred") == 1


def test_no_history_and_an_empty_window_are_said_plainly(machine):
    assert "no transcripts with usage in" in machine.run("audit").stdout
    record(machine.home, "codex", [Move()] * 2, start=1_750_000_000)

    done = machine.run("audit", "--html", machine.tmp / "audit.html")

    assert "Codex has 2 requests, 2025-06-15.\n" in done.stdout
    assert done.stdout.endswith("Next: tokenmax audit --since 2025-06-15\n")
    assert "audit --since 2025-06-15" in (machine.tmp / "audit.html").read_text("utf-8")
    audited = machine.json("audit")["agents"]["codex"]
    assert (audited["requests"], audited["cost_usd"]) == (0, 0)
    assert "general default" in audited["levers"]["compact-at"]["reason"]


@pytest.mark.parametrize("agent", MODELS)
def test_torn_lines_are_counted_and_other_spellings_change_nothing(machine, audit, agent):
    path = record(machine.home, agent, LONG[:8])
    clean = audit(agent)
    lines = [json.dumps(json.loads(line)).encode() for line in path.read_bytes().splitlines()]
    path.write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines) + b'\r\n{"type": "assist')

    assert audit(agent) == clean
    assert "Skipped 1 broken line" in machine.run("audit").stderr


def test_unreadable_records_of_ours_do_not_stop_the_audit(busy):
    busy.write(".tokenmax/current.json", '{"format": 99}')

    assert "The audit goes without your settings" in busy.run("audit").stderr


def _places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(item, (*path, key))


@pytest.mark.parametrize("agent", MODELS)
@settings(max_examples=40)
@given(seed=st.integers())
def test_a_field_of_any_other_shape_never_stops_a_reader(tmp_path_factory, agent, seed):
    rng = random.Random(seed)
    source = rng.choice(sorted(Path(FIXTURES, agent).rglob("*.jsonl")))
    lines = list(map(json.loads, source.read_bytes().splitlines()))
    for line in rng.sample(lines, len(lines) // 2):
        *parents, key = rng.choice(list(_places(line))[1:])
        for parent in parents:
            line = line[parent]
        line[key] = rng.choice(
            [None, -1, 10**30, 1.5, "", "\ud83d", "mcp__", [], [1], {}, {"a": 1}]
        )
    path = tmp_path_factory.mktemp("odd") / "odd.jsonl"
    path.write_bytes(encode(lines))

    odd = Source(agent, str(path), 0, 0, "", "", "")

    reading = read_source(odd, "events")

    assert reading.requests == read_source(odd).requests
    steps = [step for thread in reading.threads for step in thread.requests]
    billed = {request.key: request.context for request in reading.requests}
    assert all(0 <= step.context <= billed.get(step.key, step.context) for step in steps)
    assert all(step.output >= 0 for step in steps)


@pytest.mark.parametrize("flags", [("--cwd", "/home/dev"), ("--until", "0d"), ("--set", "lean")])
def test_the_next_command_keeps_the_features_that_were_priced_as_kept(machine, flags):
    record(machine.home, "claude", [Move(tool="Workflow"), Move()])

    command = machine.json("audit", "claude", *flags)["next"]

    assert command == "tokenmax tune claude --set lean=keep:workflows"


def test_an_empty_window_blames_the_folder_or_the_dates_whichever_it_is(machine):
    record(machine.home, "codex", [Move()] * 2, start=1_750_000_000, cwd=str(machine.project))

    elsewhere = machine.run("audit", "--cwd", machine.tmp).stdout
    here = machine.json("audit", "--cwd", machine.project)

    assert elsewhere.startswith("No requests in ")
    assert elsewhere.endswith("Next: tokenmax audit --since 2025-06-15\n")
    assert shlex.split(here["next"])[2:] == ["--since", "2025-06-15", "--cwd", str(machine.project)]
    assert "--since goes further back" in here["agents"]["codex"]["levers"]["compact-at"]["reason"]


def test_a_lever_that_no_history_can_price_is_not_passed_over_in_silence(machine):
    record(machine.home, "claude", [Move()] * 2)

    said = machine.run("audit", "--set", "output-cap=4000").stderr

    assert "output-cap has no figure" in said
    assert "no figure" not in machine.run("audit", "--set", "lean").stderr


def test_an_empty_window_still_names_the_levers_in_force(machine):
    record(machine.home, "codex", [Move()] * 2, start=1_750_000_000)
    machine.run("tune", "codex", "--set", "compact-at")

    assert "not yet used: compact-at." in machine.run("audit").stdout


def test_conversations_begun_in_one_minute_can_be_told_apart(machine):
    for end in ("aaaa", "bbbb"):
        record(machine.home, "codex", [Move()], session=f"01a2ae25-305f-74d1-854b-afd4464a{end}")

    shown = machine.run("audit", "--details").stdout

    for end in ("aaaa", "bbbb"):
        assert f"codex resume 01a2ae25-305f-74d1-854b-afd4464a{end}\n" in shown
