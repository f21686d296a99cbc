"""What the settings modules answer where no run of the agent can show it."""

import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.agents import AGENTS, host_of
from support.levers import CLAUDE, CODEX

from tokenmax.recipes.settings import HOOK_BYTES, settings_of

PLAN = {"oauthAccount": {"billingType": "stripe_subscription"}}


def in_force(machine, agent="claude", *limit):
    return settings_of(agent, host_of(machine), *limit)


@pytest.mark.parametrize(
    ("model", "env", "offered", "is_sure"),
    [
        ("claude-sonnet-4-20250514", {}, ["5m", "1h"], True),
        ("claude-sonnet-4-20250514", {"CLAUDE_CODE_USE_BEDROCK": "1"}, ["5m"], True),
        ("opus", {"ANTHROPIC_BASE_URL": "https://api.anthropic.com/"}, ["5m", "1h"], True),
        ("opus", {"ANTHROPIC_BASE_URL": "https://gateway.invalid"}, ["5m", "1h"], False),
        ("eu.anthropic.claude-3-7-sonnet-20250219-v1:0", {}, ["5m"], True),
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", {}, ["5m"], True),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", {}, ["5m", "1h"], True),
        ("arn:aws:bedrock:us-east-1:1:application-inference-profile/a", {}, ["5m", "1h"], False),
    ],
)
def test_the_lifetimes_on_offer_depend_on_model_and_provider(machine, model, env, offered, is_sure):
    machine.env |= env
    cache = in_force(machine).cache(model)
    assert (cache.offered, not cache.doubt) == (offered, is_sure)


@pytest.mark.parametrize(("env", "seconds"), [({}, 3600), ({"ANTHROPIC_API_KEY": "k"}, 300)])
def test_a_subscriber_has_an_hour_that_nobody_chose(machine, env, seconds):
    machine.write(".claude.json", json.dumps(PLAN, indent=2))
    machine.env |= env
    assert in_force(machine).cache("")[:2] == (seconds, None)


@pytest.mark.parametrize(
    ("model", "minutes"), [("gpt-5.5", 10), ("gpt-5.6-sol", 30), ("gpt-6-luna", 30), ("o3", 10)]
)
def test_codex_caches_for_half_an_hour_from_5_6_on(machine, model, minutes):
    assert in_force(machine, "codex").cache(model).seconds == minutes * 60


@pytest.mark.parametrize(
    ("own", "is_on", "least"),
    [
        ({}, True, 200_000),
        ({"env": {"CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS": "150000"}}, True, 150_000),
        ({"env": {"CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS": "1"}}, True, 100_000),
        ({"idleCompaction": False}, False, 200_000),
        ({"autoCompactEnabled": False}, False, 200_000),
    ],
)
def test_idle_compaction(machine, own, is_on, least):
    machine.write(CLAUDE, json.dumps(own))
    assert in_force(machine).idle_compaction()[:2] == (is_on, least)


def test_codex_goes_by_the_catalogue_that_its_login_fetched(machine):
    sent = {"models": [{"slug": "gpt-7", "context_window": 600_000}]}
    assert in_force(machine, "codex").compaction("gpt-7").doubt
    machine.write(".codex/models_cache.json", json.dumps(sent))
    assert in_force(machine, "codex").compaction("gpt-7")[:3] == (540_000, None, "")


def test_an_older_codex_takes_its_default_profile_first(machine):
    machine.write(CODEX, 'profile = "a"\nmodel = "gpt-5.5"\n[profiles.a]\nmodel = "gpt-6.2-sol"\n')
    assert in_force(machine, "codex").compaction().tokens == 450_000


def test_the_release_is_the_programs_else_the_newest_transcripts(machine):
    assert in_force(machine, "codex").release() is None
    for age, release in enumerate(["2.1.200", "2.1.100"]):
        line = json.dumps({"type": "user", "version": release}) + "\n"
        os.utime(machine.write(f".claude/projects/a/{age}.jsonl", line), (1e9 - age, 1e9 - age))
    assert in_force(machine).release() == "2.1.200"
    machine.add_script("claude", "echo 2.1.300")
    assert in_force(machine).release() == "2.1.300"


def test_a_hook_reads_no_more_of_a_repository_than_its_budget(machine):
    large = json.dumps({"model": "haiku", "filler": "x" * (HOOK_BYTES * 2 // 3)})
    machine.write(CLAUDE, large)
    machine.write(machine.project / ".claude/settings.local.json", large)
    shared = machine.write(machine.project / CLAUDE, large)

    found = in_force(machine, "claude", HOOK_BYTES)

    assert [it.scope for it in found.values("model")] == ["local", "user"]
    assert found.unread == [shared]


KEYS = """
    env model name modelSettings opus autoCompactWindow autoCompactWindowsCache claude-opus-5-6
    default promptCacheTtl maxEffortLevel compressionThreshold modelConfigs customOverrides match
    CLAUDE_AUTOCOMPACT_PCT_OVERRIDE CLAUDE_CODE_MAX_CONTEXT_TOKENS ANTHROPIC_MODEL oauthAccount
    models slug context_window max_context_window
"""
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6)
TABLES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TABLES)
def test_any_json_gets_an_answer(machine, document):
    for name in (CLAUDE, ".claude.json", ".gemini/settings.json", ".codex/models_cache.json"):
        machine.write(name, json.dumps(document))
    for agent in AGENTS:
        found = in_force(machine, agent)
        limit = found.compaction()
        assert limit.doubt if limit.tokens is None else limit.tokens > 0
        assert found.cache("").seconds in (300, 600, 1800, 3600)
        assert all(it is None or it.path for it in map(found.rival, ("compact-at", "effort")))


def test_a_gemini_projects_list_of_overrides_replaces_the_users(machine):
    machine.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    machine.write(".gemini/settings.json", "{}")
    own = '{"modelConfigs": {"customOverrides": []}}'
    machine.write(machine.project / ".gemini/settings.json", own)
    report = machine.json("tune", "gemini", "--set", "effort=low")
    assert report["agents"]["gemini"]["levers"]["effort"]["state"] == "overridden"
