"""No file stops the report, and what is skipped is counted."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import transcripts as make
from support.transcripts import INSTALLED, Turn, copy_recorded, counted, requests_in, summed

from tokenmax.history import lines
from tokenmax.history.locate import Search
from tokenmax.history.readers import read_source

TURN = Turn(INSTALLED)
REPLY = make.encode([make.claude_reply(TURN, "extra")])


def respelled(data):
    return b"".join(
        json.dumps(json.loads(line), sort_keys=True).encode() + b"\n" for line in data.splitlines()
    )


def readings(agent, home):
    return [read_source(source) for source in Search(agent, make.host_at(home)).sources]


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\n\n \n"),
        bytes.rstrip,
        lambda data: respelled(data) if data.startswith(b'{"') else data,
    ],
    ids=["crlf", "bom", "blank lines", "no last newline", "spaces and sorted keys"],
)
def test_a_resaved_file_gives_the_same_report(machine, resave):
    copy_recorded(machine.home)
    clean = machine.json("bench", "--by", "project")
    for path in [*machine.home.glob(".[cg]*/**/*.json*"), *machine.home.rglob(".project_root")]:
        if ".cache" not in path.parts:
            path.write_bytes(resave(path.read_bytes()))

    assert machine.json("bench", "--by", "project") == clean


def test_broken_and_torn_lines_are_counted_and_the_rest_stands(machine):
    truth = copy_recorded(machine.home)
    paths = list(machine.home.rglob("*.jsonl"))
    junk = [b"not json", b"\x00\xff\xfe", b"[1, 2]", b"null", b'{"a":' + b"[" * 100_000 + b"}"]
    for path in paths:
        first, rest = path.read_bytes().split(b"\n", 1)
        path.write_bytes(b"\n".join([first, *junk, rest + REPLY[:150]]))

    report = machine.json("bench")

    assert all(counted(report["agents"][agent]) == summed(truth[agent]) for agent in truth)
    assert report["skipped"] == {"lines": 6 * len(paths), "files": 0}
    assert f"Skipped {6 * len(paths)} broken lines in " in machine.run("bench").stderr


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (b'"input_tokens":100', b'"input_tokens":-1'),
        (b'"input_tokens":100', b'"input_tokens":"many"'),
        (b'"input_tokens":100', b'"input_tokens":1' + b"0" * 5000),
        (b'"input_tokens":100', b'"input_tokens":NaN'),
        (b"2026-06-01", b"0001-01-01"),
        (b"2026-06-01", b"yesterday"),
        (b'"timestamp"', b'"when"'),
    ],
    ids=lambda text: text[:24].decode(),
)
def test_a_request_with_an_impossible_value_is_a_broken_line(machine, good, bad):
    machine.write(".claude/projects/p/s.jsonl", REPLY.replace(good, bad))

    (reading,) = readings("claude", machine.home)

    assert (reading.requests, reading.broken_lines) == ([], 1)


@pytest.mark.parametrize("text", [rb"cut \ud83d", b"latin \xe9"])
def test_text_that_is_not_unicode_does_not_lose_the_request(machine, text):
    odd = REPLY.replace(b"I will look.", text).replace(b"shop", text)
    machine.write(".claude/projects/p/s.jsonl", odd)

    report = machine.json("bench", "--html", "a.html", "--csv", "a.csv")

    assert (report["agents"]["claude"]["turns"], report["skipped"]["lines"]) == (1, 0)


def test_a_record_of_another_shape_is_not_called_broken(machine):
    machine.write(".claude/projects/p/s.jsonl", b'{"type":"note","message":"hi","timestamp":7}\n')

    assert readings("claude", machine.home)[0].broken_lines == 0


def test_a_50_mb_line_is_read_like_any_other(machine):
    machine.write(".claude/projects/p/s.jsonl", REPLY.replace(b"I will look.", b"x" * 50_000_000))

    assert machine.json("bench")["agents"]["claude"]["turns"] == 1


def test_a_line_past_the_limit_is_one_broken_line(machine, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 2000)
    machine.write(".claude/projects/p/s.jsonl", b"x" * 5_000_000 + b"\n" + REPLY)

    (reading,) = readings("claude", machine.home)

    assert (len(reading.requests), reading.broken_lines) == (1, 1)


def test_files_that_cannot_be_read_are_named(machine):
    folder = make.claude_session(machine.home, [TURN]).parent
    (folder / "gone.jsonl").symlink_to(folder / "nowhere")
    os.mkfifo(folder / "pipe.jsonl")
    machine.write(".codex/sessions/rollout-a.jsonl.zst", b"not zstd")

    report = machine.json("bench")

    assert (report["agents"]["claude"]["turns"], report["skipped"]["files"]) == (1, 3)
    (warning,) = report["warnings"]
    assert all(name in warning for name in ("gone.jsonl", "pipe.jsonl", "rollout-a.jsonl.zst"))
    assert machine.json("bench") == report


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs Linux file names")
def test_a_file_name_that_is_not_unicode_is_read(machine):
    machine.write(os.fsdecode(b".claude/projects/\xe9/\xe9.jsonl"), REPLY + b"torn")

    assert [machine.json("bench")["agents"]["claude"]["turns"] for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("content", ["", "[]", '{"projects": 3}', '{"projects": {"a": []}}'])
def test_a_damaged_gemini_project_list_loses_no_request(machine, content):
    copy_recorded(machine.home, "gemini")
    machine.write(".gemini/projects.json", content)

    assert len(requests_in(machine.home, "gemini")) == 12


@pytest.mark.parametrize("agent", make.SESSION_WRITERS)
@settings(max_examples=60)
@given(at=st.floats(0, 1), length=st.integers(0, 40), junk=st.binary(max_size=20))
def test_damage_anywhere_spares_the_other_lines(tmp_path_factory, agent, at, length, junk):
    home = tmp_path_factory.mktemp("home")
    path = make.SESSION_WRITERS[agent](home, [Turn(INSTALLED + n, input=n + 1) for n in range(6)])
    data = path.read_bytes()
    start = int(at * len(data))
    path.write_bytes(data[:start] + junk + data[start + length :])

    found = {request.input for request in requests_in(home, agent)}

    assert len(found & {1, 2, 3, 4, 5, 6}) >= 5


def test_settings_past_the_limit_are_not_read_for_a_date(machine):
    hooks = '{"hooks": {"PreToolUse": [{"hooks": [{"command": "rtk hook claude"}]}]}}'
    machine.write(".claude/settings.json", hooks.ljust(17 << 20))

    assert machine.json("bench")["install_source"] == "none"
