"""What a headless run is asked to do, and how one agent spells that."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from tokenmax.system.host import Host

DUMMY_KEY = "scripted-model-dummy-key"


class Job(NamedTuple):
    """One prompt, run in `cwd` with `home` as the home folder. `home` must be a throwaway.

    `tools`: "approved" lets the agent run commands and edit files, "default" leaves that to the
    home's own settings, and "none" is for a plain question.
    `settings` is a layer over the home's settings, with the agent's own keys.
    `trust_project` and `trust_hooks` hold for this run alone; without them the home's records do.
    """

    agent: str
    prompt: str
    home: Path
    cwd: Path
    model: str | None = None
    effort: str | None = None
    tools: Literal["approved", "default", "none"] = "approved"
    max_turns: int | None = None
    max_usd: float | None = None
    timeout: float = 180
    args: Sequence[str] = ()
    env: Mapping[str, str] = {}
    settings: Mapping[str, Any] = {}
    trust_project: bool = True
    trust_hooks: bool = False


class CommandLine(NamedTuple):
    """The prompt goes on standard input. `files` are in place only while the agent runs."""

    args: list[str]
    env: dict[str, str]
    files: Mapping[Path, bytes] = {}


class LastWords(NamedTuple):
    text: str = ""
    error: str = ""


class Launcher(Protocol):
    """An adapter's headless.py."""

    DEFAULT_MODEL: str
    SMALL_MODEL: str  # for a judge
    SUPPORTS: frozenset[str]  # which of a job's `effort`, `max_turns` and `max_usd` it has
    KEY_VARIABLES: tuple[str, ...]  # any one of these signs it in
    PROVIDER_VARIABLES: tuple[str, ...]  # where and how a key is used
    SYSTEM_VARIABLES: tuple[str, ...]  # what else it needs of the user's, to start
    TEMP_VARIABLES: tuple[str, ...]  # its own names for the temporary folder

    def command_line(
        self, job: Job, root: Path, model_url: str | None, host: Host
    ) -> CommandLine: ...

    def answer(self, stdout: str, stderr: str) -> LastWords: ...


def layered(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """Tables merge and lists add up, as the agents combine their own layers."""
    merged = dict(base)
    for key, value in top.items():
        below = merged.get(key)
        if isinstance(value, Mapping) and isinstance(below, Mapping):
            merged[key] = layered(below, value)
        elif isinstance(value, list) and isinstance(below, list):
            merged[key] = below + value
        else:
            merged[key] = value
    return merged
