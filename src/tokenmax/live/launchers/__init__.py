"""How each agent is started without a terminal. Each module is a `Launcher`."""

from pathlib import Path
from typing import Protocol

from tokenmax.live.launchers import claude, codex, gemini
from tokenmax.live.launchers.job import Answer, Invocation, Job


class Launcher(Protocol):
    DEFAULT_MODEL: str
    SUPPORTS: frozenset[str]
    """Which of a job's `effort`, `max_turns` and `max_usd` the agent has."""
    KEY_VARIABLES: tuple[str, ...]
    """Any one of these signs the agent in."""
    PROVIDER_VARIABLES: tuple[str, ...]
    """These say where and how a key is used."""

    def invocation(self, job: Job, root: Path, model_url: str | None) -> Invocation: ...

    def answer(self, stdout: str, stderr: str) -> Answer: ...


LAUNCHERS: dict[str, Launcher] = {"claude": claude, "codex": codex, "gemini": gemini}
