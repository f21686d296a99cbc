"""keep-warm and prune: their replays, their choice, and the pings that were really sent."""

import json
import random
import re
import shutil
import time

import pytest
from pytest import approx
from support.conversations import OUTPUT, READ, WRITE, attachment, price_file
from support.pauses import REPLY, Step, ping_cost, reads, record, rewrite_cost
from support.transcripts import DAY, iso

from tokenmax.adapters.claude import pauses as rules
from tokenmax.audit.pauses import LEAST_PRUNED, RECENT_CALLS
from tokenmax.resources import resource

PREFIX = 100_000
BREAKS = [Step(7), *reads(2, 500)] * 12
# Long enough between them that no ping would reach.
NIGHTS = [*reads(12), Step(600), *reads(20, 100), Step(600), *reads(20, 100)]


def priced(audit, setting, *words):
    return audit("claude", "--set", setting, *words)["levers"][setting.partition("=")[0]]


def figures(lever):
    return [lever[f"beyond_default{end}_usd"] for end in ("_low", "", "_high")]


def tune(machine, *words):
    """Returns a time after it."""
    (machine.home / ".claude").mkdir(exist_ok=True)
    machine.run("tune", "claude", "--yes", *words)
    return time.time() + 1


def chosen(audited):
    return set(audited["recommended"]["levers"]) - {"lean"}


def test_pings_save_the_rewrite_and_are_paid_after_the_last_request_too(machine, audit):
    record(machine.home, [Step(12)])

    lever = priced(audit, "keep-warm=3")

    pings = ping_cost(PREFIX, 2) + ping_cost(PREFIX + REPLY, 3)
    expected = [holds * rewrite_cost(PREFIX + REPLY) - pings for holds in (0.8, 0.93, 1)]
    assert figures(lever) == approx(expected)


@pytest.mark.parametrize(
    "step",
    [
        Step(30),
        Step(12, lines=({"type": "cost-state"},)),
        Step(12, lines=(attachment("hook_success", hookEvent="SessionStart"),)),
        Step(12, lines=({"type": "progress", "data": {"hookEvent": "SessionStart"}},)),
        Step(12, version="2.1.359"),
    ],
    ids=["too long", "an exit", "a start's hook", "its progress", "an update"],
)
def test_pings_only_cost_in_a_pause_that_they_do_not_bridge(machine, audit, step):
    record(machine.home, [step])

    lost = ping_cost(PREFIX, 2) + ping_cost(PREFIX + REPLY, 2)
    assert figures(priced(audit, "keep-warm=2")) == approx([-lost] * 3)


@pytest.mark.parametrize(
    "fields",
    [
        {"entrypoint": "sdk-cli"},
        {"entrypoint": "claude-vscode"},
        {"sessionKind": "bg"},
        {"model": "claude-haiku-4-5"},
        {"prefix": 5_000},
    ],
    ids=str,
)
def test_no_ping_is_replayed_where_the_mod_sends_none(machine, audit, fields):
    record(machine.home, BREAKS[:15], **fields)

    lever = priced(audit, "keep-warm=3")
    assert figures(lever) == [0, 0, 0]
    assert "They are sent only in a terminal that you attend" in lever["reason"]


@pytest.mark.parametrize(
    ("tool", "minutes", "is_bridged"),
    [("Agent", 30, True), ("Bash", 10, True), ("Bash", 30, False), ("Edit", 10, False)],
)
def test_pings_go_on_while_something_runs(machine, audit, tool, minutes, is_bridged):
    record(machine.home, [Step(), Step(minutes, tool), Step(minutes, tool)])

    assert (priced(audit, "keep-warm=1")["beyond_default_low_usd"] > 0) == is_bridged


def test_a_pauses_pings_never_cost_more_than_the_rewrite(machine, audit):
    record(machine.home, [])

    assert priced(audit, "keep-warm=12")["saving_usd"] == approx(-ping_cost(PREFIX, 11))


