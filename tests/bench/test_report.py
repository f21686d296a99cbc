"""The figures, the filters and the four outputs."""

import csv
import json
import os
import time
from html.parser import HTMLParser

import pytest
from support import transcripts as make
from support.transcripts import DAY, INSTALLED, Turn, copy_recorded

PRICES = """
[models."house-model"]
input = 1
cache_read = 10
cache_write = 100
cache_write_1h = 1000
output = 10000
"""
HOSTILE = "=HYPERLINK(1)<script>alert(1)</script>[bold]\x1b[31m"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.text += text


def history(machine, *, scale, sessions=12, **after):
    """Twin sessions around the install; the later one has `scale` times the input."""
    make.mark_installed(machine.home)
    for n in range(sessions):
        for sign, factor, fields in ((-1, 1, {}), (1, scale, after)):
            start = INSTALLED + sign * (n + 1) * DAY
            sizes = (round((1000 + 10 * n + step) * factor) for step in range(5))
            make.claude_session(machine.home, [Turn(start, size) for size in sizes], **fields)


def claude(machine, *flags):
    return machine.json("bench", *flags)["agents"]["claude"]


def test_the_contracts_json(machine):
    make.mark_installed(machine.home)
    before = [Turn(INSTALLED - 2.5 * DAY, 100, 900, 10), Turn(INSTALLED - 1, 1500, 1500, 21)]
    make.claude_session(machine.home, [*before, Turn(INSTALLED, 100, 1400, 7)])

    report = machine.json("bench")

    agent = report["agents"]["claude"]
    assert report.items() >= {
        "command": "bench",
        "status": "ok",
        "install_date": "2026-06-01T00:00:00.000Z",
        "install_source": "marker",
        "window_since": None,
    }.items()  # fmt: skip
    assert (agent["sessions"], agent["turns"]) == (1, 3)
    assert agent["window_start"] == "2026-05-29T12:00:00.000Z"
    assert agent["window_end"] == "2026-06-01T00:00:00.000Z"
    keys = ("days", "turns", "median_input_tokens", "median_output_tokens", "cache_read_ratio")
    assert [agent["before"][key] for key in keys] == [3, 2, 2000, 16, 0.6]
    assert [agent["after"][key] for key in keys] == [1, 1, 1500, 7, 1400 / 1500]
    step = agent["step_change"]
    assert (step["input_tokens_pct"], step["cache_hit_delta_pts"]) == (-25, 33)
    assert (step["verdict"], step["interval_pct"]) == ("too little data", None)
    assert "too little data" in machine.run("bench").stdout


@pytest.mark.parametrize(
    ("scale", "verdict"), [(0.7, "decrease"), (1.01, "no detectable change"), (1.4, "increase")]
)
def test_a_step_change_comes_with_its_label_and_interval(machine, scale, verdict):
    history(machine, scale=scale)

    step = claude(machine)["step_change"]

    low, high = step["interval_pct"]
    assert low < step["input_tokens_pct"] == round(100 * (scale - 1)) < high
    assert (step["label"], step["verdict"], step["mix_changed"]) == ("observed", verdict, [])
    assert f"(observed): {verdict}" in machine.run("bench").stdout


@pytest.mark.parametrize(
    ("dimension", "after"), [("model", {"model": "claude-haiku-4-5"}), ("project", {"cwd": "/b"})]
)
def test_a_changed_mix_is_a_warning(machine, dimension, after):
    history(machine, scale=0.7, sessions=2, **after)

    assert claude(machine)["step_change"]["mix_changed"] == [dimension]
    assert f"the mix of {dimension}s changed" in machine.run("bench").stderr


def test_with_turns_on_one_side_only_there_is_no_step_change(machine):
    make.mark_installed(machine.home)
    make.claude_session(machine.home, [Turn(INSTALLED - DAY)])

    agent = claude(machine)

    assert (agent["before"]["turns"], agent["after"], agent["step_change"]) == (1, None, None)
    assert "too little data, with no requests after the install" in machine.run("bench").stdout


def test_with_no_transcripts_it_says_where_it_looked_and_writes_nothing(machine):
    shown, report = machine.run("bench").stdout, machine.json("bench")

    for folder in (
        ".claude/projects",
        ".codex/sessions",
        ".codex/archived_sessions",
        ".gemini/tmp",
    ):
        assert str(machine.home / folder) in shown
    assert (report["install_date"], report["install_source"]) == (None, "none")
    assert report["agents"]["codex"]["searched"][0] == str(machine.home / ".codex/sessions")
    assert [agent["turns"] for agent in report["agents"].values()] == [0, 0, 0, 0]
    assert machine.snapshot(state=True) == {}
    machine.run("bench", "--html", "a.html", "--csv", "a.csv", "--by", "day")
    assert ".gemini/tmp" in Page(machine.project / "a.html").text


