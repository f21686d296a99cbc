"""Runs an agent once, without a terminal, in a throwaway home and a minimal environment."""

import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tokenmax import processes
from tokenmax.agents.recipes import recipe
from tokenmax.agents.roots import config_root
from tokenmax.errors import UserError
from tokenmax.host import Host
from tokenmax.live.launchers import LAUNCHERS
from tokenmax.live.launchers.job import Answer, Job

__all__ = ["LAUNCHERS", "Job", "Outcome", "credentials", "run", "version"]

SYSTEM_VARIABLES = (
    *("PATH", "SHELL", "LANG", "USER", "LOGNAME"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "PROGRAMFILES"),
    "CLAUDE_CODE_GIT_BASH_PATH",
)
NETWORK_VARIABLES = (
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"),
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"),
)
# Every descendant inherits it. Codex can drop names that hold TOKEN, KEY or SECRET.
RUN_MARK = "HEADLESS_RUN_ID"


class Outcome(NamedTuple):
    """`answer` is the agent's final text. `error` is empty if the run ended well."""

    answer: str
    error: str
    exit_code: int
    timed_out: bool
    seconds: float
    stdout: str
    stderr: str


def credentials(agent: str, host: Host) -> dict[str, str]:
    """The variables that take this agent to its provider. A throwaway home has no login."""
    launcher = LAUNCHERS[agent]
    if not any(host.env.get(name) for name in launcher.KEY_VARIABLES):
        raise UserError(
            f"{recipe(agent).title} runs in a throwaway home, where it is not signed in.",
            f"Set {' or '.join(launcher.KEY_VARIABLES)}, then retry.",
            code="no_credentials",
        )
    return _picked(host, (*launcher.KEY_VARIABLES, *launcher.PROVIDER_VARIABLES))


def run(host: Host, job: Job, *, model_url: str | None) -> Outcome:
    """`model_url` is a scripted model's address. None means the real provider, and real money."""
    program = _find(job.agent, host)
    if model_url is None:
        access = _picked(host, NETWORK_VARIABLES) | credentials(job.agent, host)
        job = job._replace(env={**access, **job.env})
    root = config_root(job.agent, Host(job.home, job.cwd, job.env, host.platform))
    root.mkdir(parents=True, exist_ok=True)
    launcher = LAUNCHERS[job.agent]
    call = launcher.invocation(job, root, model_url)
    started = time.monotonic()
    with ExitStack() as stack:
        for path, content in call.files.items():
            stack.enter_context(_replaced(path, content))
        env = stack.enter_context(_environment(host, job.home)) | dict(job.env) | call.env
        done = processes.run(
            [program, *call.args],
            cwd=job.cwd,
            env=env,
            timeout=job.timeout,
            stdin=job.prompt.encode(),
        )
    stdout, stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    last_words = (stderr.strip() or stdout.strip())[-500:]
    try:
        answer = launcher.answer(stdout, stderr)
    except (ValueError, LookupError, TypeError):
        answer = Answer(error=last_words or "It printed no result.")
    if done.timed_out:
        answer = Answer(error=f"It did not finish in {job.timeout:g} seconds.")
    elif done.exit_code and not answer.error:
        answer = Answer(answer.text, last_words or f"It exited with code {done.exit_code}.")
    seconds = time.monotonic() - started
    return Outcome(*answer, done.exit_code, done.timed_out, seconds, stdout, stderr)


def version(agent: str, host: Host, timeout: float = 60) -> str | None:
    program = _find(agent, host)
    # Even --version writes to the home.
    with processes.scratch_folder() as home, _environment(host, home) as env:
        done = processes.run([program, "--version"], cwd=home, env=env, timeout=timeout)
    found = re.search(r"\d+\.\d+[\w.+-]*", done.stdout.decode(errors="replace"))
    return found[0] if found else None


def _find(agent: str, host: Host) -> Path:
    if program := host.which(agent):
        return program
    raise UserError(
        f"`{agent}` is not on PATH.",
        f"Install {recipe(agent).title}, then retry.",
        code="agent_missing",
    )


def _picked(host: Host, names: Sequence[str]) -> dict[str, str]:
    return {name: host.env[name] for name in names if host.env.get(name)}


@contextmanager
def _environment(host: Host, home: Path) -> Iterator[dict[str, str]]:
    """On the way out, ends whatever was started with this environment and still runs."""
    mark = secrets.token_hex(16)
    with processes.scratch_folder() as scratch:
        env = {"LANG": "C.UTF-8", **_picked(host, SYSTEM_VARIABLES)}
        env |= dict.fromkeys(("HOME", "USERPROFILE"), str(home))
        env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP", "CLAUDE_CODE_TMPDIR"), str(scratch))
        if host.is_windows:
            env["APPDATA"] = str(home / "AppData/Roaming")
            env["LOCALAPPDATA"] = str(home / "AppData/Local")
        try:
            yield env | {"NO_COLOR": "1", "TERM": "dumb", RUN_MARK: mark}
        finally:
            _end_strays(mark)


def _end_strays(mark: str) -> None:
    """Agents give each shell a session of its own, out of reach of a process-group kill."""
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(RUN_MARK) == mark:
                process.kill()


@contextmanager
def _replaced(path: Path, content: bytes) -> Iterator[None]:
    before = path.read_bytes() if path.exists() else None
    path.write_bytes(content)
    try:
        yield
    finally:
        if before is None:
            path.unlink(missing_ok=True)
        else:
            path.write_bytes(before)
