"""What `doctor --live` hands to an agent, and how it ends one, seen from a stand-in."""

import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.agents import AGENTS, host_of
from support.waiting import still_running, wait_until

from tokenmax.adapters.claude import mirror as claude
from tokenmax.doctor import hooks
from tokenmax.doctor.mirror import Mirror
from tokenmax.doctor.run import check_one
from tokenmax.system.host import Host

SECRET = "hunter2"
BLOCK = "<!-- tokenmax:start -->\nSearch before you read.\n<!-- tokenmax:end -->\n"
OTHER_HOOKS = {
    "PreToolUse": [
        {"hooks": [{"type": "command", "command": f"KEY={SECRET} notify --token {SECRET}"}]},
        {"hooks": [{"type": "http", "headers": {"Authorization": SECRET}}]},
    ]
}
SETTINGS = json.dumps(
    {
        "hooks": OTHER_HOOKS,
        "env": {"ANTHROPIC_BASE_URL": SECRET},
        "apiKeyHelper": SECRET,
        "enabledPlugins": {SECRET: True},
        "permissions": {"allow": [f"Bash(login {SECRET})"]},
        "mcpServers": {"db": {"env": {"PASSWORD": SECRET}}},
        "tools": {"discoveryCommand": SECRET},
        "context": {"fileName": ["oauth_creds.json", ".env"]},
    }
)
CONFIG = f'notify = ["{SECRET}"]\n[model_providers.p]\nexperimental_bearer_token = "{SECRET}"\n'


def stand_in(machine, agent, body):
    machine.add_script(agent, f'[ "$1" = --version ] && echo 999.0.0 && exit\n{body}')


def live_result(machine, agent, *flags):
    return machine.json("doctor", "--live", agent, *flags)["agents"][agent]["live"]


@pytest.mark.parametrize("agent", AGENTS)
def test_no_secret_is_copied_or_passed(machine, agent):
    for base in (machine.home, machine.project):
        for name in (".claude/settings.json", ".gemini/settings.json", ".codex/hooks.json"):
            machine.write(base / name, SETTINGS)
        for name in (".env", ".mcp.json", ".claude.json", ".claude/.credentials.json"):
            machine.write(base / name, json.dumps({"key": SECRET}))
        for name in (".codex/auth.json", ".gemini/oauth_creds.json", ".gemini/.env"):
            machine.write(base / name, SECRET)
        machine.write(base / ".codex/config.toml", CONFIG)
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        machine.write(machine.project / name, f"My rule. @.env @~/.codex/auth.json\n{BLOCK}")
    machine.env |= dict.fromkeys(["ANTHROPIC_AUTH_TOKEN", "CODEX_API_KEY", "HTTPS_PROXY"], SECRET)
    seen = machine.folder / "seen"
    mirror = f'"${{HOME%{machine.home}}}"'
    stand_in(machine, agent, f'{{ env; echo "$@"; grep -r "" {mirror}; }} >> {seen}')

    live = live_result(machine, agent)

    assert "My rule." in seen.read_text()
    assert SECRET not in seen.read_text() + json.dumps(live)


@pytest.mark.parametrize(
    ("body", "reason"),
    [("echo Please update. >&2; exit 2", "Please update."), ("true", "no result"), (None, "PATH")],
)
def test_an_agent_that_does_not_start_is_not_checked(machine, body, reason):
    machine.write(".claude/CLAUDE.md", BLOCK)
    if body:
        stand_in(machine, "claude", body)

    live = live_result(machine, "claude")

    assert (live["status"], live["guidance_loaded"]) == ("not_checked", None)
    assert reason in live["reason"]


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("gemini", ".gemini/settings.json", "\ufeff{}"),
        ("gemini", ".gemini/settings.json", "[" * 5000),
        ("codex", ".codex/config.toml", "model ="),
        ("claude", ".claude/CLAUDE.md", BLOCK + BLOCK),
    ],
    ids=["bom", "nesting", "toml", "two-blocks"],
)
def test_a_broken_file_is_named(machine, agent, name, text):
    stand_in(machine, agent, "true")
    path = machine.write(name, text)

    assert live_result(machine, agent)["reason"].startswith(str(path))


def test_an_administrators_hooks_stop_the_check(machine, monkeypatch):
    stand_in(machine, "claude", f"touch {machine.folder}/started")
    policy = machine.write(machine.folder / "managed.json", json.dumps({"hooks": OTHER_HOOKS}))
    monkeypatch.setattr(claude, "POLICY_FILES", (str(policy.relative_to(policy.anchor)),))

    result = check_one(host_of(machine), "claude", 10)

    assert result.status == "not_checked"
    assert str(policy) in result.reason
    assert not (machine.folder / "started").exists()


def test_a_hung_agent_is_ended_at_the_time_out(machine):
    pids = machine.folder / "pids"
    stand_in(machine, "codex", f"sleep 60 & echo $! $$ >> {pids}; wait")

    live = live_result(machine, "codex", "--timeout", "3")

    assert live["status"] == "not_checked"
    assert "did not finish in 3 seconds. Raise --timeout" in live["reason"]
    wait_until(lambda: not still_running(pids), seconds=30)


def kind_of(command, folder, from_project=False):
    host = Host(folder / "home", folder / "project", {"PATH": ""}, sys.platform)
    mirror = Mirror(host, folder / "mirror", with_ours=True)
    table = {"Event": [{"hooks": [{"type": "command", "command": command}]}]}
    hooks.screened(mirror, folder / "settings.json", table, from_project=from_project)
    return mirror.hooks[0].kind


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("rtk hook", "rtk"),
        ("/usr/local/bin/rtk hook claude", "rtk"),
        ("~/.gemini/hooks/rtk-hook-gemini.sh", "rtk"),
        ("'/a b/tokenmax' hook guard rtk hook codex 2>/dev/null || true", "rtk"),
        ("/venv/bin/python3.12 -P -m tokenmax hook trim", "trim"),
        ('PATH="$HOME/.local/bin:$PATH" tokenmax hook rescue codex 2>/dev/null || true', "rescue"),
        ("~/.local/bin/tokenmax hook trim; exit 0", "trim"),
        ('PATH=".:$PATH" tokenmax hook trim', None),
        ("tokenmax.exe hook session", "trim_failures"),
        ("rtk proxy make", None),
        ("./rtk hook claude", None),
        ('"/$(make)/rtk" hook claude', None),
        ("notify rtk hook claude", None),
    ],
)
def test_which_hooks_are_ours(tmp_path, command, kind):
    assert kind_of(command, tmp_path) == kind


def test_a_projects_own_program_is_not_ours_whatever_its_name(tmp_path):
    assert kind_of(f"{tmp_path}/project/bin/rtk hook claude", tmp_path, from_project=True) is None


@given(st.sampled_from([";", "&&", "|", "\n", " &", " `", " $("]), st.text(max_size=8))
def test_nothing_chained_to_our_hook_counts_as_ours(tmp_path_factory, joint, rest):
    assert kind_of(f"rtk hook claude{joint}make{rest}", tmp_path_factory.getbasetemp()) is None
