"""OpenCode's levers are replayed and chosen by the same rules as the other agents'."""

import json
import time

import pytest
from support.opencode import RELEASES, SONNET, Step, Writer

CONFIG = ".config/opencode/opencode.json"
LONG = [Step(3000)] * 250
WITH_PAUSES = [Step(30_000), *[Step(), Step(pause=50 * 60)] * 12]
WITH_SHORT_PAUSES = [Step(30_000), *[Step(), Step(), Step(), Step(pause=7 * 60)] * 12]


def use(machine, release, *conversations, **options):
    machine.add_script("opencode", f"echo {RELEASES[release]}")
    (machine.home / CONFIG).parent.mkdir(parents=True, exist_ok=True)
    with Writer(machine.home, release) as writer:
        return [writer.converse(steps, **options) for steps in conversations]


def audit(machine, *words):
    return machine.json("audit", "opencode", *words)["agents"]["opencode"]


def cost(machine):
    return machine.json("bench", "opencode")["agents"]["opencode"]["cost_usd"]


@pytest.mark.parametrize(
    ("release", "steps", "levers"),
    [
        (1, LONG, {"compact-at"}),
        (2, LONG, {"compact-at"}),
        (1, WITH_PAUSES, set()),
        (2, WITH_PAUSES, {"cache-ttl"}),
        (1, WITH_SHORT_PAUSES, set()),
        (2, WITH_SHORT_PAUSES, {"keep-warm"}),
    ],
)
def test_tune_sets_what_the_audit_recommends_and_then_nothing(machine, release, steps, levers):
    use(machine, release, steps)
    before = audit(machine)

    machine.run("tune", "opencode", "--yes")
    tuned, after = machine.snapshot(), audit(machine)
    machine.run("tune", "opencode", "--yes")

    recommended = {
        name: before["levers"][name]["value"] for name in before["recommended"]["levers"]
    }
    assert recommended.keys() - {"lean"} == levers
    assert {name: each["value"] for name, each in after["in_force"].items()} == recommended
    assert after["recommended"]["levers"] == []
    assert machine.read(CONFIG) == tuned[f"home/{CONFIG}"][1]


@pytest.mark.parametrize("steps", [LONG, WITH_PAUSES, WITH_SHORT_PAUSES])
@pytest.mark.parametrize("recorded", ["local", "1.19.5"])
def test_nothing_that_depends_on_an_uncertain_release_is_recommended(machine, steps, recorded):
    use(machine, 2, steps)
    machine.remove_program("opencode")
    with Writer(machine.home, 2) as writer:
        writer.db.executescript(f"UPDATE session_v2 SET version = '{recorded}'")

    assert set(audit(machine)["recommended"]["levers"]) <= {"lean"}


def test_release_1_is_only_offered_the_hour(machine):
    use(machine, 1, WITH_PAUSES)

    hour = audit(machine)["levers"]["cache-ttl"]

    assert (hour["verdict"], hour["low_usd"] > 0) == ("your choice", True)
    assert "subscription" not in hour["reason"]


def test_another_provider_is_no_obstacle_to_the_hour_and_gains_nothing_from_it(machine):
    use(machine, 2, WITH_PAUSES)
    alone = audit(machine)["levers"]["cache-ttl"]
    use(machine, 2, WITH_PAUSES, model="openai/gpt-5.4")

    beside = audit(machine)["levers"]["cache-ttl"]

    assert (beside["verdict"], beside["saving_usd"]) == ("recommended", alone["saving_usd"])


def test_pings_are_only_offered_where_another_provider_would_get_them_too(machine):
    use(machine, 2, WITH_SHORT_PAUSES)
    use(machine, 2, [Step()], model="github-copilot/gpt-5.4")

    pings = audit(machine)["levers"]["keep-warm"]

    assert (pings["verdict"], "github-copilot" in pings["reason"]) == ("your choice", True)


