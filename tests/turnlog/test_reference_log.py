"""A synthetic log, against the figures that clawback's own analyzer gives for it."""

import csv
import json
from pathlib import Path

import pytest
from support.machine import Machine

FIXTURES = Path(__file__).parents[1] / "fixtures" / "turnlog"
LOG = FIXTURES / "turns.ndjson"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("turnlog"))
    lines = LOG.read_text().splitlines(keepends=True)
    for profile in ("keepalive-5m", "ttl-1h"):
        own = [line for line in lines if json.loads(line)["knobProfile"] == profile]
        machine.write(f"logs/{profile}.ndjson", "".join(own))
    machine.run("turnlog", "--out", "oneFile", LOG)
    machine.run("turnlog", "--out", "twoProfiles", machine.home / "logs")
    return machine.project


def load(folder, name="summary.json"):
    return json.loads((folder / name).read_text())


def assert_holds(found, expected):
    """`found` may have more keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("case", ["oneFile", "twoProfiles"])
def test_figures(reports, case):
    summary, expected = load(reports / case), EXPECTED[case]
    for key in ("nTurns", "nPings", "tokens", "prefixFragmentation"):
        assert_holds(summary[key], expected[key])
    assert_holds(summary["arms"], expected["pingCoverage"])
    assert_holds(summary["priced"], EXPECTED["priced"]["all"])
    reference = EXPECTED["reclaimedPerTurnCI"][case]
    assert summary["tokens"]["reclaimedPerTurnCI"] == pytest.approx(reference, rel=0.06)


def test_pings_can_turn_a_profiles_saving_into_a_loss(reports):
    profiles = load(reports / "twoProfiles")["priced"]["perProfile"]
    assert_holds(profiles, [EXPECTED["priced"][name] for name in ("keepalive-5m", "ttl-1h")])


def test_keys_and_columns(reports):
    summary, manifest = load(reports / "oneFile"), load(reports / "oneFile", "manifest.json")
    assert set(summary) >= set(EXPECTED["summaryKeys"])
    assert list(summary["arms"][0]) == EXPECTED["summaryArmKeys"]
    assert list(summary["savings"][0]) == EXPECTED["summarySavingsKeys"]
    assert set(manifest) >= set(EXPECTED["manifestKeys"])
    header, *rows = csv.reader((reports / "oneFile/report.csv").read_text().splitlines())
    assert ",".join(header) == EXPECTED["reportCsvHeader"]
    assert len(rows) == EXPECTED["reportCsvRows"]


def test_strata_add_up_to_the_cost_with_pings(reports):
    arms = [arm for arm in load(reports / "twoProfiles")["arms"] if arm["arm"] == "treatment"]
    total = sum(arm["netUsdPerTurn"] * arm["nTurns"] for arm in arms)
    priced = EXPECTED["priced"]["all"]
    assert total == pytest.approx(priced["treatmentUsd"] + priced["pingUsd"])


def test_the_report_sets_money_beside_the_headline_and_warns(reports):
    text = (reports / "oneFile/report.md").read_text()
    for words in ("75.5% less", "net of pings: 28.8% less", "Under 200 turns", "| insufficient |"):
        assert words in text


def test_the_same_input_gives_the_same_bytes(reports, machine):
    machine.run("turnlog", "--out", "again", LOG)
    for first in (reports / "oneFile").iterdir():
        one, other = (
            [line for line in path.read_bytes().split(b"\n") if b"generatedAt" not in line]
            for path in (first, machine.project / "again" / first.name)
        )
        assert one == other