@pytest.mark.parametrize(
    ("steps", "lifetime", "levers"),
    [
        (BREAKS, 300, {"keep-warm"}),
        ([Step(58), *reads(2, 500)] * 12, 300, {"cache-ttl"}),
        ([Step(1), *reads(2, 500)] * 12, 300, set()),
        ([Step(70), *reads(2, 500)] * 12, 3600, set()),
    ],
    ids=["short pauses", "longer ones", "none", "an hour's cache"],
)
def test_tune_chooses_pings_or_the_hour_and_then_nothing(machine, audit, steps, lifetime, levers):
    record(machine.home, steps, lifetime=lifetime)
    audited = audit("claude")

    tune(machine)

    assert chosen(audited) == levers
    settings = json.loads(machine.read(".claude/settings.json"))
    pings = settings.get("env", {}).get("TOKENMAX_KEEP_WARM")
    assert pings == ("1" if "keep-warm" in levers else None)
    assert ("promptCacheTtl" in settings) == ("cache-ttl" in levers)
    assert machine.json("tune", "claude", "--yes")["changed_files"] == []
    if lifetime > 300:
        offer = audited["levers"]["keep-warm"]
        assert (offer["verdict"], offer["beyond_default_low_usd"] > 0) == ("your choice", True)


def test_a_lucky_month_does_not_set_pings_that_lose_over_the_whole_history(machine, audit):
    record(machine.home, [Step(7), *reads(9, 100)])
    record(machine.home, [Step(600)] * 40, start=time.time() - 90 * DAY)

    lever = audit("claude")["levers"]["keep-warm"]

    assert (lever["verdict"], lever["beyond_default_low_usd"] > 0) == ("your choice", True)
    assert "Over all of your history, this would have cost" in lever["reason"]


def test_behind_a_gateway_pings_are_only_offered(machine, audit):
    record(machine.home, BREAKS)
    machine.env["ANTHROPIC_BASE_URL"] = "https://gateway.example"

    assert audit("claude")["levers"]["keep-warm"]["verdict"] == "your choice"


def test_a_prune_drops_all_but_the_last_five_results_from_every_later_request(machine, audit):
    record(machine.home, [*reads(9), Step(600), Step(), Step()], prefix=20_000)

    low, middle, high = figures(priced(audit, "prune"))

    gone = 4 * (5000 - rules.STUB_CHARACTERS / 4)
    assert high == approx(gone * (WRITE + 2 * READ) / 1e6)
    assert low < middle < 0.81 * high


@pytest.mark.parametrize(
    "steps",
    [
        [*reads(9), Step(4)],
        [*reads(7), Step(600)],
        [*reads(9, tool="Agent"), Step(600)],
        [*reads(200, 140), Step(600)],
        [*reads(9), Step(600, "Edit")],
        [*reads(9), Step(600, lines=({"type": "cost-state"},))],
    ],
    ids=["warm", "too little", "reports", "short results", "within a turn", "a restart"],
)
def test_no_prune_is_replayed_where_the_mod_makes_none(machine, audit, steps):
    record(machine.home, [*steps, Step()], prefix=20_000)

    assert figures(priced(audit, "prune")) == [0, 0, 0]


@pytest.mark.parametrize(
    ("kind", "is_pruned"), [("total_tokens_reminder", True), ("nested_memory", False)]
)
def test_an_attachment_keeps_its_result_unless_it_is_the_countdown(machine, audit, kind, is_pruned):
    step = Step(tool="Read", tokens=5000, lines=(attachment(kind),))
    record(machine.home, [*[step] * 9, Step(600), Step()], prefix=20_000)

    assert (priced(audit, "prune")["beyond_default_usd"] > 0) == is_pruned


def test_pings_that_bridge_a_pause_leave_nothing_for_a_prune(machine, audit):
    record(machine.home, [*reads(12), *BREAKS], prefix=20_000)
    alone = priced(audit, "prune")["beyond_default_usd"]
    details = machine.run("audit", "--details").stdout
    assert re.search(r"prune: your choice, .*, \$0.00 on top", details)

    tune(machine, "--set", "keep-warm=1")

    assert alone > 0
    assert figures(priced(audit, "prune")) == [0, 0, 0]


