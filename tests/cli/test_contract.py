"""The calls, JSON keys and files that scripts rely on."""

import json
import tomllib

import pytest
from support.homes import (
    AGENTS,
    ASSET,
    CLAUDE,
    GUARD,
    NOTES,
    SETTINGS,
    furnish,
    hook_commands,
    statuses,
)

from tokenmax import __version__

USER_FILES = [
    ".claude/CLAUDE.md",
    ".claude/commands/tokenmax.md",
    ".claude/settings.json",
    ".codex/AGENTS.md",
    ".codex/skills/tokenmax/SKILL.md",
    ".codex/skills/tokenmax/agents/openai.yaml",
    ".gemini/GEMINI.md",
    ".gemini/commands/tokenmax.toml",
    ASSET,
]
PROJECT_FILES = [
    ".claude/commands/tokenmax.md",
    ".claude/rules/tokenmax.md",
    ".claude/settings.local.json",
    ".codex/skills/tokenmax/SKILL.md",
    ".codex/skills/tokenmax/agents/openai.yaml",
    ".gemini/commands/tokenmax.toml",
    "AGENTS.md",
    "GEMINI.md",
]


def test_install_writes_the_user_files(machine):
    result = machine.json("install", "all")

    assert result["changed_files"] == [str(machine.home / name) for name in USER_FILES]
    assert statuses(result) == dict.fromkeys(AGENTS, "installed") | {"opencode": "skipped"}
    summary = [result[key] for key in ("command", "status", "mode", "scope")]
    assert summary == ["install all", "ok", "stable", "user"]
    assert hook_commands(machine) == [GUARD]
    assert "permissions" not in json.loads(machine.read(SETTINGS))
    assert "{{args}}" in tomllib.loads(machine.read(USER_FILES[7]).decode())["prompt"]
    state = machine.home / ".tokenmax"
    assert (state / "manifests" / f"{result['runId']}.json").is_file()
    assert (state / "backups" / result["runId"]).is_dir()


def test_install_writes_the_project_files_and_uninstall_takes_them_away(machine):
    before = machine.snapshot()

    result = machine.json("install", "all", "--scope", "project")

    expected = [machine.home / ASSET, *(machine.project / name for name in PROJECT_FILES)]
    assert result["changed_files"] == list(map(str, expected))
    removed = machine.json("uninstall", "all", "--scope", "project")
    assert statuses(removed) == dict.fromkeys(AGENTS, "removed") | {"opencode": "skipped"}
    assert removed["changed_files"] == result["changed_files"]
    assert machine.snapshot() == before


@pytest.mark.parametrize(
    "call",
    [
        "--json --scope project --dry-run install codex",
        "install --json --scope=project codex --dry-run",
        "--backup=false install --scope project codex --mode=stable --yes --json --dry-run",
        "--backup false install codex --scope project --json --dry-run",
        "--dry-run --force --backup=true install Codex --scope=Project --no-backup --json",
    ],
)
def test_flags_stand_anywhere(machine, call):
    result = json.loads(machine.run(*call.split()).stdout)

    assert (result["command"], result["scope"]) == ("install codex", "project")
    assert statuses(result) == {"codex": "dry-run"}


@pytest.mark.parametrize(
    "command", ["", "doctor", "status", "repair all", "uninstall all", "bench"]
)
def test_every_command_accepts_every_flag(machine, command):
    flags = "--yes --dry-run --force --scope user --mode stable --backup --no-backup --backup=true"

    result = machine.json(*flags.split(), *command.split())

    assert result["command"].split()[0] == (command or "status").split()[0]


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-"])
def test_a_closed_stream_does_not_stop_an_install(machine, closed):
    machine.run("install", "all", prefix=["/bin/sh", "-c", f'exec "$@" {closed}', "sh"])

    machine.run("status", "--check")


@pytest.mark.parametrize("call", ["-v", "--version", "install all -v", "--json --version"])
def test_version_is_bare(machine, call):
    assert machine.run(*call.split()).stdout == f"{__version__}\n"


@pytest.mark.parametrize(
    "call",
    [
        "uninstall",
        "install vim",
        "instal all",
        "status --scope=x",
        "install all --tools ag",
        "doctor --timeout inf",
    ],
)
def test_a_wrong_call_fails_with_one_json_object(machine, call):
    result = machine.json(*call.split(), code=2)

    assert (result["status"], result["errorCode"]) == ("failed", "usage")
    assert machine.snapshot(state=True) == {}


def test_reading_commands_write_nothing(machine):
    furnish(machine)
    machine.add_script("codex", 'mkdir -p "$HOME/.codex/tmp" "$CODEX_HOME/tmp"; echo 99.0')
    machine.env["CODEX_HOME"] = str(machine.home / ".codex")
    before = machine.snapshot(state=True)

    for call in ("doctor", "status", "diff", "history --prune 0", "install all --dry-run"):
        assert machine.json(*call.split())["changed_files" if "hist" not in call else "runs"] == []

    assert machine.snapshot(state=True) == before
    assert list(machine.tmp.iterdir()) == []


def test_a_missing_agent_is_skipped_and_a_config_folder_counts_as_present(machine):
    for agent in ("claude", "codex"):
        (machine.bin / agent).unlink()
    machine.write(CLAUDE, NOTES)

    result = machine.json("install", "all")

    assert statuses(result) == {
        "claude": "installed",
        "codex": "skipped",
        "gemini": "installed",
        "opencode": "skipped",
    }
    assert result["agents"]["codex"]["reason"] == "agent_missing"
    assert not (machine.home / ".codex").exists()


def test_force_silences_the_missing_tools(machine):
    for tool in ("rg", "rtk"):
        (machine.bin / tool).unlink()

    assert "No tool found" in machine.json("install", "all", "--dry-run")["warnings"][0]
    assert machine.json("install", "all", "--force")["warnings"] == []


def test_installed_at_is_written_once(machine):
    machine.run("install", "codex")
    first = machine.read(".tokenmax/installed_at")

    for call in ("install all", "uninstall all", "install all", "rollback"):
        machine.run(*call.split())

    assert machine.read(".tokenmax/installed_at") == first


def test_the_agents_own_variables_move_their_folders(machine):
    moved = {"CLAUDE_CONFIG_DIR": "a", "CODEX_HOME": "b/deep", "GEMINI_CLI_HOME": "c"}
    machine.env |= {name: str(machine.home / folder) for name, folder in moved.items()}

    changed = machine.json("install", "all")["changed_files"]

    for name in ("a/CLAUDE.md", "b/deep/AGENTS.md", "c/.gemini/GEMINI.md"):
        assert str(machine.home / name) in changed
    machine.run("uninstall", "all")
    assert machine.snapshot() == {}