@pytest.mark.parametrize(
    ("command", "source"),
    [("rtk hook claude", "hook"), ("~/.claude/hooks/rtk-rewrite.sh", "hook"), ("smartkit", "none")],
)
def test_without_a_usable_marker_an_rtk_hook_gives_the_date(machine, command, source):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}
    settings = machine.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    os.utime(settings, (INSTALLED, INSTALLED))
    machine.write(".tokenmax/installed_at", "last week")

    report = machine.json("bench")

    assert report["install_source"] == source
    assert report["install_date"] == (make.iso(INSTALLED) if source == "hook" else None)
    assert "installed_at was not used" in report["warnings"][0]


def test_the_marker_may_have_a_bom_and_an_offset(machine):
    machine.write(".tokenmax/installed_at", "\ufeff2026-06-01T02:00:00+02:00\r\n")

    assert machine.json("bench")["install_date"] == "2026-06-01T00:00:00.000Z"


def test_each_bucket_has_its_own_price_and_an_unknown_model_is_named(machine):
    split = {"ephemeral_5m_input_tokens": 3, "ephemeral_1h_input_tokens": 4}
    usage = {"cache_creation_input_tokens": 7, "cache_creation": split}
    make.claude_session(machine.home, [Turn(INSTALLED, 1, 2, 5)], model="house-model", **usage)
    prices = machine.write("prices.toml", PRICES)

    unpriced = machine.json("bench")
    assert unpriced["agents"]["claude"]["cost_usd"] is None
    assert unpriced["prices"]["unpriced_models"] == ["house-model"]
    assert claude(machine, "--prices", prices)["cost_usd"] == 0.054321

    make.claude_session(machine.home, [Turn(INSTALLED + DAY, 100_000, 0, 100_000)])
    partly = machine.run("bench")
    assert "$1.80+" in partly.stdout  # Sonnet 4.6 lists $3 and $15 a million.
    assert "house-model" in partly.stderr
    assert machine.json("bench", "--since", "2026-06-02")["prices"]["unpriced_models"] == []


@pytest.mark.parametrize(
    ("since", "turns"),
    [("30d", 1), ("6W", 2), ("99999999999d", 3), ("2001-01-01", 3), ("2001-01-01T00:00:01Z", 2)],
)
def test_since_dates_each_request_and_not_its_session(machine, since, turns):
    moments = [978_307_200, time.time() - 40 * DAY, time.time() - DAY]
    make.claude_session(machine.home, map(Turn, moments))

    assert claude(machine, f"--since={since}")["turns"] == turns


def test_cwd_takes_subfolders_but_not_neighbours(machine):
    for folder in ("shop", "shop/api", "shop-old"):
        for write_session in make.SESSION_WRITERS.values():
            write_session(machine.home, [Turn(INSTALLED)], cwd=str(machine.project / folder))
    (machine.project / "shop").mkdir()
    (machine.home / "link").symlink_to(machine.project / "shop")

    for typed in ("shop/", "--cwd=~/link"):
        agents = machine.json("bench", *([typed] if "=" in typed else ["--cwd", typed]))["agents"]
        assert [agent["turns"] for agent in agents.values()] == [2, 2, 2, 0]
    assert (
        "3 requests recorded, none within --cwd." in machine.run("bench", "--cwd", "other").stdout
    )


def test_cwd_finds_an_old_gemini_folder_by_its_hash_alone(machine):
    copy_recorded(machine.home, "gemini")
    (machine.home / ".gemini/projects.json").unlink()

    assert machine.json("bench", "--cwd", "/home/dev/blog")["agents"]["gemini"]["turns"] == 6


def test_cli_chooses_agents_and_flags_may_come_first(machine):
    copy_recorded(machine.home)

    report = machine.json("--cli", "Codex, gemini", "--by", "day", "--yes", "bench", "--force")

    assert [agent["turns"] for agent in report["agents"].values()] == [0, 18, 12, 0]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--since", "01/02/2026"], "ISO date"),
        (["--since", "9999-12-31"], "ISO date"),
        (["--until", "tomorrow"], "'--until'"),
        (["--split", "2026-13-01"], "'--split'"),
        (["--since", "2026-02-02", "--until", "2026-02-01"], "No time lies between"),
        (["--timezone", "Mars/Olympus"], "not a time zone"),
        (["claude", "--cli", "codex"], "leaves out claude"),
        (["--cli", "cursor"], "'cursor' is not one of"),
        (["--html", "."], "is a directory"),
        (["--html", "same", "--csv", "same"], "different files"),
        (["--prices", "missing.toml"], "missing.toml"),
    ],
)
def test_a_wrong_call_names_its_cause(machine, flags, cause):
    done = machine.run("bench", "--json", *flags, code=None)

    failure = json.loads(done.stdout)
    assert done.returncode != 0
    assert (failure["command"], failure["status"]) == ("bench", "failed")
    assert cause in failure["error"]


