"""File systems that refuse a lock, a mode or a rename, and drives with a cache of their own."""

import sys
from types import SimpleNamespace

import pytest
from support.homes import CODEX, NOTES, START
from support.machine import find_real

from tokenmax.system import disk

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="strace is Linux only")


def install(machine, rule, code):
    prefix = [find_real("strace"), f"-o{machine.folder}/trace", f"-einject={rule}"]
    machine.env["PYTHONDONTWRITEBYTECODE"] = "1"
    return machine.json("install", "codex", prefix=prefix, code=code)


@pytest.mark.real
@pytest.mark.parametrize("rule", ["flock:error=ENOSYS", "/chmod:error=EPERM"])
def test_an_install_does_without_what_it_does_not_need(machine, rule):
    machine.write(CODEX, NOTES).chmod(0o600)

    install(machine, rule, 0)

    assert START.encode() in machine.read(CODEX)


@pytest.mark.real
@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("flock:error=ENOLCK", "gives no locks"),
        ("/chmod:error=EPERM", "refuses to keep a file's permissions"),
        ("/^rename:error=EBUSY:when=2", "is mounted on its own"),
    ],
)
def test_otherwise_it_names_the_cause_and_changes_nothing(machine, rule, cause):
    machine.write(CODEX, NOTES).chmod(0o664)
    before = machine.snapshot()

    result = install(machine, rule, 1)

    assert cause in result["error"]
    assert "disk space" not in result["recoveryHint"]
    assert machine.snapshot() == before


def test_on_macos_the_drive_is_asked_to_empty_its_cache(tmp_path, monkeypatch):
    calls = []
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda descriptor, call: calls.append(call))
    monkeypatch.setattr(disk, "fcntl", fcntl, raising=False)
    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="darwin"))

    disk.sync_folder(tmp_path)
    disk.sync_folder(tmp_path, drive=True)

    assert calls == [51]
