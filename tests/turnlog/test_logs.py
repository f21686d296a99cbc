import csv
import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tokenmax.turnlog import log

START = datetime(2026, 9, 1, tzinfo=UTC)
PRICES = "[models.m]\ninput = 1e6\ncache_read = 1e5\ncache_write_1h = 0\noutput = 0\n"


def line(arm, second=0, fresh=100, **fields):
    record = {
        "ts": (START + timedelta(seconds=second)).isoformat(),
        "arm": arm,
        "sessionKey": arm.removesuffix("-ping"),
        "model": "m",
        "usage": {"input_tokens": fresh},
    }
    return json.dumps(record | fields) + "\n"


def analyse(machine, *words, code=0, **logs):
    """Model `m` costs a dollar a token."""
    paths = [machine.write(f"{name}.ndjson", "".join(lines)) for name, lines in logs.items()]
    prices = machine.write("prices.toml", PRICES)
    return machine.json("turnlog", "--out", "out", "--prices", prices, *paths, *words, code=code)


def csv_column(machine, name):
    with (machine.project / "out/report.csv").open(newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_pairs_lead_and_pair_across_the_two_files_of_a_run(machine):
    summary = analyse(
        machine,
        off=[line("passthrough", n, 100 * n, pairSeq=n) for n in (1, 2, 3)],
        on=[line("treatment", n, 10 * n, pairSeq=min(n, 2)) for n in (1, 2, 3)],
    )
    tokens = summary["tokens"]
    assert (tokens["nPairs"], tokens["nPairsIncomplete"], tokens["nPairRepeats"]) == (2, 1, 1)
    assert (tokens["reclaimedTotalPaired"], tokens["pctLessPaired"]) == (270, 90)
    assert tokens["reclaimedPerTurnPairedCI"] == {"mean": 135, "lo": 90, "hi": 180}
    assert summary["label"] == "benchmark_counterfactual"
    assert summary["priced"]["perProfile"][0]["pctLessUsd"] == pytest.approx(90)
    assert (
        "**Billable input, 2 pairs: 90.0% less" in (machine.project / "out/report.md").read_text()
    )


@pytest.mark.parametrize(
    "usage", [{"input_tokens": None, "output_tokens": 9}, {"output_tokens": 9}]
)
def test_a_missing_input_count_is_left_out_and_is_no_saving(machine, usage):
    whole = [line(arm, n, pairSeq=n) for arm in ("passthrough", "treatment") for n in (0, 1)]
    torn = [line("passthrough", 2, pairSeq=2), line("treatment", 2, pairSeq=2, usage=usage)]

    summary = analyse(machine, a=whole + torn)

    assert (summary["nTurns"], summary["nSkipped"]) == (5, 1)
    assert (summary["tokens"]["nPairs"], summary["tokens"]["pctLessPaired"]) == (2, 0)
    assert "from line 6: a usage whose input_tokens is null" in summary["warnings"][0]


def test_two_runs_may_use_the_same_pair_numbers(machine):
    run = [line(arm, n, pairSeq=n) for arm in ("passthrough", "treatment") for n in (0, 1)]
    assert analyse(machine, monday=run, tuesday=run)["tokens"]["nPairs"] == 4


def test_warmup_keeps_the_true_gap_and_a_ping_counts_up_to_its_turn(machine):
    turns = [line("treatment", second) for second in (900, 0, 300)]
    pings = [line("treatment-ping", second) for second in (0, 200, 300, 1000)]
    summary = analyse(machine, "--warmup", 1, a=turns + pings)
    assert (summary["nTurns"], summary["nDiscarded"], summary["nPings"]) == (2, 1, 4)
    assert csv_column(machine, "gapMs") == ["300000", "600000"]
    assert csv_column(machine, "pingsSincePrevTurn") == ["2", "0"]
    assert csv_column(machine, "msSinceLastPing") == ["0", ""]
    assert summary["priced"]["treatmentUsdPerTurnWithPings"] == 300


def test_coverage_gives_each_arms_span_in_utc(machine):
    late = line("treatment", ts="2026-09-01T03:00:00+02:00")
    analyse(machine, a=[line("passthrough"), line("treatment", 600), late])
    coverage = json.loads((machine.project / "out/manifest.json").read_text())["coverage"]
    assert [(arm["arm"], arm["maxTs"], arm["spanMs"]) for arm in coverage] == [
        ("passthrough", "2026-09-01T00:00:00.000Z", 0),
        ("treatment", "2026-09-01T01:00:00.000Z", 3_000_000),
    ]


def test_broken_lines_are_counted_and_never_stop_the_report(machine):
    good = ["\ufeff" + line("passthrough").replace("\n", "\r\n"), "\n", line("Treatment")]
    bad = [
        "[1]\n",
        '{"ts": "2026-09-01"}\n',
        line("other"),
        line("treatment", ts="yesterday"),
        line("treatment", fresh=-1),
        line("treatment", pad="x" * 3_000_000),
        '{"x":' + "[" * 100_000 + "\n",
        line("treatment")[:40],
    ]
    summary = analyse(machine, a=good + bad)
    assert (summary["nTurns"], summary["nSkipped"]) == (2, len(bad))
    assert "skipped 8 lines, from line 4" in summary["warnings"][0]


def test_an_unknown_model_has_tokens_but_no_cost(machine):
    lines = [line(arm, n, model="no-such") for arm in ("passthrough", "treatment") for n in (0, 1)]
    summary = analyse(machine, a=lines)
    assert summary["tokens"]["pctLessPerTurn"] == 0
    assert summary["priced"]["unpricedModels"] == ["no-such"]
    assert summary["priced"]["treatmentUsd"] is summary["priced"]["pctLessUsd"] is None
    assert set(csv_column(machine, "usd_estimate")) == {""}
    assert "no detectable change" in (machine.project / "out/report.md").read_text()


def test_unpriced_pings_are_not_free(machine):
    ping = line("treatment-ping", model="no-such")
    priced = analyse(machine, a=[line("passthrough"), line("treatment", fresh=50), ping])["priced"]
    assert (priced["pctLessUsd"], priced["pctLessUsdWithPings"]) == (50, None)


def test_one_arm_gives_no_saving(machine):
    summary = analyse(machine, a=[line("treatment")])
    assert summary["tokens"]["reclaimedPerTurn"] is None
    assert "only treatment turns" in summary["warnings"][0]


def test_200_turns_an_arm_need_no_warning(machine):
    lines = [line(arm, n) for arm in ("passthrough", "treatment") for n in range(200)]
    assert analyse(machine, a=lines)["warnings"] == []


def test_a_label_names_the_profile_once_and_stays_text(machine):
    name = "@<b>|[a](b)*c*"
    summary = analyse(machine, "--label", f"{name}=~/a.ndjson", a=[line("treatment", model="=1")])
    assert [arm["knobProfile"] for arm in summary["tokens"]["perArm"]] == [name]
    assert csv_column(machine, "knobProfile") + csv_column(machine, "model") == [f"'{name}", "'=1"]
    page = MarkdownIt().enable("table").render((machine.project / "out/report.md").read_text())
    assert "<td>@&lt;b&gt;|[a](b)*c*</td>" in page


@pytest.mark.parametrize(
    ("words", "lines", "said"),
    [
        ([], [], "no turns"),
        ([], ["ts,arm\n"], "not JSON"),
        (["--warmup", 1], [line("treatment")], "drops all"),
        (["."], [line("treatment")], "holds no .ndjson"),
        (["missing.ndjson"], [line("treatment")], "missing.ndjson"),
    ],
)
def test_unusable_input_is_explained_and_writes_nothing(machine, words, lines, said):
    assert said in analyse(machine, *words, a=lines, code=1)["error"]
    assert not (machine.project / "out").exists()


def test_the_report_never_overwrites_a_log(machine):
    path = machine.write("summary.json", line("treatment"))
    machine.run("turnlog", "--out", machine.home, path, code=1)
    assert path.read_text() == line("treatment")


values = st.none() | st.integers() | st.text() | st.datetimes().map(datetime.isoformat)
records = st.fixed_dictionaries(
    {"arm": st.sampled_from(log.ARMS), "ts": values},
    optional={"usage": values | st.fixed_dictionaries({"input_tokens": values})},
)
junk = st.binary().map(lambda raw: b"!" + raw.replace(b"\n", b"").replace(b"\r", b""))


@given(st.lists(records.map(lambda record: json.dumps(record).encode()) | junk))
def test_every_line_is_either_read_or_counted_as_skipped(tmp_path_factory, lines):
    found = log.Log(tmp_path_factory.getbasetemp() / "any.ndjson", "any")
    found.path.write_bytes(b"\n".join(lines))
    log.read(found)
    assert len([log.iso(request.ms) for request in found.requests]) + found.skipped.total() == len(
        lines
    )


def test_a_few_pairs_among_many_turns_neither_upgrade_the_money_nor_pass_for_enough(machine):
    arms = ("passthrough", "treatment")
    pairs = [line(arm, n, pairSeq=n) for arm in arms for n in range(2)]
    others = [line(arm, n) for arm in arms for n in range(2, 200)]
    assert analyse(machine, a=pairs)["priced"]["label"] == "benchmark_counterfactual"

    summary = analyse(machine, a=pairs + others)

    assert summary["label"] == "benchmark_counterfactual"
    assert summary["priced"]["label"] == "observed"
    assert "net of pings (all turns, observed)" in (machine.project / "out/report.md").read_text()
    (warning,) = summary["warnings"]
    assert "rests on 2 pairs" in warning


def test_a_log_beside_its_copy_is_a_warning(machine):
    lines = [line(arm, n) for arm in ("passthrough", "treatment") for n in range(100)]

    (warning,) = analyse(machine, a=lines, copy=lines)["warnings"]

    assert "Counted more than once: 200 records" in warning


def test_out_may_start_with_a_tilde_and_may_not_be_a_file(machine):
    path = machine.write("a.ndjson", line("treatment"))

    machine.run("turnlog", "--out=~/report", path)

    assert json.loads(machine.read("report/summary.json"))["nTurns"] == 1
    assert "is a file" in machine.run("turnlog", "--out", path, path, code=1).stderr


@pytest.mark.parametrize("name", ["manifest.json", "report.md"])
def test_a_file_of_the_users_is_not_replaced_and_an_earlier_report_is(machine, name):
    own = machine.write(machine.project / "out" / name, '{"name": "shop"}')
    before = sorted(own.parent.iterdir())

    assert name in analyse(machine, code=1, a=[line("treatment")])["error"]
    assert (own.read_text(), sorted(own.parent.iterdir())) == ('{"name": "shop"}', before)

    own.unlink()
    analyse(machine, a=[line("treatment")])
    assert analyse(machine, a=[line("treatment"), line("treatment", 1)])["nTurns"] == 2