def test_subagents_pay_for_the_hour_too(machine):
    (parent,) = use(machine, 2, WITH_PAUSES)
    alone = audit(machine)["levers"]["cache-ttl"]["saving_usd"]
    use(machine, 2, [Step(0)], parent=parent)

    beside = audit(machine)["levers"]["cache-ttl"]["saving_usd"]

    assert alone - beside == pytest.approx(10_000 * (4 - 2.5) / 1e6)


def test_writes_are_priced_for_the_hour_just_while_it_was_set(machine):
    one = (10_000 * 2.5 + 100 * 10) / 1e6
    use(machine, 2, [Step()])
    machine.run("tune", "opencode", "--set", "cache-ttl=1h", "--yes")
    use(machine, 2, [Step(pause=0)], start=time.time())
    during = cost(machine)
    machine.run("tune", "opencode", "--unset", "cache-ttl", "--yes")
    use(machine, 2, [Step(pause=0)], start=time.time())

    assert during == pytest.approx(2 * one + 10_000 * 1.5 / 1e6)
    assert cost(machine) == audit(machine)["cost_usd"] == pytest.approx(during + one)


@pytest.mark.parametrize(("release", "write"), [(1, 2.5), (2, 4)])
def test_the_users_own_hour_counts_where_the_release_takes_its_key(machine, release, write):
    use(machine, release, [Step()])
    cost(machine)
    own = {"provider": {"anthropic": {"options": {"cache": {"ttl": "1h"}}}}}
    machine.write(CONFIG, json.dumps(own))

    assert cost(machine) == pytest.approx((10_000 * write + 100 * 10) / 1e6)


@pytest.mark.parametrize("lever", ["cache-ttl", "keep-warm"])
def test_a_lever_for_pauses_stays_once_its_hits_are_in_the_history(machine, lever):
    steps = WITH_PAUSES if lever == "cache-ttl" else WITH_SHORT_PAUSES
    use(machine, 2, steps)
    machine.run("tune", "opencode", "--yes")
    assert machine.json("audit", "opencode")["warnings"] == []
    use(machine, 2, steps, start=time.time(), lifetime=3600)

    report = machine.json("audit", "opencode", "--until", "2100-01-01")

    found = report["agents"]["opencode"]
    assert found["recommended"]["levers"] == []
    has_warning = any("leave no record" in each for each in report["warnings"])
    if lever == "cache-ttl":
        assert (found["in_force"][lever]["low_usd"] > 0, has_warning) == (True, False)
    else:
        assert (found["in_force"][lever]["saving_usd"], has_warning) == (None, True)


@pytest.mark.parametrize("tokens", [400, 3000])
def test_release_1_pays_for_its_summary_anew_with_each_result_cut(machine, tokens):
    savings = {}
    for release in (1, 2):
        use(machine, release, [Step(tokens)] * (250_000 // (tokens + 100)))
        lever = audit(machine, "--set", "compact-at=200000")["levers"]["compact-at"]
        savings[release] = lever["saving_usd"]
        (machine.home / ".local/share/opencode/opencode.db").unlink()

    sent = 190_000 * min(500 / tokens, 1)
    assert savings[2] - savings[1] == pytest.approx((sent * 2.5 - 200_000 * 0.1) / 1e6, rel=0.06)


def test_a_model_with_an_unknown_window_gets_no_limit(machine):
    use(machine, 2, LONG, model="gateway/big")
    file = machine.write("p.toml", '[models."gateway/big"]\ninput = 3\ncache_read = 1\noutput = 9')

    assert "compact-at" not in audit(machine, "--prices", file)["recommended"]["levers"]


def test_side_model_and_effort_are_only_offered(machine):
    (parent,) = use(machine, 2, [Step(tool="subagent")] * 3)
    use(machine, 2, [Step()] * 20, parent=parent, model=SONNET)

    levers = audit(machine)["levers"]

    assert [levers[name]["verdict"] for name in ("side-model", "effort")] == ["your choice"] * 2
    assert levers["side-model"]["low_usd"] > 0
