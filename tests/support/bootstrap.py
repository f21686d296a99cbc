"""Runs scripts/install.sh or scripts/install.ps1 on a throwaway machine, with no network."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.machine import Machine, find_real

ROOT = Path(__file__).resolve().parents[2]
PYTHON = Path(sys._base_executable).resolve()


def run(*argv, env, cwd, stdin="", code=0):
    """Returns all that the command printed."""
    done = subprocess.run(
        list(map(str, argv)),
        env=env,
        cwd=cwd,
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )
    assert code is None or done.returncode == code, done.stdout
    return done.stdout


class Bootstrap:
    """`script` is a file name in scripts/. It is copied into a checkout of a tiny stand-in."""

    def __init__(self, folder, script):
        self.machine = Machine(folder / "my files")
        self.checkout = self.machine.folder / "a checkout"
        shutil.copytree(ROOT / "tests/fixtures/setup/stand_in", self.checkout)
        shutil.copytree(ROOT / "scripts", self.checkout / "scripts")
        self.script = self.checkout / "scripts" / script
        self.command = self.machine.home / ".local/bin/tokenmax"
        self.venv = self.machine.home / ".local/share/tokenmax/venv"
        self.machine.link_program("python3", PYTHON)
        self.machine.env |= {
            "PIP_NO_INDEX": "1",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "UV_OFFLINE": "1",
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        }
        if self.script.suffix == ".sh":
            self.from_file, self.from_pipe = ["sh"], ["sh"]
        else:
            pwsh = [find_real("pwsh"), "-NoProfile", "-NonInteractive"]
            self.from_file = [*pwsh, "-File"]
            self.from_pipe = [*pwsh, "-Command", "[Console]::In.ReadToEnd() | Invoke-Expression"]

    def call(self, *argv, cwd=None, stdin="", code=0, **variables):
        env = self.machine.env | {name: str(value) for name, value in variables.items()}
        return run(*argv, env=env, cwd=cwd or self.machine.project, stdin=stdin, code=code)

    def run(self, **options):
        return self.call(*self.from_file, self.script, **options)

    def pipe(self, length=None, **options):
        return self.call(*self.from_pipe, stdin=self.script.read_text()[:length], **options)

    def installed_edition(self):
        return self.call(self.command, "--version").strip()

    def edit(self, edition):
        """Change the stand-in's code, but not its version number."""
        program = self.checkout / "program.py"
        program.write_text(program.read_text().replace('"first"', f'"{edition}"'))

    def commit(self, tag):
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init"], ["add", "."], ["commit", "-m", tag], ["tag", tag]):
            self.call(*git, *words, cwd=self.checkout)

    def build_wheel(self):
        build = "import backend; print(backend.build_wheel('.'))"
        return self.checkout / self.call(PYTHON, "-Bc", build, cwd=self.checkout).strip()
