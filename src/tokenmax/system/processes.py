"""Run another program with a time limit, and leave none of its processes behind."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tokenmax.system import interrupts


class Finished(NamedTuple):
    exit_code: int
    stdout: bytes
    stderr: bytes
    timed_out: bool


def run(
    argv: Sequence[str | Path],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    stdin: bytes = b"",
) -> Finished:
    """Raises OSError if the program cannot be started, and KeyboardInterrupt in any thread."""
    # Files, not pipes: a grandchild that keeps a pipe open would hold up the read.
    with (
        tempfile.TemporaryFile() as source,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        source.write(stdin)
        source.seek(0)
        with interrupts.deferred():
            child = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=source, stdout=out, stderr=err, start_new_session=True
            )
            try:
                timed_out = not _ends_within(timeout, child)
            finally:
                _kill_group(child)
                child.wait()
        out.seek(0)
        err.seek(0)
        return Finished(child.returncode, out.read(), err.read(), timed_out)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A place to run programs in. No signal cuts its removal short, or a clean-up inside it."""
    with (
        interrupts.deferred(),
        tempfile.TemporaryDirectory(prefix="tokenmax-", ignore_cleanup_errors=True) as folder,
    ):
        yield Path(folder).resolve()


def _ends_within(seconds: float, child: "subprocess.Popen[bytes]") -> bool:
    deadline = time.monotonic() + seconds
    # A thread, because wait(timeout) notices the end late.
    waiter = threading.Thread(target=child.wait, daemon=True)
    waiter.start()
    while waiter.is_alive() and time.monotonic() < deadline and not interrupts.is_pending():
        waiter.join(interrupts.POLL_SECONDS)
    return not waiter.is_alive()


def _kill_group(child: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        if child.poll() is None:
            # By its path: Windows would look for it in the current folder first.
            taskkill = Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32/taskkill.exe")
            subprocess.run([taskkill, "/F", "/T", "/PID", str(child.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
