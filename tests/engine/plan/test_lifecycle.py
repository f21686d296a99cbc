"""install, status, repair and uninstall around a user who keeps editing."""

import json

import pytest
from support.homes import (
    AGENTS,
    ASSET,
    CLAUDE,
    CODEX,
    COMMAND,
    END,
    GEMINI,
    GUARD,
    NOTES,
    SETTINGS,
    START,
    TOOL_SCRIPTS,
    add_tools,
    drift,
    edit_block,
    furnish,
    hook_commands,
    hook_group,
    replace,
    statuses,
)


def test_a_second_install_changes_nothing(machine):
    furnish(machine)
    machine.run("install", "all")
    once = machine.snapshot(state=True)

    again = machine.json("install", "all")

    assert (again["changed_files"], again["runId"]) == ([], None)
    assert statuses(machine.json("repair", "all")) == dict.fromkeys(AGENTS, "current") | {
        "opencode": "skipped"
    }
    assert machine.snapshot(state=True) == once


def test_no_install_forgets_another(machine):
    other = machine.home / "other"
    other.mkdir()
    before = machine.snapshot()
    machine.run("install", "claude")
    machine.run("install", "codex")
    machine.run("install", "gemini", "--scope", "project")
    machine.run("install", "codex", "--scope", "project", cwd=other)

    assert list(machine.json()["agents"]) == ["claude", "codex"]
    assert list(machine.json("--scope", "project")["agents"]) == ["gemini"]
    machine.run("uninstall", "all")
    machine.run("uninstall", "all", "--scope", "project")
    assert (machine.home / ASSET).exists()
    assert [site["root"] for site in machine.json()["elsewhere"]] == [str(other)]
    machine.run("uninstall", "all", "--scope", "project", cwd=other)
    assert machine.snapshot() == before
    assert not (machine.home / ASSET).exists()


@pytest.mark.parametrize("scope", ["user", "project"])
def test_the_block_names_just_the_tools_present_in_700_bytes(machine, scope):
    path = machine.home / CODEX if scope == "user" else machine.project / "AGENTS.md"
    machine.run("install", "codex", "--scope", scope)
    assert [tool for tool in TOOL_SCRIPTS if tool in path.read_text()] == ["rtk", "rg"]

    add_tools(machine, *TOOL_SCRIPTS)
    machine.run("install", "codex", "--scope", scope, "--tools", "auto")

    assert all(tool in path.read_text() for tool in TOOL_SCRIPTS)
    assert len(path.read_bytes()) <= 700


def test_status_names_each_drift_and_repair_rewrites_only_that(machine):
    furnish(machine)
    machine.run("install", "all")
    installed = machine.snapshot()
    machine.run("status", "--check")
    edit_block(machine, CODEX)
    replace(machine, SETTINGS, "rtk hook claude", "rtk hook claude --skip-env")
    (machine.home / COMMAND).unlink()
    machine.write(ASSET, "mine")
    expected = {
        CODEX: "managed_block_changed",
        SETTINGS: "json_fragment_changed",
        COMMAND: "missing",
        ASSET: "content_changed",
    }
    paths = sorted(str(machine.home / name) for name in expected)

    assert drift(machine) == expected
    assert machine.json("status", "--check", code=1)["errorCode"] == "drift"
    assert machine.json("repair", "all", "--dry-run")["changed_files"] == paths
    result = machine.json("repair", "all")
    assert result["changed_files"] == paths
    assert statuses(result) == {
        "claude": "repaired",
        "codex": "repaired",
        "gemini": "current",
        "opencode": "skipped",
    }
    files = {file["path"]: file["repairStatus"] for file in result["agents"]["claude"]["files"]}
    assert [files[str(machine.home / name)] for name in (CLAUDE, COMMAND)] == [
        "current",
        "repaired",
    ]
    assert machine.snapshot() == installed
    backups = (machine.home / ".tokenmax/backups" / result["runId"]).iterdir()
    assert any(b"My own line." in copy.read_bytes() for copy in backups)


def test_a_tool_that_comes_or_goes_outdates_the_config(machine):
    machine.run("install", "claude")
    add_tools(machine, "fastmod")
    assert drift(machine) == dict.fromkeys((CLAUDE, COMMAND, ASSET), "outdated")
    machine.run("repair", "all")

    machine.add_script("rtk", "exit 2")

    assert drift(machine)[SETTINGS] == "outdated"
    machine.run("repair", "all")
    assert not (machine.home / SETTINGS).exists()
    assert drift(machine) == {}


