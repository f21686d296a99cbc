"""Starts the daily keeping of usage counters. Every hook calls this, so it imports nothing."""

import os
import sys
import time

SECONDS = 24 * 3600
STAMP = "usage.daily"  # Empty. Its time is that of the last start.


def start_if_due() -> None:
    """Never waits, prints or raises."""
    state = os.path.join(os.path.expanduser("~"), ".tokenmax")
    stamp = os.path.join(state, STAMP)
    try:
        if os.path.exists(stamp):
            if abs(time.time() - os.stat(stamp).st_mtime) < SECONDS:
                return
            os.unlink(stamp)
        if os.path.exists(os.path.join(state, "current.json")):
            # Of the calls that run side by side, one creates it.
            os.close(os.open(stamp, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            _start(state)
    except OSError:
        return


def _start(folder: str) -> None:
    import subprocess

    # The agent waits for its pipes to close, and may end the hook's whole process group.
    subprocess.Popen(
        [sys.executable, "-E", "-P", "-m", "tokenmax.history.store"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