def test_the_mode_in_force_or_the_flag_decides_on_prune(machine, audit):
    record(machine.home, NIGHTS, prefix=20_000)
    assert audit("claude")["levers"]["prune"]["verdict"] == "your choice"
    assert chosen(audit("claude", "--mode", "aggressive")) == {"prune"}
    shown = machine.run("audit", "claude", "--mode", "aggressive").stdout
    assert shown.endswith("Next: tokenmax tune claude --mode aggressive\n")

    machine.run("install", "claude", "--mode", "aggressive", "--yes")

    assert chosen(audit("claude")) == {"prune"}
    assert chosen(audit("claude", "--mode", "stable")) == set()


def test_tunes_mode_changes_only_what_it_sets(machine):
    record(machine.home, NIGHTS, prefix=20_000)
    machine.run("install", "claude", "--yes")

    done = machine.run("tune", "claude", "--mode", "aggressive", "--yes")

    settings = json.loads(machine.read(".claude/settings.json"))
    assert (settings["env"]["TOKENMAX_PRUNE"], "hooks" in settings) == ("1", False)
    assert "leaves the mode" not in done.stderr
    assert machine.json("tune", "claude", "--mode", "aggressive", "--yes")["changed_files"] == []


@pytest.mark.parametrize("by_file", [False, True])
def test_install_tunes_for_the_mode_that_it_installs(machine, by_file):
    record(machine.home, NIGHTS, prefix=20_000)
    if by_file:
        machine.write(
            ".tokenmax/config.toml", 'format = 1\nagents = ["claude"]\nmode = "aggressive"\n'
        )

    machine.run("install", "claude", "--tune", "--yes", *["--mode=aggressive"] * (not by_file))

    assert "TOKENMAX_PRUNE" in json.loads(machine.read(".claude/settings.json"))["env"]


@pytest.mark.parametrize("is_set", [False, True])
@pytest.mark.parametrize("cause", ["hooks off", "old release", "switched itself off"])
def test_a_mod_that_cannot_act_is_credited_with_nothing(machine, audit, cause, is_set):
    record(machine.home, BREAKS)
    assert chosen(audit("claude")) == {"keep-warm"}
    if is_set:
        tune(machine, "--set", "keep-warm=1")
    if cause == "hooks off":
        machine.env["CLAUDE_CODE_SAFE_MODE"] = "1"
    elif cause == "old release":
        machine.add_script("claude", "echo 2.1.250")
    else:
        machine.write(".tokenmax/keep-warm.json", '{"format": 1, "failures": 2}')

    audited = audit("claude")

    lever = audited["levers"]["keep-warm"]
    assert lever["verdict"] == ("set, but overridden" if is_set else "not worth changing")
    assert (lever["saving_usd"], lever["beyond_default_usd"]) == (None, None)
    assert "keep-warm" not in audited["in_force"]
    assert chosen(audited) == {"cache-ttl"}


@pytest.mark.parametrize("cause", ["deleted", "only the settings are synced"])
def test_tune_brings_back_a_mod_that_is_missing(machine, audit, cause):
    record(machine.home, BREAKS)
    mod = machine.home / ".claude/skills/tokenmax/hooks/register.js"
    if cause == "deleted":
        tune(machine)
        mod.unlink()
    else:
        machine.write(".claude/settings.json", '{"env": {"TOKENMAX_KEEP_WARM": "3"}}')
    assert chosen(audit("claude")) == {"keep-warm"}

    tune(machine)

    assert mod.exists()
    assert not chosen(audit("claude"))
    pings = json.loads(machine.read(".claude/settings.json"))["env"]["TOKENMAX_KEEP_WARM"]
    assert pings == ("1" if cause == "deleted" else "3")


def test_a_value_of_the_users_own_is_overridden_where_the_mod_cannot_act(machine, audit):
    record(machine.home, BREAKS)
    own = {"env": {"TOKENMAX_KEEP_WARM": "3"}, "disableAllHooks": True}
    machine.write(".claude/settings.json", json.dumps(own))

    assert audit("claude")["levers"]["keep-warm"]["verdict"] == "set, but overridden"


