"""The one place that knows about git repositories, which may be a stranger's."""

import os
from functools import cache
from pathlib import Path

from tokenmax.system.host import Host

QUESTION_SECONDS = 5
# Set inside a git hook, these would point at another repository.
_MOVED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")
_NO_PROGRAMS = ("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")


def is_top(folder: str | os.PathLike[str]) -> bool:
    """Sandboxes leave empty .git folders behind, which git passes over."""
    marker = os.path.join(folder, ".git")
    return os.path.isfile(marker) or os.path.lexists(os.path.join(marker, "HEAD"))


def top(folder: Path) -> Path | None:
    """The checkout around a folder. It starts no program, so a hook can afford it."""
    return next(filter(is_top, (folder, *folder.parents)), None)


def project_folders(folder: Path) -> list[Path]:
    """From a folder up to the top of its checkout. Outside one, the folder alone."""
    root = top(folder) or folder
    return [it for it in (folder, *folder.parents) if it.is_relative_to(root)]


@cache
def common_dir(checkout: Path) -> Path | None:
    """The `.git` that a checkout shares with its worktrees. None if git cannot say."""
    if (checkout / ".git").is_dir():
        return checkout / ".git"
    found = _ask(checkout, "rev-parse", "--git-common-dir")
    return Path(os.path.realpath(checkout / found)) if found else None


def main_checkout(checkout: Path) -> Path:
    """The checkout that a worktree was added to. Any other is its own."""
    common = common_dir(checkout) if is_top(checkout) else None
    return common.parent if common and common.name == ".git" else checkout


def is_tracked(path: Path) -> bool | None:
    """Whether git has this file, or this link itself. None in a checkout if git cannot say."""
    path = Path(os.path.realpath(path.parent), path.name)
    if not (checkout := top(path.parent)):
        return False
    name = path.relative_to(checkout).as_posix()
    # In any letter case, as most disks of macOS and Windows see it.
    found = _ask(checkout, "ls-files", "-z", "--", f":(literal,icase){name}")
    return None if found is None else name.lower() in found.lower().split("\0")


def run(host: Host, folder: Path, *words: str | Path, timeout: float) -> str | None:
    """What git prints. None if it fails, takes too long or is not installed."""
    from tokenmax.system import processes  # hooks import this module

    if not (program := host.which("git")):
        return None
    env = {name: value for name, value in host.env.items() if name not in _MOVED}
    argv = [program, "--no-optional-locks", *_NO_PROGRAMS, *words]
    try:
        done = processes.run(argv, cwd=folder, env=env, timeout=timeout)
    except OSError:
        return None
    return None if done.exit_code else os.fsdecode(done.stdout).strip("\r\n")


def _ask(checkout: Path, *words: str) -> str | None:
    host = Host.current()
    # A partial clone would fetch what it lacks, through a program that its config names.
    offline = {"GIT_ALLOW_PROTOCOL": "none", "GIT_LITERAL_PATHSPECS": "0"}
    host = host._replace(env={**host.env, **offline})
    return run(host, checkout, *words, timeout=QUESTION_SECONDS)
