"""Ends every process of a run, however it was started."""

import ctypes
import os
import sys
from contextlib import suppress

import psutil

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, a descendant whose parent dies stays a descendant of this process."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def bury_orphans() -> None:
    """An adopted process that has ended looks alive to `kill -0` until it is waited for."""
    if sys.platform == "linux":
        for child in psutil.Process().children():
            # What we start ourselves leads a session, and its exit code is wanted elsewhere.
            with suppress(OSError):
                if os.getsid(child.pid) not in (child.pid, os.getsid(0)):
                    os.waitpid(child.pid, os.WNOHANG)


def end_descendants() -> None:
    # Again until none is left: one of them may have been forking.
    while sum(map(_kill, psutil.Process().children(recursive=True))):
        pass


def end_those_with(variable: str, value: str) -> None:
    """By their environment, for processes out of reach of a group's kill or a walk of the tree."""
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(variable) == value:
                process.kill()


def _kill(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        if process.status() != psutil.STATUS_ZOMBIE:
            process.kill()
            return True
    return False
