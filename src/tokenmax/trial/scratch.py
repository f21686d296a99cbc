"""A run's throwaway folder: its home, workspace and PATH, and the commands run there."""

import os
import shlex
import shutil
import stat
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from string import Template

from tokenmax.errors import UserError
from tokenmax.headless import launch, wrappers
from tokenmax.recipes import AGENTS
from tokenmax.recipes.roots import config_root
from tokenmax.system.environment import throwaway
from tokenmax.system.host import Host
from tokenmax.trial import sources
from tokenmax.trial.order import Order
from tokenmax.trial.quirks import quirks
from tokenmax.trial.spec import locate, tune_flags

# What a restricted PATH keeps. Codex and Gemini CLI run on node, and sandbox with the last two.
STOCK_PROGRAMS = """
    awk base64 basename bash cat chmod cmp comm cp cut date diff dirname du echo env expr false
    find git grep head id ln ls mkdir mktemp mv nl node od paste patch printf ps pwd python python3
    readlink realpath rm rmdir sed seq sh sleep sort stat tail tee test timeout touch tr true uname
    uniq wc which xargs zsh bwrap sandbox-exec
"""
TOKENMAX = (sys.executable, "-P", "-m", "tokenmax")
# With a fixed author and date, a task's first commit has the same hash in every run.
GIT_VARIABLES = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "dev"), ("EMAIL", "dev@localhost"), ("DATE", "1767225600 +0000"))
}


