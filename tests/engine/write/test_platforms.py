"""Where Windows differs. Those tests that can run anywhere do."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support import transcripts as make
from support.homes import (
    CLAUDE,
    CODEX,
    COMMAND,
    NOTES,
    START,
    add_agents,
    add_tools,
    drift,
    furnish,
)
from support.machine import WINDOWS, Machine

from tokenmax.engine.write.transaction import locked
from tokenmax.system.host import Host

PROJECT = ("--scope", "project")
on_windows = pytest.mark.skipif(not WINDOWS, reason="only Windows has this")
# Dies as a killed process does, just after a rename onto the file that is named.
DIES_AFTER = """
import os, sys
from tokenmax.__main__ import main
name, replace = sys.argv.pop(1), os.replace
os.replace = lambda old, new: (replace(old, new), str(new).endswith(name) and os._exit(9))
main()
"""


@pytest.fixture
def abroad(tmp_path):
    """Its home and project have spaces in their paths, and letters that no one code page has."""
    machine = Machine(tmp_path / "José Дмитриев 山田")
    add_agents(machine)
    add_tools(machine, "rtk", "rg")
    furnish(machine)
    return machine


@pytest.mark.parametrize("scope", ["user", "project"])
def test_a_home_with_spaces_and_other_scripts_goes_full_circle(abroad, scope):
    before = abroad.snapshot()

    abroad.run("install", "all", "--mode", "aggressive", "--scope", scope)
    abroad.run("status", "--check", "--scope", scope)
    installed = abroad.snapshot()
    abroad.run("uninstall", "all", "--scope", scope)
    assert abroad.snapshot() == before != installed
    abroad.run("rollback")

    assert abroad.snapshot() == installed


def test_piped_output_keeps_its_text_under_a_legacy_code_page(abroad):
    if not WINDOWS:
        abroad.env["PYTHONIOENCODING"] = "cp1252"
    abroad.run("install", "codex", *PROJECT)
    abroad.write(abroad.project / "GEMINI.md", START)

    assert str(abroad.project) in abroad.run("history").stdout
    assert str(abroad.project) in abroad.run("status").stdout
    assert str(abroad.project) in abroad.run("install", "gemini", *PROJECT, code=1).stderr


def test_a_copy_of_a_tuned_project_there_follows_its_file_from_a_subfolder(abroad):
    abroad.write(abroad.project / ".git/HEAD", "ref: refs/heads/main\n")
    abroad.run("install", "all", "--mode", "aggressive", "--save", *PROJECT)
    abroad.run("tune", "--set", "compact-at=200000", *PROJECT)
    copy = abroad.folder / "копия"
    (copy / "src").mkdir(parents=True)
    text = (abroad.project / "tokenmax.toml").read_bytes()
    (copy / "tokenmax.toml").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))

    abroad.run("status", "--check", *PROJECT, cwd=copy / "src", code=1)
    abroad.run("install", *PROJECT, cwd=copy / "src")

    abroad.run("status", "--check", *PROJECT, cwd=copy / "src")
    config = ".codex/config.toml"
    assert (copy / config).read_bytes() == (abroad.project / config).read_bytes()
    assert b"200000" in (copy / config).read_bytes()
    assert b"/.claude/settings.local.json" in (abroad.project / ".git/info/exclude").read_bytes()


def test_bench_and_audit_read_its_history_and_write_their_files(abroad):
    recorded = str(abroad.project).swapcase() if WINDOWS else str(abroad.project)
    turns = [make.Turn(time.time() - 60, 100_000)]
    make.claude_session(abroad.home, turns, cwd=recorded)
    make.claude_session(abroad.home, turns, cwd=str(abroad.home))
    page, table = abroad.project / "audit.html", abroad.project / "bench.csv"

    bench = abroad.json("bench", "--cwd", ".", "--by", "project", "--csv", table)["agents"]
    audit = abroad.json("audit", "--cwd", ".")["agents"]
    shown = abroad.run("audit", "--html", page).stdout

    assert bench["claude"]["turns"] == audit["claude"]["requests"] == 1
    assert audit["claude"]["cost_usd"] == pytest.approx(bench["claude"]["cost_usd"])
    assert "山田" in table.read_text("utf-8") and "</html>" in page.read_text("utf-8")
    assert "$" in shown and "\ufffd" not in shown


def test_the_trim_hook_names_a_file_there_and_keeps_the_text(abroad):
    log = "".join(f"тест {n} {'FAILED' if n == 1500 else 'passed'}\r\n" for n in range(3000))
    call = {"tool_name": "Bash", "tool_input": {"command": "make test"}}
    event = call | {"tool_response": {"stdout": log, "stderr": ""}}

    reply = abroad.run("hook", "trim", stdin=json.dumps(event, ensure_ascii=False)).stdout

    text = json.loads(reply)["hookSpecificOutput"]["updatedToolOutput"]["stdout"]
    assert "тест 1500 FAILED" in text and len(text) < 9000
    saved = Path(re.search(r"Full output: (.*)\]$", text)[1])
    assert saved.is_relative_to(abroad.folder) and saved.read_bytes() == log.encode()


def test_a_program_in_the_current_folder_is_never_run(machine):
    machine.add_script("comby", "echo 1.8.1")
    planted = next(machine.bin.glob("comby*"))
    planted.rename(machine.project / planted.name)
    machine.env["PATH"] += os.pathsep  # an empty entry, as installers leave them

    assert machine.json("doctor")["tools"]["comby"]["path"] is None
    machine.env["PATH"] += str(machine.project)
    assert machine.json("doctor")["tools"]["comby"]["version"] == "1.8.1"


def test_windows_finds_npms_shim_and_not_the_shell_script_beside_it(tmp_path):
    for name in ("codex", "codex.cmd"):
        (tmp_path / name).touch(0o755)
    host = Host(tmp_path, tmp_path, {"PATH": f'"{tmp_path}"', "PATHEXT": ".EXE;.CMD;"}, "win32")

    assert host.which("codex") == host.which("codex.cmd") == tmp_path / "codex.cmd"


def test_a_run_that_was_killed_is_undone_by_the_next(machine):
    furnish(machine)
    before = machine.snapshot()
    argv = [sys.executable, "-c", DIES_AFTER, "AGENTS.md", "install", "all", "--yes"]
    done = subprocess.run(argv, cwd=machine.project, env=machine.env, capture_output=True)
    assert done.returncode == 9 and START.encode() in machine.read(CODEX)

    assert "cut off" in machine.json("status")["warnings"][0]
    assert "undone" in machine.json("repair", "all", *PROJECT)["warnings"][0]
    assert machine.snapshot() == before


@on_windows
@pytest.mark.parametrize("name", [CLAUDE, COMMAND], ids=["replaced", "deleted"])
def test_a_file_that_stays_open_is_named_as_the_cause(machine, name):
    furnish(machine)
    machine.run("install", "claude")
    before = machine.snapshot()

    with (machine.home / name).open():
        result = machine.json("uninstall", "claude", code=1)

    assert f"{machine.home / name} is open in another program" in result["error"]
    assert "Close" in result["recoveryHint"]
    assert machine.snapshot() == before


@on_windows
def test_a_file_that_is_open_for_a_moment_is_waited_for(machine):
    furnish(machine)
    before = machine.snapshot()
    machine.run("install", "claude")
    ended = threading.Event()

    def close_once_the_run_has_reached_it(file):
        with file:
            while (machine.home / CLAUDE).stat().st_size != len(NOTES) and not ended.wait(0.02):
                pass
            ended.wait(0.3)

    held = (machine.home / COMMAND).open()
    threading.Thread(target=close_once_the_run_has_reached_it, args=(held,)).start()
    try:
        machine.run("uninstall", "claude")
    finally:
        ended.set()

    assert machine.snapshot() == before


@on_windows
def test_a_folder_spelled_in_another_case_is_the_same_installation(machine):
    before = machine.snapshot()
    machine.run("install", "all", *PROJECT)
    machine.run("install", "codex")
    machine.env["USERPROFILE"] = str(machine.home).upper()
    shouted = str(machine.project).upper()

    assert machine.json("install", "all", *PROJECT, cwd=shouted)["runId"] is None
    assert machine.json("install", "codex")["runId"] is None
    machine.run("uninstall", "all", *PROJECT, cwd=shouted)
    machine.run("uninstall", "codex")

    assert machine.snapshot() == before
    assert json.loads(machine.read(".tokenmax/current.json"))["installations"] == []


@on_windows
def test_a_file_named_in_another_case_keeps_its_name(machine):
    machine.write(".claude/claude.md", NOTES)
    before = machine.snapshot()

    machine.run("install", "claude")

    assert "claude.md" in os.listdir(machine.home / ".claude")
    assert START.encode() in machine.read(CLAUDE) and drift(machine) == {}
    machine.run("uninstall", "claude")
    assert machine.snapshot() == before


def test_a_run_waits_for_the_holder_of_the_lock(machine):
    argv = [sys.executable, "-m", "tokenmax", "install", "codex", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with locked(Host(machine.home, machine.project, machine.env, sys.platform), lambda: None):
        child = subprocess.Popen(argv, cwd=machine.project, env=machine.env, **pipes)
        assert b"Waiting for another tokenmax" in child.stderr.readline()
        assert machine.snapshot() == {}

    assert json.loads(child.communicate()[0])["status"] == "ok"
    assert START.encode() in machine.read(CODEX)
