"""Switching between the modes, through the command line."""

import json
import tomllib

import pytest

pytestmark = pytest.mark.real

SCOPES = ["user", "project"]
USERS_FILES = {
    ".claude/settings.json": '{\r\n\t"hooks": {"SessionStart": []},\r\n\t"model": "opus"\r\n}',
    ".claude/settings.local.json": '{"permissions": {"allow": ["Bash(ls)"]}}\n',
    ".codex/config.toml": '# mine\nmodel = "gpt-5.5"\n\n[tui]\ntheme = "dark"\n',
    ".codex/hooks.json": '{"hooks": {"Stop": []}}',
    ".gemini/settings.json": '{\n  // mine\n  "tools": {"useRipgrep": true}\n}\n',
}


@pytest.fixture
def machine(machine):
    machine.add_real("rtk")
    for agent in ("claude", "codex", "gemini"):
        (machine.home / f".{agent}").mkdir()
    return machine


def install(machine, mode, *flags):
    return machine.json("install", "all", "--mode", mode, *flags)


def all_text(machine):
    return b"".join(data or b"" for _, data in machine.snapshot().values()).decode()


def caps(folder):
    codex, gemini = folder / ".codex/config.toml", folder / ".gemini/settings.json"
    codex = tomllib.loads(codex.read_text()) if codex.exists() else {}
    gemini = json.loads(gemini.read_text()).get("tools", {}) if gemini.exists() else {}
    return codex.get("tool_output_token_limit"), gemini.get("truncateToolOutputThreshold")


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("files", [{}, USERS_FILES], ids=["empty", "lived in"])
def test_going_back_to_stable_restores_the_bytes(machine, scope, files):
    for name, text in files.items():
        machine.write((machine.home if scope == "user" else machine.project) / name, text)
    original = machine.snapshot()
    install(machine, "stable", "--scope", scope)
    stable = machine.snapshot()

    install(machine, "aggressive", "--scope", scope)
    hooks = ("trim", "session", "claude", "codex", "gemini", "rescue codex", "rescue gemini")
    for part in (*(f"hook {name}" for name in hooks), "_limit", "Threshold"):
        assert all_text(machine).count(part) == 1
    assert install(machine, "aggressive", "--scope", scope)["changed_files"] == []

    install(machine, "stable", "--scope", scope)
    assert machine.snapshot() == stable
    install(machine, "aggressive", "--scope", scope)
    machine.run("uninstall", "all", "--scope", scope)
    assert machine.snapshot() == original


@pytest.mark.parametrize("scope", SCOPES)
def test_the_users_own_caps_stay_in_force(machine, scope):
    machine.write(".codex/config.toml", "tool_output_token_limit = 50_000\n")
    machine.write(".gemini/settings.json", '{"tools": {"truncateToolOutputThreshold": 0}}')

    install(machine, "aggressive", "--scope", scope)
    assert (caps(machine.home), caps(machine.project)) == ((50_000, 0), (None, None))

    machine.run("uninstall", "all", "--scope", scope)
    assert caps(machine.home) == (50_000, 0)


@pytest.mark.parametrize("without", ["hooks", "rtk"])
def test_the_caps_need_neither_hooks_nor_rtk(machine, without):
    if without == "rtk":
        (machine.bin / "rtk").unlink()

    report = install(machine, "aggressive", *["--no-hooks"] * (without == "hooks"))

    assert ("--hooks adds the rescue hook" in str(report["warnings"])) == (without == "hooks")
    assert caps(machine.home) == (2000, 8000)
    assert "rtk hook" not in all_text(machine)
    assert ("hook trim" in all_text(machine)) == (without == "rtk")


def test_the_users_own_rtk_hook_gets_no_twin(machine):
    mine = {"matcher": "Bash", "hooks": [{"type": "command", "command": "rtk hook codex"}]}
    text = json.dumps({"hooks": {"PreToolUse": [mine]}})
    machine.write(".codex/hooks.json", text)

    report = install(machine, "aggressive")

    assert json.loads(machine.read(".codex/hooks.json"))["hooks"]["PreToolUse"] == [mine]
    assert "rtk hook" not in report["agents"]["codex"]["pending"]


def test_a_projects_shared_files_hold_no_path_of_this_machine(machine):
    install(machine, "aggressive", "--scope", "project")

    for name in (".codex/hooks.json", ".gemini/settings.json"):
        assert '$PATH\\" tokenmax hook guard' in (machine.project / name).read_text()


def test_codexs_parts_are_pending_in_a_project_that_it_does_not_trust(machine):
    report = install(machine, "aggressive", "--scope", "project")

    assert set(report["agents"]["codex"]["pending"]) == {"output cap", "rtk hook", "rescue hook"}


@pytest.mark.parametrize(
    ("agent", "name", "text", "step"),
    [
        ("codex", "config.toml", "[features]\nhooks = false\n", "features.hooks"),
        ("gemini", "settings.json", '{"hooksConfig": {"enabled": false}}', "hooksConfig.enabled"),
        ("gemini", "settings.json", '{"hooksConfig": {"disabled": ["tokenmax-rtk"]}}', "/hooks"),
    ],
)
def test_a_hook_that_is_switched_off_is_pending(machine, agent, name, text, step):
    machine.write(f".{agent}/{name}", text)

    assert step in install(machine, "aggressive")["agents"][agent]["pending"]["rtk hook"]
