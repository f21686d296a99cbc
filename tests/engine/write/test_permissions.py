"""Modes and owners. Under root, tokenmax itself runs as an ordinary user where that matters."""

import json
import os
import stat
import tempfile

import pytest
from support.homes import CLAUDE, CODEX, SETTINGS, add_agents, add_tools, furnish
from support.machine import Machine, find_real

pytestmark = pytest.mark.real

NOBODY = 65534
IS_ROOT = os.geteuid() == 0
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can give a file to another user")


@pytest.fixture
def machine():
    """Outside pytest's own folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(folder)
        add_agents(machine)
        add_tools(machine, "rtk")
        furnish(machine)
        for path in (machine.folder, *machine.folder.rglob("*")) if IS_ROOT else ():
            os.chown(path, NOBODY, NOBODY, follow_symlinks=False)
        yield machine


def as_user(machine, *words, code=0):
    # It may still read everything, since Python itself can lie in root's home.
    prefix = IS_ROOT and [
        find_real("setpriv"),
        *(f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"),
        *("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"),
    ]
    return machine.json(*words, code=code, prefix=prefix or ())


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_modes_are_kept_in_files_and_backups(machine):
    (machine.home / SETTINGS).chmod(0o600)
    (machine.home / CLAUDE).chmod(0o664)
    before = machine.snapshot()

    backups = machine.home / ".tokenmax/backups" / as_user(machine, "install", "all")["runId"]

    for name, expected in ((SETTINGS, 0o600), (CLAUDE, 0o664)):
        (copy,) = backups.glob(f"*{os.path.basename(name)}")
        assert mode(machine.home / name) == mode(copy) == expected
    assert mode(backups) == mode(machine.home / ".tokenmax") == 0o700
    as_user(machine, "uninstall", "all")
    assert machine.snapshot() == before


@pytest.mark.parametrize(("name", "locked"), [(CODEX, 0o444), (".codex", 0o555), (".", 0o555)])
def test_what_the_user_may_not_write_is_refused_by_name(machine, name, locked):
    (machine.home / name).chmod(locked)
    before = machine.snapshot(state=True)

    result = as_user(machine, "install", "all", "--force", code=1)

    assert result["errorCode"] == "preflight_failed"
    assert str(machine.home / name) in result["error"]
    assert machine.snapshot(state=True) == before


@needs_root
def test_another_users_file_is_refused_even_if_writable(machine):
    os.chown(machine.home / CODEX, 0, 0)
    (machine.home / CODEX).chmod(0o666)

    assert "another user" in as_user(machine, "install", "codex", code=1)["error"]


@needs_root
def test_under_sudo_everything_stays_the_users(machine):
    message = {"id": "a", "model": "claude-sonnet-4-5", "usage": {"input_tokens": 900}}
    turn = {"type": "assistant", "timestamp": "2026-03-02T09:00:00Z", "message": message}
    transcript = machine.write(".claude/projects/-shop/a.jsonl", json.dumps(turn) + "\n")
    for path in (transcript, *transcript.parents[:2]):
        os.chown(path, NOBODY, NOBODY)

    machine.run("install", "all")
    machine.run("bench")

    assert (machine.home / ".tokenmax/usage.sqlite").exists()
    assert {(p.stat().st_uid, p.stat().st_gid) for p in machine.home.rglob("*")} == {
        (NOBODY, NOBODY)
    }
    as_user(machine, "uninstall", "all")