def test_real_pings_are_shown_beside_the_pauses_that_ended_in_a_hit(machine, audit):
    start = tune(machine, "--set", "keep-warm=2")
    steps = [Step(12, pings=2), Step(7, pings=1, is_lost=True), Step(40, pings=2), Step()]
    record(machine.home, steps, start=start, last_pings=2)

    audited = audit("claude")

    read = 2 * PREFIX + (PREFIX + REPLY) + 2 * (PREFIX + 2 * REPLY) + 2 * (PREFIX + 4 * REPLY)
    cost, outcome = (read * READ + 7 * OUTPUT) / 1e6, audited["in_force"]["keep-warm"]
    assert outcome["pings"] == {
        "requests": 7,
        "cost_usd": approx(cost),
        "pauses_hit": 1,
        "pauses_missed": 2,
        "tokens_kept": PREFIX,
        "rewrites_avoided_usd": approx(rewrite_cost(PREFIX)),
        "label": "provider_reported",
    }
    assert outcome["saving_usd"] == approx(rewrite_cost(PREFIX) - cost)
    assert (audited["by_cause"]["pings"], audited["by_cause"]["subagents"]) == (approx(cost), 0)
    assert audited["replayed_usd"] == approx(audited["cost_usd"])
    text = " ".join(machine.run("audit", "--prices", price_file(machine)).stdout.split())
    assert "7 pings cost $0.07, and 1 of 3 long pauses ended in a cache hit" in text


@pytest.mark.parametrize("has_earlier_pauses", [False, True])
def test_wasted_pings_are_a_reason_to_stop_unless_the_history_says_otherwise(
    machine, has_earlier_pauses
):
    if has_earlier_pauses:
        record(machine.home, BREAKS)
    record(machine.home, [], start=tune(machine, "--set", "keep-warm=2"), last_pings=2)

    shown = machine.run("audit").stdout

    assert "keep-warm -$0.06" in shown
    assert ("--unset keep-warm" in shown) != has_earlier_pauses


def test_a_resumed_conversations_pings_count(machine, audit):
    start = tune(machine, "--set", "keep-warm=2")
    record(machine.home, [Step(120), Step(7, pings=1)], start=start - 3600)

    assert audit("claude")["in_force"]["keep-warm"]["pings"]["pauses_hit"] == 1


def test_long_pauses_without_a_ping_show_that_the_mod_is_not_running(machine, audit):
    record(machine.home, [Step(20)] * 3, start=tune(machine, "--set", "keep-warm=2"))

    outcome = audit("claude")["in_force"]["keep-warm"]

    assert outcome["saving_usd"] is None
    assert "No ping was sent in 3 long pauses" in outcome["reason"]


@pytest.mark.parametrize("scope", ["user", "project"])
def test_a_history_with_pings_and_prunes_is_not_credited_twice(machine, audit, scope):
    start = tune(machine, "--scope", scope, "--set", "keep-warm=1", "--set", "prune")
    steps = [*reads(12), *[Step(7, pings=1)] * 9, Step(600, pings=1, pruned=30_000), *reads(9, 99)]
    record(machine.home, steps, prefix=20_000, start=start, cwd=str(machine.project))

    audited = audit("claude", "--mode", "aggressive", "--set", "keep-warm=1")

    assert chosen(audited) == set()
    assert [audited["levers"][name]["saving_usd"] for name in ("keep-warm", "prune")] == [0, 0]
    outcome = audited["in_force"]["prune"]
    assert outcome["high_usd"] == approx(30_000 * (WRITE + 9 * READ) / 1e6, rel=0.01)
    assert outcome["low_usd"] < outcome["saving_usd"] < outcome["high_usd"]
    # The copies are no requests, and a prune is no compaction.
    assert audited["requests"] == len(steps) + 1 + 10
    assert (audited["compactions"]["count"], audited["by_cause"]["compaction"]) == (0, 0)