def test_nothing_installed_is_no_error_unless_checked(machine):
    assert machine.json("status")["agents"] == {}
    assert machine.json("status", "--check", code=1)["errorCode"] == "not_installed"
    for verb in ("repair", "uninstall"):
        assert statuses(machine.json(verb, "all")) == dict.fromkeys(AGENTS, "skipped") | {
            "opencode": "skipped"
        }
    assert machine.snapshot(state=True) == {}


def test_edited_parts_are_kept_until_forced(machine):
    furnish(machine)
    before = machine.snapshot()
    machine.run("install", "all")
    edit_block(machine, GEMINI)
    machine.write(COMMAND, machine.read(COMMAND) + b"Be brief.\n")
    edited = machine.read(GEMINI), machine.read(COMMAND)

    for verb in ("install", "uninstall"):
        warnings = " ".join(machine.json(verb, "all")["warnings"])
        assert GEMINI in warnings and COMMAND in warnings
        assert (machine.read(GEMINI), machine.read(COMMAND)) == edited

    assert machine.json("status")["agents"] == {}
    machine.run("uninstall", "all", "--force")
    assert machine.snapshot() == before


def test_text_around_the_block_outlives_it(machine):
    machine.write(CODEX, b"No final newline")
    machine.run("install", "codex")
    machine.write(CODEX, b"Above.\n" + machine.read(CODEX) + b"Below.\n")

    assert drift(machine) == {}
    machine.run("uninstall", "codex")
    assert machine.read(CODEX) == b"Above.\nNo final newline\nBelow.\n"


def test_the_users_own_command_is_kept_and_comes_back_after_force(machine):
    machine.write(COMMAND, b"mine \xff\r\n")
    before = machine.snapshot()

    assert "your own file" in " ".join(machine.json("install", "claude")["warnings"])
    assert machine.read(COMMAND) == b"mine \xff\r\n"
    machine.run("status", "--check")
    machine.run("install", "claude", "--force", "--no-backup")
    assert b"$ARGUMENTS" in machine.read(COMMAND)
    machine.run("uninstall", "claude")
    assert machine.snapshot() == before


def test_a_block_from_another_machine_is_adopted(machine):
    machine.write(CODEX, NOTES + f"\n{START}\nOlder words.\n{END}\n".encode() + b"Below.\n")

    machine.run("install", "codex")

    assert machine.read(CODEX).count(START.encode()) == 1
    assert b"Older words." not in machine.read(CODEX)
    machine.run("uninstall", "codex")
    assert machine.read(CODEX) == NOTES + b"Below.\n"


def test_no_hooks_is_remembered(machine):
    assert "--no-rtk-hook" in machine.run("install", "claude").stderr

    machine.run("install", "claude", "--no-hooks")
    machine.run("repair", "claude")

    assert not (machine.home / SETTINGS).exists()
    assert drift(machine) == {}
    machine.run("install", "claude", "--hooks")
    assert hook_commands(machine) == [GUARD]


@pytest.mark.parametrize("own", ["rtk hook claude", "/opt/bin/rtk hook claude", "rtk-rewrite.sh"])
def test_the_users_own_rtk_hook_is_neither_doubled_nor_removed(machine, own):
    machine.write(SETTINGS, json.dumps({"hooks": {"PreToolUse": [hook_group(own)]}}))

    for call in ("install claude --force", "repair claude", "uninstall claude --force"):
        machine.run(*call.split())
        assert hook_commands(machine) == [own]


@pytest.mark.parametrize("own", ["audit", "rtk hook claude"])
@pytest.mark.parametrize("in_our_group", [False, True])
def test_a_hook_added_later_stays(machine, own, in_our_group):
    machine.run("install", "claude")
    ours = json.loads(machine.read(SETTINGS))["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    groups = [hook_group(ours), hook_group(own)]
    groups = [hook_group(ours, own)] if in_our_group else groups
    machine.write(SETTINGS, json.dumps({"hooks": {"PreToolUse": groups}}))

    assert drift(machine) == {}
    machine.run("uninstall", "claude")
    assert machine.read(SETTINGS).decode() == json.dumps(
        {"hooks": {"PreToolUse": [hook_group(own)]}}
    )
