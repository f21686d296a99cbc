"""Runs one command in a fresh copy of a task's inputs, with a home and a PATH of its own."""

import difflib
import os
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from tokenmax.edits.base import as_text, encode
from tokenmax.errors import UserError
from tokenmax.headless import wrappers
from tokenmax.system import environment, processes
from tokenmax.system.host import Host
from tokenmax.tools.checks import Files, InvalidTask
from tokenmax.tools.suite import Task

MAX_FILES = 20_000
MAX_BYTES = 100_000_000
# Stands for the copy's path in outputs, so that sizes do not depend on the temporary folder.
SHOWN_FOLDER = "/project"
_FIXED = {
    "LC_ALL": "C.UTF-8",
    "TZ": "UTC",
    "NO_COLOR": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "GIT_CONFIG_NOSYSTEM": "1",
}


class CommandResult(NamedTuple):
    """`output` is what an agent would read: both streams, then the diff of any changed input."""

    output: str
    files: Files
    exit_code: int
    seconds: float
    calls: list[wrappers.Invocation]


def read_inputs(task: Task, source: Path, skip: Path) -> Files:
    """The task's files, by their paths below `source`. Those in `skip` are our own results."""
    files: dict[str, str] = {}
    size = 0
    for pattern in task.inputs:
        matched = False
        for path in _matching(source, pattern, skip):
            matched = True
            if (name := path.relative_to(source).as_posix()) in files:
                continue
            size += path.stat().st_size
            if size > MAX_BYTES or len(files) == MAX_FILES:
                raise InvalidTask(f"the inputs exceed {MAX_FILES:,} files or {MAX_BYTES:,} bytes")
            files[name] = as_text(path.read_bytes())
        if not matched:
            raise InvalidTask(f"no file matches {pattern}")
    return dict(sorted((files | task.files).items()))


def _matching(source: Path, pattern: str, skip: Path) -> Iterator[Path]:
    try:
        # Before Python 3.13 a final ** finds folders only.
        for path in source.glob(f"{pattern}/*" if pattern.endswith("**") else pattern):
            in_git = ".git" in path.relative_to(source).parts
            # A clone's link must not bring a private file into the results, or to a judge.
            is_inside = Path(os.path.realpath(path)).is_relative_to(source.resolve())
            if is_inside and path.is_file() and not in_git and not path.is_relative_to(skip):
                yield path
    except ValueError as error:
        raise InvalidTask(f"{pattern} is not a glob: {error}") from None


def whole_text(files: Files) -> str:
    """What reading every file shows."""
    if len(files) == 1:
        return next(iter(files.values()))
    return "\n".join(f"==> {path} <==\n{text}" for path, text in files.items())


def run(
    host: Host,
    task: Task,
    files: Files,
    command: str,
    *,
    variables: Mapping[str, str] = {},
    tool: Path | None = None,
    blocked: Collection[str] = (),
) -> CommandResult:
    """With `tool`, its own setup runs first and the command's calls of it are logged."""
    shell = host.which("sh")
    if not shell:
        raise UserError("The tasks need `sh`.", "On Windows, run this in Git Bash or WSL.")
    with processes.scratch_folder() as root:
        copy, home, log = root / "project", root / "home", root / wrappers.LOG_NAME
        home.mkdir()
        _write(copy, files)
        logged = {task.tool: tool} if tool else {}
        wrappers.build_path(root / "bin", log, logged=logged, blocked=blocked)
        env = environment.throwaway(host, home, home, user_packages=True) | _FIXED
        env["PATH"] = os.pathsep.join([str(root / "bin"), host.env.get("PATH", os.defpath)])
        env |= {"PYTHON": sys.executable, **variables}

        def execute(line: str) -> tuple[int, str]:
            argv: list[str | Path] = [shell, "-c", f"exec 2>&1; {line}"]
            done = processes.run(argv, cwd=copy, env=env, timeout=task.timeout_seconds)
            if done.timed_out:
                raise InvalidTask(f"`{line}` did not end in {task.timeout_seconds:g} seconds")
            text = as_text(done.stdout + done.stderr)
            return done.exit_code, text.replace(str(copy), SHOWN_FOLDER)

        for line in filter(None, (task.setup, task.tool_setup if tool else "")):
            code, said = execute(line)
            if code:
                raise InvalidTask(f"the setup failed with exit code {code}: {last_line(said)}")
        log.write_bytes(b"")
        before = _read_back(copy, files) if task.setup else files
        started = time.perf_counter()
        code, output = execute(command)
        seconds = time.perf_counter() - started
        after = _read_back(copy, files)
        return CommandResult(
            output + _diff(before, after), after, code, seconds, wrappers.read_log(log)
        )


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2][:200] or "no output"


def _write(copy: Path, files: Files) -> None:
    for name, text in files.items():
        try:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            (copy / name).write_bytes(encode(text))
        except OSError as error:
            raise InvalidTask(f"a copy of {name} cannot be written: {error.strerror}") from None


def _read_back(copy: Path, names: Collection[str]) -> Files:
    return {name: as_text((copy / name).read_bytes()) for name in names if (copy / name).is_file()}


def _diff(before: Files, after: Files) -> str:
    lines: list[str] = []
    for path, text in before.items():
        if text != after.get(path):
            old, new = text.split("\n"), after.get(path, "").split("\n")
            lines += difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
    return "".join(f"{line}\n" for line in lines)