def test_once_pings_are_taken_back_their_saving_is_offered_again(machine, audit):
    record(machine.home, [Step(7, pings=1), *reads(2, 500)] * 12)

    audited = audit("claude")

    assert chosen(audited) == {"keep-warm"}
    assert audited["levers"]["keep-warm"]["saving_usd"] <= 0


def test_pings_and_waits_outlast_their_transcripts(machine, audit):
    start = tune(machine, "--set", "keep-warm=2")
    record(machine.home, [*NIGHTS, Step(10, "Agent")], prefix=20_000)
    record(machine.home, BREAKS, entrypoint="claude-vscode")
    record(machine.home, [Step(12, pings=2)], start=start, last_pings=2)
    before = audit("claude")

    shutil.rmtree(machine.home / ".claude/projects")

    after = audit("claude")
    assert after["in_force"]["keep-warm"]["pings"]["requests"] == 4
    for key, lever in (("in_force", "keep-warm"), ("levers", "keep-warm"), ("levers", "prune")):
        assert after[key][lever] == before[key][lever]


def test_bench_counts_pings_as_money_and_not_as_work(machine):
    now = time.time()
    quiet = [Step(tool="Read", tokens=9000), Step(), Step()]
    record(machine.home, quiet, start=now - 7200)
    record(machine.home, [*quiet[:2], Step(30, pings=6)], start=now - 3600, last_pings=3)
    words = "bench", "claude", "--split", iso(now - 5400), "--prices", price_file(machine)

    claude = machine.json(*words)["agents"]["claude"]

    before, after = claude["before"], claude["after"]
    assert (before["requests"], after["requests"], claude["pings"]["requests"]) == (4, 13, 9)
    assert after["cost_usd"] - before["cost_usd"] == approx(claude["pings"]["cost_usd"], abs=1e-5)
    for key in ("median_input_tokens", "median_output_tokens", "cache_read_ratio"):
        assert after[key] == before[key]
    assert claude["step_change"]["input_tokens_pct"] == 0
    assert re.search(r"of which pings +0 +9", machine.run(*words).stdout)


@pytest.mark.parametrize("seed", range(4))
def test_on_any_history_the_choice_loses_nothing_and_is_final(machine, seed):
    rng = random.Random(seed)
    for _ in range(4):
        turns = range(rng.randint(1, 14))
        waits = (Step(rng.choice((1, 6, 9, 14, 25, 50, 200))) for _ in turns)
        steps = [it for wait in waits for it in (*reads(rng.randint(0, 9), 3000), wait)]
        record(machine.home, steps, prefix=25_000, model="claude-opus-5-6")
    words = "claude", "--mode", "aggressive"

    audited = machine.json("audit", *words)["agents"]["claude"]
    machine.run("tune", *words, "--yes")

    assert chosen(audited)
    assert all(figures(audited["levers"][name])[0] > 0 for name in chosen(audited))
    assert machine.json("tune", *words, "--yes")["changed_files"] == []


def test_the_replay_has_the_mods_own_numbers():
    mod = resource("templates/mod/register.js").read_text(encoding="utf-8")
    numbers = {
        "LEAST_CONTEXT": rules.PINGING.least_context,
        "PINGS_WHILE_RUNNING": rules.PINGING.while_running,
        "LEAST_PRUNED_TOKENS": LEAST_PRUNED,
        "RECENT_CALLS": RECENT_CALLS,
        "SHORT_CHARACTERS": rules.SHORT_CHARACTERS,
        "ONE_READ_CHARACTERS": rules.ONE_READ_CHARACTERS,
    }
    for name, number in numbers.items():
        assert f"const {name} = {number:_};" in mod
    short, hour = (rules.PINGING.every(lifetime) * 1000 for lifetime in (300, 3600))
    assert f'"5m": {short:_}, "1h": {hour:_}' in mod
    assert rules.PRUNE_NOTICE.removeprefix("<command-args>") in mod
    assert rules.KEPT_TOOLS.pattern in re.sub(r'" \+\s+"', "", mod)
