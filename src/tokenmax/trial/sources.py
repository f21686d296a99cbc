"""Pins what a trial's tasks and arms start from, so that runs are compared only with their like."""

import hashlib
import os
from pathlib import Path

import msgspec

from tokenmax import __version__
from tokenmax.errors import UserError
from tokenmax.system import git as repository
from tokenmax.system.host import Host
from tokenmax.trial.spec import Arm, Task, Trial, locate

NEVER_COPIED = (".git", "__pycache__", ".DS_Store")


def git(host: Host, folder: Path, *words: str | Path) -> str | None:
    """What git prints, or None if it fails."""
    if not host.which("git"):
        raise UserError("`git` is not on PATH.", "Install it, or give the task a `fixture`.")
    return repository.run(host, folder, *words, timeout=900)


def pinned(host: Host, folder: Path, task: Task) -> Task:
    """The task with a full hash for its commit, which a branch or tag may stand for in the file."""
    if not task.repo:
        return task
    repo = locate(folder, task.repo)
    name = f"{task.commit}^{{commit}}"
    commit = git(host, repo, "rev-parse", "--verify", "--end-of-options", name)
    if not commit:
        raise UserError(
            f'Task "{task.name}": git finds no commit {task.commit} in {repo}.',
            "Fetch that commit, or change `repo` and `commit`.",
        )
    if task.key and git(host, repo, "ls-tree", "-r", commit, "--", locate(folder, task.key)):
        raise UserError(
            f'Task "{task.name}": the agent would see the key, which is part of {task.commit}.',
            "Move the key out of the repository, or choose an earlier commit.",
        )
    return msgspec.structs.replace(task, commit=commit)


def task_digest(folder: Path, task: Task) -> str:
    # Where the folders are, and what a rehearsal plays, change nothing that is measured.
    places = ("fixture", "repo", "key", "solution")
    facts = {name: value for name, value in msgspec.to_builtins(task).items() if name not in places}
    return _digest(facts, _contents(folder, task.fixture), _contents(folder, task.key))


def arm_digest(folder: Path, trial: Trial, arm: Arm) -> str:
    return _digest(
        arm,
        [trial.agent, arm.model or trial.model, arm.effort or trial.effort],
        [trial.max_turns, trial.max_usd, trial.max_minutes],
        any(other.names_tools for other in trial.arms),
        __version__ if arm.tokenmax or arm.levers else None,
        _contents(folder, arm.home),
        _contents(folder, arm.files),
    )


def _digest(*facts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(facts, order="sorted")).hexdigest()[:16]


def _contents(folder: Path, name: str | None) -> str | None:
    if not name:
        return None
    top, whole = locate(folder, name), hashlib.sha256()
    for parent, folders, files in os.walk(top):
        folders[:] = sorted(set(folders).difference(NEVER_COPIED))
        for path in (Path(parent, file) for file in sorted(set(files).difference(NEVER_COPIED))):
            whole.update(os.fsencode(path.relative_to(top).as_posix()))
            if path.is_file():
                with path.open("rb") as file:
                    whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()
