"""A throwaway machine on which the tests run the real command line."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support import in_process, quick_start

WINDOWS = sys.platform == "win32"
# All that a test finds on PATH until it adds more.
STOCK_PROGRAMS = """
    awk basename bash cat chmod cp cut date diff dirname env find git grep head id ln ls mkdir
    mkfifo mktemp mv printf ps readlink rm sed seq sh sleep sort tail tee touch tr true uname wc
    xargs
"""
STOCK_PATHS = {
    name: path for name in STOCK_PROGRAMS.split() if not WINDOWS and (path := shutil.which(name))
}
# conftest.py sets this for each test.
is_marked_real = True


def find_real(program):
    """The real program, or a skip. CI installs them all, so there a skip is a failure."""
    if not is_marked_real and program not in (*STOCK_PROGRAMS.split(), "test", "tokenmax"):
        pytest.fail(f"This test needs the real {program}: mark it with @pytest.mark.real.")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    if found := shutil.which(program, path=path):
        return Path(found)
    if os.environ.get("TOKENMAX_TESTS_NO_SKIP"):
        pytest.fail(f"{program} is not installed")
    return pytest.skip(f"{program} is not installed")


def _as_batch(body):
    if not re.fullmatch(r"exit \d+|echo [\w .()'-]+", body):
        pytest.skip("this stand-in is a POSIX shell script")
    return body.replace("'", "").replace("exit ", "exit /b ")


class Machine:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.home, self.project, self.bin, self.tmp = (
            self.folder / name for name in ("home", "project", "bin", "tmp")
        )
        for path in (self.home, self.project, self.bin, self.tmp):
            path.mkdir(parents=True)
        for name, target in STOCK_PATHS.items():
            os.symlink(target, f"{self.bin}/{name}")
        self.env = {
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "PATH": str(self.bin),
            "TMPDIR": str(self.tmp),
            "LANG": "C.UTF-8",
        }
        self.opencode_knows_all_models = False
        if WINDOWS:
            self.env |= {name: os.environ[name] for name in ("SYSTEMROOT", "PATHEXT", "COMSPEC")}
            self.env |= dict.fromkeys(("TEMP", "TMP"), str(self.tmp))
            self.env["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = str(self.home / ".cache")

    def link_program(self, name, target):
        if WINDOWS:  # where a link takes a privilege
            shutil.copy(target, self.bin / (name + Path(target).suffix))
            return
        (self.bin / name).unlink(missing_ok=True)
        (self.bin / name).symlink_to(target)

    def add_real(self, *programs):
        """Put real programs on PATH, or skip the test. opencode-1 and -2 become `opencode`."""
        for program in programs:
            name, real = re.sub(r"-\d$", "", program), find_real(program)
            self.link_program(name, real)
            if name in ("codex", "gemini"):
                self.link_program("node", find_real("node"))
            if name in ("codex", "gemini", "opencode") and not WINDOWS:
                self._start_quickly(name, real.resolve())

    def _start_quickly(self, name, real):
        """The wrapper lies as the program does in its npm package, where the version is read."""
        if not (manifest := real.parents[1] / "package.json").exists():
            return
        if name == "opencode":
            line = quick_start.opencode(real, self.opencode_knows_all_models)
        else:
            line = getattr(quick_start, name)(real, find_real("node"))
        wrapper = self.folder / f"{name}-package" / real.parent.name / real.name
        wrapper.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(manifest, wrapper.parents[1] / manifest.name)
        self.add_script(name, f'{line} "$@"')
        (self.bin / name).replace(wrapper)
        self.link_program(name, wrapper)

    def add_script(self, name, body, *, batch=None):
        """Put a shell script on PATH. Windows gets `batch`, which a lone echo or exit needs not."""
        if WINDOWS:
            (self.bin / f"{name}.cmd").write_text(f"@echo off\n{batch or _as_batch(body)}\n")
            return
        path = self.bin / name
        path.unlink(missing_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def remove_program(self, name):
        (self.bin / (f"{name}.cmd" if WINDOWS else name)).unlink()

    def write(self, name, data):
        """Write a file; a relative name is below the home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def read(self, name):
        return (self.home / name).read_bytes()

    def run(self, *words, code=0, cwd=None, stdin="", prefix=(), timeout=300, fresh=False):
        """Run tokenmax and check its exit code, unless `code` is None.

        `fresh` starts a new interpreter, for a test in which the process is the point.
        """
        words, cwd = list(map(str, words)), cwd or self.project
        if fresh or prefix or not in_process.serves(self.env):
            done = subprocess.run(
                [*prefix, sys.executable, "-m", "tokenmax", *words],
                cwd=cwd,
                env=self.env,
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=timeout,
            )
        else:
            done = in_process.run(words, cwd, self.env, stdin, timeout)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def snapshot(self, *, state=False):
        """Each file, link and folder of the home and project; `state` adds ~/.tokenmax."""
        found = {}
        for path in (*self.home.rglob("*"), *self.project.rglob("*")):
            if not state and path.is_relative_to(self.home / ".tokenmax"):
                continue
            name = path.relative_to(self.folder).as_posix()
            if path.is_symlink():
                found[name] = ("link", os.readlink(path))
            else:
                found[name] = (path.stat().st_mode, path.read_bytes() if path.is_file() else None)
        return found
