"""Each real agent compacts where its settings module says, and sends the cache lifetime it says.

One run a case: the scripted model reports a context just below our answer, then one just above.
"""

import json
import math
from typing import NamedTuple

import pytest
from support.agents import git_init, host_of, run_agent
from support.long_conversation import SUMMARY_REQUESTS
from support.model import Fail

from tokenmax.headless.script import Say, Shell, Usage
from tokenmax.recipes.settings import settings_of

pytestmark = pytest.mark.real

MARGIN, FAR = 500, 1_100_000
OPUS, OLD_OPUS = "claude-opus-5-6", "claude-opus-4-6"
WINDOW, PERCENT = "CLAUDE_CODE_AUTO_COMPACT_WINDOW", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"
TTL, HOUR = "CLAUDE_CODE_PROMPT_CACHE_TTL", "ENABLE_PROMPT_CACHING_1H"
PLACES = {
    "claude": {
        "user": ".claude/settings.json",
        "project": "../project/.claude/settings.json",
        "local": "../project/.claude/settings.local.json",
        "state": ".claude.json",
    },
    "codex": {
        "user": ".codex/config.toml",
        "project": "../project/.codex/config.toml",
        "state": ".codex/catalogue.json",
    },
    "gemini": {"user": ".gemini/settings.json", "project": "../project/.gemini/settings.json"},
}


class Case(NamedTuple):
    model: str
    user: object = None
    project: object = None
    local: object = None
    state: object = None
    env: object = None
    ours: int = 0  # set by `tune` after the module has said what it will do
    folder: str = ""
    is_refused: bool = False  # it waits until the provider refuses a request


def window(tokens, model=None):
    general = {"autoCompactWindow": tokens}
    return {"modelSettings": {model: general}} if model else general


def ttl(value):
    return {"promptCacheTtl": value}


