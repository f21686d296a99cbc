"""Run another program with a time limit, and leave none of its processes behind."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

_running: set["subprocess.Popen[bytes]"] = set()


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
    """Raises OSError if the program cannot be started."""
    # Files, not pipes: a grandchild that keeps a pipe open would hold up the read.
    with _scratch_file() as source, _scratch_file() as out, _scratch_file() as err:
        source.write(stdin)
        source.seek(0)
        child = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=source, stdout=out, stderr=err, start_new_session=True
        )
        _running.add(child)
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            _kill_group(child)

        # A timer, because wait(timeout) polls and so returns late.
        timer = threading.Timer(timeout, expire)
        timer.daemon = True
        try:
            timer.start()
            child.wait()
        finally:
            timer.cancel()
            _kill_group(child)
            child.wait()
            _running.discard(child)
        out.seek(0)
        err.seek(0)
        return Finished(child.returncode, out.read(), err.read(), expired.is_set())


def kill_all() -> None:
    """End the programs that other threads are waiting for. Ctrl-C reaches the main thread only."""
    for child in list(_running):
        _kill_group(child)


def _scratch_file() -> IO[bytes]:
    import tempfile

    return tempfile.TemporaryFile()


def _kill_group(child: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        if child.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