class Scratch:
    def __init__(self, host: Host, order: Order, folder: Path) -> None:
        self.host, self.order, self.folder = host, order, folder
        self.trial_dir = Path(order.trial_dir)
        self.home = folder / "home"
        self.log = folder / "run.log"
        # Codex lets commands write to TMPDIR, so the wrappers log there.
        self.tool_log = folder / "tmp" / wrappers.LOG_NAME
        self._tools = folder / "tools"
        # Alone in its folder, so that a look at `..` shows neither the check nor the key's place.
        self._checkout = self.workspace = folder / "work/project"
        if order.task.repo:
            repo = locate(self.trial_dir, order.task.repo)
            self.workspace /= sources.git(host, repo, "rev-parse", "--show-prefix") or ""

    def prepare(self) -> None:
        task, arm = self.order.task, self.order.arm
        for path in (self.home, self.tool_log.parent, self._checkout):
            path.mkdir(parents=True)
        self._add_own_commands()
        if task.fixture:
            ignore = shutil.ignore_patterns(*sources.NEVER_COPIED)
            fixture = locate(self.trial_dir, task.fixture)
            shutil.copytree(fixture, self.workspace, True, ignore, dirs_exist_ok=True)
        if task.repo:
            self._check_out(locate(self.trial_dir, task.repo), task.commit or "")
        self._set_up(f'task "{task.name}"', task.setup, self._task_env())
        if task.fixture and self.host.which("git"):
            line = "git init -q && git add -A && git commit -q --allow-empty -m Start"
            self._set_up(f'task "{task.name}"', [line], self._task_env())
        for name, target in ((arm.home, self.home), (arm.files, self.workspace)):
            if name:
                self._lay_over(top := locate(self.trial_dir, name), target, top)
        env = self._arm_env() | {"TRIAL_DIR": str(self.trial_dir)}
        self._set_up(f'arm "{arm.name}"', arm.setup, env)
        allowed = self._allowed_programs() if self.order.restricted else None
        if arm.tokenmax:
            self._run_tokenmax("install", ["--mode", arm.tokenmax], allowed)
        if arm.levers:
            self._run_tokenmax("tune", tune_flags(self.order.trial.agent, arm), allowed)
        if allowed is not None:
            self._restrict_path(allowed)
        for index, name in enumerate(task.protect):
            _copy_any(self.workspace / name, self.folder / f"protected-{index}")

    def check(self) -> int | None:
        """The verifier's exit code; None if it timed out or there is no workspace left."""
        for index, name in enumerate(self.order.task.protect):
            path = self.workspace / name
            # The agent may have put a link where a folder was.
            if not path.parent.resolve().is_relative_to(self._checkout):
                return None
            remove(path)
            _copy_any(self.folder / f"protected-{index}", path)
        if not self.workspace.is_dir():
            return None
        return self._shell(self.order.task.check, self._task_env())

    def agent_env(self) -> dict[str, str]:
        env, own = self._arm_env(), quirks(self.order.trial.agent)
        if self.order.rehearse:
            env = {n: text for n, text in env.items() if not n.startswith(own.provider_switches)}
            env |= own.rehearsal_env
        if not self.order.restricted:
            return env
        startup = str(self.home / ".bashrc")
        return env | {"PATH": str(self._tools), own.shell_file_variable: startup}

    def expand(self, text: str) -> str:
        return Template(text).safe_substitute(self._env(), TRIAL_DIR=self.trial_dir)

    def _env(self) -> dict[str, str]:
        """No credential is among these: only the agent itself gets them."""
        launcher, passed = launch.launcher(self.order.trial.agent), self.order.trial.pass_env
        names = {*launcher.SYSTEM_VARIABLES, *launch.NETWORK_VARIABLES, *passed}
        names -= set(launcher.KEY_VARIABLES)
        # These could turn a rehearsal towards a real provider.
        for own in map(quirks, AGENTS if self.order.rehearse else ()):
            starts = own.provider_prefixes + own.provider_switches
            names -= {name for name in passed if name.startswith(starts)}
        env = throwaway(self.host, self.home, self.tool_log.parent, names)
        inherited = [self.host.cwd / entry for entry in os.get_exec_path(self.host.env)]
        folders = [self.home / ".local/bin", self.folder / "bin", *inherited]
        env["PATH"] = os.pathsep.join(map(str, folders))
        env |= dict.fromkeys(("NO_PROXY", "no_proxy"), _no_proxy(env))
        return env | GIT_VARIABLES

    def _task_env(self) -> dict[str, str]:
        # Without this, importing from the key would write to it.
        env = self._env() | {"TRIAL_DIR": str(self.trial_dir), "PYTHONDONTWRITEBYTECODE": "1"}
        key = self.order.task.key
        return env | ({"KEY": str(locate(self.trial_dir, key))} if key else {})

    def _arm_env(self) -> dict[str, str]:
        return self._env() | {name: self.expand(text) for name, text in self.order.arm.env.items()}

    def _add_own_commands(self) -> None:
        """Hooks find this very tokenmax, and tasks find a Python, whatever the user's PATH."""
        wrappers.write_command(self.folder / "bin", "tokenmax", TOKENMAX)
        for name in ("python", "python3"):
            found = self.host.which(name)
            # A version manager's shim looks for its Python in the user's home.
            if not found or found.parent.name == "shims":
                wrappers.write_command(self.folder / "bin", name, [sys.executable])

    def _allowed_programs(self) -> dict[str, Path]:
        order, finder = self.order, self.host._replace(env=self._arm_env())
        names = {*STOCK_PROGRAMS.split(), "tokenmax", *order.wanted} - order.blocked
        found = {name: path for name in names if (path := finder.which(name))}
        if missing := sorted(order.required - found.keys()):
            raise UserError(
                f'Task "{order.task.name}" in arm "{order.arm.name}" requires {missing[0]}, '
                "which is not on PATH.",
                "Install it, then retry.",
                code="setup_failed",
            )
        return found

    def _restrict_path(self, allowed: Mapping[str, Path]) -> None:
        order = self.order
        logged = {name: path for name, path in allowed.items() if name in order.wanted}
        wrappers.build_path(
            self._tools, self.tool_log, logged=logged, plain=allowed, blocked=order.blocked
        )
        # Claude Code hides grep and find behind functions, and Codex puts its own rg first on
        # PATH. Each shell reads one of these files, so that the wrappers see those calls too.
        names = shlex.join(sorted(logged.keys() | order.blocked))
        for name in (".bashrc", ".zshenv"):
            with (self.home / name).open("a", encoding="utf-8") as file:
                print(f"\nunset -f -- {names} 2>/dev/null || true", file=file)
                print(f'export PATH={shlex.quote(str(self._tools))}:"$PATH"', file=file)

    def _run_tokenmax(
        self, verb: str, flags: list[str], allowed: Mapping[str, Path] | None
    ) -> None:
        agent = self.order.trial.agent
        env = self._arm_env() | dict(quirks(agent).model_variables(self.order.model))
        if allowed is not None:
            if program := self.host.which(agent):  # levers depend on its release
                allowed = {**allowed, agent: program}
            # It must recommend only what the agent will find, and its probes are no tool calls.
            env["PATH"] = str(self.folder / "install-path")
            wrappers.build_path(Path(env["PATH"]), self.tool_log, logged={}, plain=allowed)
        # The agent's folder tells the installer that the agent is there.
        config_root(agent, self.agent_host()).mkdir(parents=True, exist_ok=True)
        line = shlex.join(["tokenmax", verb, agent, *flags, "--yes"])
        self._set_up(f'arm "{self.order.arm.name}"', [line], env)

    def agent_host(self) -> Host:
        return Host(self.home, self.workspace, self._arm_env(), self.host.platform)

    def _check_out(self, repo: Path, commit: str) -> None:
        """That commit alone: later history may hold the solution."""
        source = sources.git(self.host, repo, "rev-parse", "--absolute-git-dir") or str(repo)
        steps = (
            ["init", "--template="],
            ["fetch", "--depth=1", "--no-tags", "--no-write-fetch-head", source, commit],
            ["checkout", "-B", "main", commit],
        )
        for words in steps:
            if sources.git(self.host, self._checkout, *words) is None:
                raise UserError(
                    f"`git {shlex.join(words)}` failed for {repo}.",
                    "Check that git 2.29 or later can read that repository.",
                    code="setup_failed",
                )
        self.workspace.mkdir(parents=True, exist_ok=True)

    def _lay_over(self, source: Path, target: Path, top: Path) -> None:
        """Copy an arm's files so that no later write, ours or the agent's, reaches a user's own.

        A link that leaves `top` becomes a copy, unless it is a program's, which needs its place.
        """
        real = Path(os.path.realpath(source))
        is_program = real.is_file() and source.parent.name.endswith("bin")
        is_inner = source.is_symlink() and real.is_relative_to(top)
        if not source.is_dir() or not target.resolve().is_relative_to(self.folder):
            remove(target)
        if is_inner or (source.is_symlink() and is_program):
            remove(target)
            target.symlink_to(os.path.relpath(real, source.parent.resolve()) if is_inner else real)
        elif source.is_file():
            shutil.copy2(source, target)
        elif source.is_dir() and not (
            source.is_symlink() and source.parent.resolve().is_relative_to(real)
        ):
            target.mkdir(exist_ok=True)
            below = real if source.is_symlink() else top
            for name in set(os.listdir(source)).difference(sources.NEVER_COPIED):
                self._lay_over(source / name, target / name, below)

    def _set_up(self, owner: str, lines: Sequence[str], env: Mapping[str, str]) -> None:
        for line in lines:
            if (exit_code := self._shell(line, env)) != 0:
                outcome = "timed out" if exit_code is None else f"exited with code {exit_code}"
                raise UserError(
                    f"The set-up of {owner} failed: `{line}` {outcome}.",
                    f"Its output is in {self.order.folder / self.log.name}.",
                    code="setup_failed",
                )

    def _shell(self, line: str, env: Mapping[str, str]) -> int | None:
        shell = self.host.which("sh")
        if not shell:
            raise UserError("`sh` is not on PATH.", "On Windows, run trials from Git Bash.")
        with self.log.open("ab", buffering=0) as log:
            log.write(f"$ {line}\n".encode())
            # Not processes.run, which would end a proxy that a set-up line starts with `&`.
            with suppress(subprocess.TimeoutExpired):
                return subprocess.run(
                    [shell, "-c", line],
                    cwd=self.workspace,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    timeout=self.order.trial.max_minutes * 60,
                    start_new_session=True,
                ).returncode
        return None


def remove(path: Path) -> None:
    """Delete a file, link or folder, although git and package caches make theirs read-only."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    for parent, folders, files in os.walk(path):
        for name in folders + (files if sys.platform == "win32" else []):
            if not Path(parent, name).is_symlink():
                with suppress(OSError):
                    Path(parent, name).chmod(stat.S_IRWXU)
    shutil.rmtree(path, ignore_errors=True)


def _copy_any(source: Path, target: Path) -> None:
    if os.path.lexists(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir() and not source.is_symlink():
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy2(source, target, follow_symlinks=False)


def _no_proxy(env: Mapping[str, str]) -> str:
    """The scripted model, and an arm's own proxy, are on loopback."""
    return ",".join(filter(None, (env.get("NO_PROXY") or env.get("no_proxy"), "127.0.0.1")))
