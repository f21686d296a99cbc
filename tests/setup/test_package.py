"""Each way of installing tokenmax gives a program that does the main job outside the checkout."""

import json
import os
import shutil
import sys

import pytest
from support.bootstrap import ROOT, run
from support.machine import Machine

from tokenmax import __version__

pytestmark = [
    pytest.mark.real,
    pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell"),
]

GUIDANCE = [".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"]


def with_agents(machine):
    for agent in ("claude", "codex", "gemini"):
        (machine.home / f".{agent}").mkdir()
    machine.add_script("rg", "echo ripgrep 14.1.0")
    return machine


def assert_configured(machine):
    for name in GUIDANCE:
        assert b"<!-- tokenmax:start -->" in machine.read(name)


class Release:
    """The project's files in a new git repository, and a venv that scripts/install.sh filled."""

    def __init__(self, folder, python):
        self.checkout = folder / "checkout"
        self.wheels = folder / "wheels"
        for name in ("src", "installers", "templates", "scripts"):
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, self.checkout / name, ignore=ignore)
        for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
            shutil.copy(ROOT / name, self.checkout)
        # The only step that reaches the package index, so the only one with the real environment.
        fetch = ["wheel", "--wheel-dir", self.wheels, ".", "hatchling"]
        run(sys.executable, "-m", "pip", *fetch, env=os.environ, cwd=self.checkout)

        self.machine = with_agents(Machine(folder))
        self.machine.link_program("python3", python)
        self.machine.env |= {
            "PIP_NO_INDEX": "1",
            "PIP_COMPILE": "0",
            "PIP_FIND_LINKS": self.wheels.as_uri(),
            "PIP_CONFIG_FILE": os.devnull,
        }
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init"], ["add", "."], ["commit", "-m", "Release"]):
            self.call(*git, *words)
        self.said = self.call("env", "TOKENMAX_AUTO_INSTALL_ALL=1", "sh", "scripts/install.sh")
        self.command = self.machine.home / ".local/bin/tokenmax"
        self.python = self.command.resolve().with_name("python")

    def call(self, *argv):
        return run(*argv, env=self.machine.env, cwd=self.checkout)

    def source(self, kind):
        if kind == "git":
            return f"git+{self.checkout.as_uri()}"
        if kind == "wheel":
            return next(self.wheels.glob("tokenmax-*.whl"))
        self.call(sys.executable, "-m", "hatchling", "build", "--target", "sdist")
        return next(self.checkout.glob("dist/*.tar.gz"))


@pytest.fixture(scope="module")
def release(tmp_path_factory, quick_python):
    return Release(tmp_path_factory.mktemp("release"), quick_python)


def test_the_readmes_first_command_configures_every_agent(release):
    assert f"Installed tokenmax {__version__}" in release.said
    assert_configured(release.machine)


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_the_main_job_runs_outside_the_checkout(release, machine, kind):
    pip = [release.python, "-m", "pip"]
    release.call(*pip, "uninstall", "--yes", "tokenmax")
    release.call(*pip, "install", "--no-deps", release.source(kind))
    before = with_agents(machine).snapshot()

    def call(*argv):
        return run(*argv, env=machine.env, cwd=machine.project)

    call(release.command, "install", "all")
    assert_configured(machine)
    status = json.loads(call(release.python, "-m", "tokenmax", "status", "--json"))
    assert (sorted(status["agents"]), status["drift"]) == (["claude", "codex", "gemini"], [])
    # The help imports every command, with none of the test tools installed.
    assert "uninstall" in call(release.command, "--help")
    call(release.command, "uninstall", "all")
    assert machine.snapshot() == before
