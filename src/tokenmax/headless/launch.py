"""Runs an agent once, without a terminal, in a throwaway home and a minimal environment."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, cast

from tokenmax import registry
from tokenmax.errors import UserError
from tokenmax.headless import reaper
from tokenmax.headless.job import Job as Job
from tokenmax.headless.job import LastWords, Launcher
from tokenmax.recipes.recipe import recipe
from tokenmax.recipes.roots import config_root
from tokenmax.system import processes
from tokenmax.system.environment import picked, throwaway
from tokenmax.system.host import Host

NETWORK_VARIABLES = (
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"),
    *("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"),
)
# Every descendant inherits it. Codex can drop names that hold TOKEN, KEY or SECRET.
RUN_MARK = "HEADLESS_RUN_ID"


class JobResult(NamedTuple):
    """`answer` is the agent's final text. `error` is empty if the run ended well."""

    answer: str
    error: str
    exit_code: int
    timed_out: bool
    seconds: float
    stdout: str
    stderr: str


def launcher(agent: str) -> Launcher:
    return cast(Launcher, registry.need(agent, "headless", "A run without a terminal"))


def credentials(agent: str, host: Host) -> dict[str, str]:
    """The variables that take this agent to its provider. A throwaway home has no login."""
    own = launcher(agent)
    if not any(host.env.get(name) for name in own.KEY_VARIABLES):
        raise UserError(
            f"{recipe(agent).title} runs in a throwaway home, where it is not signed in.",
            f"Set {' or '.join(own.KEY_VARIABLES)}, then retry.",
            code="no_credentials",
        )
    return picked(host, (*own.KEY_VARIABLES, *own.PROVIDER_VARIABLES))


def run(host: Host, job: Job, *, model_url: str | None) -> JobResult:
    """`model_url` is a scripted model's address. None means the real provider, and real money."""
    own, program = launcher(job.agent), program_of(job.agent, host)
    if model_url is None:
        access = picked(host, NETWORK_VARIABLES) | credentials(job.agent, host)
        job = job._replace(env={**access, **job.env})
    root = config_root(job.agent, Host(job.home, job.cwd, job.env, host.platform))
    root.mkdir(parents=True, exist_ok=True)
    start = own.command_line(job, root, model_url, host)
    started = time.monotonic()
    with ExitStack() as stack:
        for path, content in start.files.items():
            stack.enter_context(_replaced(path, content))
        env = (
            stack.enter_context(_environment(job.agent, host, job.home)) | dict(job.env) | start.env
        )
        done = processes.run(
            [program, *start.args],
            cwd=job.cwd,
            env=env,
            timeout=job.timeout,
            stdin=job.prompt.encode(),
        )
    stdout, stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    last_words = (stderr.strip() or stdout.strip())[-500:]
    try:
        answer = own.answer(stdout, stderr)
    except (ValueError, LookupError, TypeError):
        answer = LastWords(error=last_words or "It printed no result.")
    if done.timed_out:
        answer = LastWords(error=f"It did not finish in {job.timeout:g} seconds.")
    elif done.exit_code and not answer.error:
        answer = LastWords(answer.text, last_words or f"It exited with code {done.exit_code}.")
    seconds = time.monotonic() - started
    return JobResult(*answer, done.exit_code, done.timed_out, seconds, stdout, stderr)


def call(agent: str, host: Host, words: Sequence[str]) -> processes.Finished:
    """One of the agent's commands that needs no model."""
    program = program_of(agent, host)
    with processes.scratch_folder() as home, _environment(agent, host, home) as env:
        return processes.run([program, *words], cwd=home, env=env, timeout=60)


def program_of(agent: str, host: Host) -> Path:
    if program := host.which(agent):
        return program
    raise UserError(
        f"`{agent}` is not on PATH.",
        f"Install {recipe(agent).title}, then retry.",
        code="agent_missing",
    )


@contextmanager
def _environment(agent: str, host: Host, home: Path) -> Iterator[dict[str, str]]:
    """On the way out, ends whatever was started with this environment and still runs."""
    mark, own = secrets.token_hex(16), launcher(agent)
    with processes.scratch_folder() as scratch:
        env = throwaway(host, home, scratch, own.SYSTEM_VARIABLES)
        env |= dict.fromkeys(own.TEMP_VARIABLES, str(scratch))
        try:
            yield env | {"NO_COLOR": "1", "TERM": "dumb", RUN_MARK: mark}
        finally:
            # Agents give each shell a session of its own.
            reaper.end_those_with(RUN_MARK, mark)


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