@pytest.mark.parametrize("by", [[], ["--by", "day"], ["--by", "project"]])
def test_the_csv_adds_up_to_the_totals(machine, by):
    history(machine, scale=0.7, sessions=3)

    agent = claude(machine, "--csv", "out/usage.csv", *by)

    rows = list(csv.DictReader((machine.project / "out/usage.csv").read_text().splitlines()))
    assert len(rows) == (1 if "project" in by else 6)
    assert sum(int(row["input"]) for row in rows) == agent["totals"]["input"]
    assert sum(int(row["turns_before"]) for row in rows) == agent["before"]["turns"] == 15
    assert sum(float(row["cost_usd"]) for row in rows) == pytest.approx(agent["cost_usd"])


def test_the_page_stands_alone_and_shows_the_install_the_chart_and_the_mix(machine):
    history(machine, scale=0.5, sessions=8)

    machine.run("bench", "--html", "usage.html")

    page = Page(machine.project / "usage.html")
    assert not page.attributes & {"src", "href"}
    assert page.tags.count("circle") == 16
    # The first day's own median, then that of seven days which all follow the install.
    for text in ("2026-05-24: 1,072", "2026-06-09: 521", "install 2026-06-01"):
        assert text in page.text
    assert "Fresh input $0.1244 (95%)" in page.text  # 41,480 tokens before, at $3 a million.


def test_a_projects_name_stays_text_everywhere(machine):
    make.claude_session(machine.home, [Turn(INSTALLED)], cwd=HOSTILE)

    shown = machine.run("bench", "--by", "project", "--html", "a.html", "--csv", "a.csv").stdout

    page = Page(machine.project / "a.html")
    assert "script" not in page.tags
    assert "<script>alert(1)</script>" in page.text
    (row,) = csv.DictReader((machine.project / "a.csv").read_text().splitlines())
    assert row["project"] == "'" + HOSTILE.replace("\x1b", r"\x1b")
    assert "[bold]\\x1b[31m" in shown


def test_no_content_is_copied_and_no_agent_file_changes(machine):
    for write_session in make.SESSION_WRITERS.values():
        write_session(machine.home, [Turn(INSTALLED, result="a secret recipe")])
    before = machine.snapshot(state=True)

    shown = machine.run("bench", "--by", "day", "--html", "a.html", "--csv", "a.csv")

    after = machine.snapshot(state=True)
    written = [content for name, (_, content) in after.items() if content and name not in before]
    assert after.items() >= before.items()
    assert len(written) > 2
    assert not any(b"secret" in content for content in [*written, shown.stdout.encode()])


@pytest.mark.parametrize(
    ("header", "model"),
    [
        ('"claude-sonnet-4-5"', "claude-sonnet-4-5-20250929"),
        ('"gpt-5"', "gpt-5-2025-08-07"),
        ("gpt-5.5", "gpt-5.5"),
        ("house-1.2.3", "House-1.2.3"),
    ],
)
def test_a_price_covers_dated_releases_and_its_name_needs_no_quotes(machine, header, model):
    make.claude_session(machine.home, [Turn(INSTALLED, 1, 2, 5)], model=model)
    prices = machine.write("prices.toml", PRICES.replace('"house-model"', header))

    report = machine.json("bench", "--prices", prices)

    assert report["agents"]["claude"]["cost_usd"] == 0.050021
    assert (report["prices"]["source"], report["warnings"]) == ("your price file", [])


def test_one_hour_writes_cost_twice_the_input_unless_the_file_says_otherwise(machine):
    usage = {"cache_creation": {"ephemeral_1h_input_tokens": 1_000_000}}
    make.claude_session(machine.home, [Turn(INSTALLED, 0, 0, 0)], model="house-model", **usage)
    prices = machine.write("prices.toml", PRICES.replace("cache_write_1h = 1000", ""))

    assert claude(machine, "--prices", prices)["cost_usd"] == 2


def test_a_price_file_that_fits_no_model_is_a_warning(machine):
    make.claude_session(machine.home, [Turn(INSTALLED)])
    prices = machine.write("prices.toml", PRICES)

    for _first_and_cached in range(2):
        (warning,) = machine.json("bench", "--prices", prices)["warnings"]
        assert "names house-model, and the models in use are claude-sonnet-4-6" in warning


@pytest.mark.parametrize("flag", ["--csv", "--html"])
def test_a_report_never_replaces_a_transcript_or_the_install_date(machine, flag):
    transcript = make.claude_session(machine.home, [Turn(INSTALLED)])
    make.mark_installed(machine.home)
    link = machine.project / "latest.csv"
    link.symlink_to(transcript)

    for path in (transcript, link, machine.home / ".tokenmax/installed_at"):
        before = path.read_bytes()
        assert "would overwrite" in machine.run("bench", flag, path, code=1).stderr
        assert path.read_bytes() == before

    earlier = machine.write(f".tokenmax/usage.{flag[2:]}", "an earlier report")
    machine.run("bench", flag, earlier)
    assert "claude-sonnet-4-6" in earlier.read_text("utf-8")


def test_a_dash_is_not_taken_for_a_file_name(machine):
    assert "--json" in machine.run("bench", "--csv", "-", code=2).stderr
    assert not (machine.project / "-").exists()