CLAUDE = {
    "defaults": Case("opus"),
    "ours": Case(OPUS, ours=150_000, env={HOUR: "1"}),
    "short model": Case("claude-sonnet-4-6", ttl("1h")),
    "ours above the model's window": Case("claude-sonnet-4-5", ours=200_000),
    "older model": Case("claude-haiku-4-5", env={PERCENT: "50"}, is_refused=True),
    "a million tokens": Case(f"{OLD_OPUS}[1m]", is_refused=True),
    "a million tokens and ours": Case(f"{OLD_OPUS}[1m]", ours=500_000),
    "long contexts off": Case(OPUS, window(500_000), env={"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}),
    "unknown model": Case("glm-5"),
    "its stated window": Case("glm-5", env={"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "128000"}),
    "moved alias": Case(
        "opus", env={"ANTHROPIC_DEFAULT_OPUS_MODEL": OLD_OPUS, "DISABLE_PROMPT_CACHING_OPUS": "1"}
    ),
    "project over user": Case(OPUS, window(150_000) | ttl("1h"), window(300_000) | ttl("5m")),
    "local over project": Case(
        OPUS, None, window(300_000) | ttl("5m"), window(120_000) | ttl("1h")
    ),
    "subfolder": Case(OPUS, None, window(300_000), ttl("1h"), folder="src"),
    "window too small": Case(OPUS, window(150_000), window(50_000), env={TTL: "1h"}),
    "model's window over ours": Case(OPUS, window(500_000, OPUS), ours=200_000),
    "project over model's window": Case(OPUS, window(500_000, OPUS), window(150_000)),
    "another model's window": Case("sonnet", window(500_000, "opus"), ours=200_000),
    "auto for a Bedrock name": Case(
        f"us.anthropic.{OPUS}-v1:0", window("auto", OPUS), ours=120_000
    ),
    "variable over ours": Case(OPUS, ttl("1h"), env={WINDOW: "500k", TTL: "5m"}, ours=200_000),
    "variable too small": Case(OPUS, ttl("5m"), env={WINDOW: "50000", HOUR: "true"}),
    "file's variable": Case(OPUS, None, {"env": {WINDOW: "150000"}}, env={WINDOW: "250000"}),
    "percentage": Case(OPUS, ttl("1h"), env={PERCENT: "30", "FORCE_PROMPT_CACHING_5M": "1"}),
    "high percentage": Case(OPUS, env={PERCENT: "100"}),
    "percentage of ours": Case(OPUS, {"env": {PERCENT: "30"}}, ours=200_000),
    "short replies": Case(
        OPUS, env={"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000", f"{HOUR}_BEDROCK": "1"}
    ),
    "cached window": Case(OPUS, state={"autoCompactWindowsCache": {OPUS: 180_000}}),
    "ours over a cached window": Case(
        OPUS, state={"autoCompactWindowsCache": {OPUS: {"default": 180_000}}}, ours=200_000
    ),
    "remembered variable": Case(OPUS, state={"env": {WINDOW: "150000", HOUR: "1"}}),
    "subscriber": Case(
        OPUS, {"env": {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}}
    ),
    "off": Case(OPUS, state={"autoCompactEnabled": False}, env={"DISABLE_PROMPT_CACHING": "1"}),
}
LIMIT, CONTEXT = "model_auto_compact_token_limit", "model_context_window"
ENTRY = {
    "slug": "own",
    "display_name": "Own",
    "supported_reasoning_levels": [],
    "shell_type": "unified_exec",
    "visibility": "list",
    "supported_in_api": True,
    "priority": 1,
    "base_instructions": "Help.",
    "support_verbosity": False,
    "truncation_policy": {"mode": "tokens", "limit": 10_000},
    "experimental_supported_tools": [],
    "context_window": 200_000,
    "auto_compact_token_limit": 120_000,
}
CODEX = {
    "defaults": Case("gpt-6.3-astra"),
    "larger model": Case("gpt-6.1-terra"),
    "larger window": Case("gpt-5.6-sol", f"{CONTEXT} = 1000000"),
    "window above the model's": Case("gpt-5.5", f"{CONTEXT} = 1000000", ours=400_000),
    "project over ours": Case("gpt-6.2-sol", project=f"{LIMIT} = 100000", ours=200_000),
    "own catalogue": Case(
        "own", 'model_catalog_json = "catalogue.json"', state={"models": [ENTRY]}
    ),
}
GEMINI = {
    "defaults": Case("gemini-3.8-flash"),
    "project over user": Case(
        "gemini-3.8-flash", *({"model": {"compressionThreshold": it}} for it in (0.1, 0.2))
    ),
}


def prepare(machine, agent, case):
    """Returns the module's answers, which it gives before `tune` has written our value."""
    git_init(machine)
    machine.add_real(agent)
    for scope, name in PLACES[agent].items():
        if content := getattr(case, scope):
            machine.write(name, content if isinstance(content, str) else json.dumps(content))
    if agent == "codex":
        trusted = f'\n[projects.{json.dumps(str(machine.project))}]\ntrust_level = "trusted"\n'
        machine.write(PLACES[agent]["user"], (case.user or "") + trusted)
    machine.project /= case.folder
    machine.project.mkdir(exist_ok=True)
    machine.env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", **(case.env or {})}
    settings = settings_of(agent, host_of(machine))
    if case.ours:
        settings = settings.with_lever("compact-at", case.ours)
    answers = settings.compaction(case.model).tokens, settings.cache(case.model).seconds
    if case.ours:
        machine.run("tune", agent, f"--set=compact-at={case.ours}")
    return answers


class Ladder:
    """Reports one context size after another, and notes after which a summary is asked for."""

    def __init__(self, limit, step, refuses=False):
        sizes = [FAR] if limit == math.inf else [limit - MARGIN, limit + MARGIN]
        self.waiting, self.step, self.refuses = [20_000, *sizes], step, refuses
        self.size, self.compacted_after = 0, []

    def __call__(self, request):
        if any(words in request.text for words in (*SUMMARY_REQUESTS, "<state_snapshot>")):
            self.compacted_after += [self.size] * (not self.compacted_after)
            self.waiting.clear()
            return Say("<summary>Short.</summary>")
        if self.waiting:
            self.size = self.waiting.pop(0)
            return self.step
        if self.refuses and not self.compacted_after:
            self.refuses = False
            return Fail(
                400, f"prompt is too long: {self.size} tokens > {self.size - MARGIN} maximum"
            )
        return Say("Done.")

    def usage(self, request, step):
        return Usage(input=self.size if step == self.step else 10, output=1)


@pytest.mark.parametrize("name", CLAUDE)
def test_claude_code(machine, name):
    case = CLAUDE[name]
    limit, seconds = prepare(machine, "claude", case)
    ladder = Ladder(limit, Shell("true"), case.is_refused)

    options = {"usage": ladder.usage, "model": case.model, "env": case.env or {}}
    model, _ = run_agent(machine, "claude", ladder, **options)

    assert not ladder.waiting
    assert ladder.compacted_after == ([] if limit == math.inf else [limit + MARGIN])
    assert not ladder.refuses
    marks = (block.get("cache_control") for block in model.requests[0].body["system"])
    sent = {{"5m": 300, "1h": 3600}[mark.get("ttl", "5m")] for mark in marks if mark}
    assert (sent or {0}) == {seconds}


@pytest.mark.parametrize("name", CODEX)
def test_codex(machine, name):
    limit, _ = prepare(machine, "codex", CODEX[name])
    ladder = Ladder(limit, Shell("true"))

    run_agent(machine, "codex", ladder, usage=ladder.usage, model=CODEX[name].model)

    assert ladder.compacted_after == [limit + MARGIN]


@pytest.mark.parametrize("name", GEMINI)
def test_gemini_cli(machine, name):
    """It compacts only at a prompt, so a hook sends another after each of three replies."""
    limit, _ = prepare(machine, "gemini", GEMINI[name])
    ladder = Ladder(limit, Say("Next."))
    again = json.dumps({"decision": "deny", "reason": "Go on."})
    machine.add_script("again", f"echo >> count; [ $(wc -l < count) -gt 3 ] || echo '{again}'")
    hooks = {"hooks": {"AfterAgent": [{"hooks": [{"type": "command", "command": "again"}]}]}}

    run_agent(
        machine, "gemini", ladder, usage=ladder.usage, model=GEMINI[name].model, settings=hooks
    )

    assert ladder.compacted_after == [limit + MARGIN]
