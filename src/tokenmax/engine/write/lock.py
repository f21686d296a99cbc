"""The system's own lock on a file, which ends with its holder.

Not filelock, whose import alone is a sixth of an install.
"""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tokenmax.system import disk

QUIET_SECONDS, POLL_SECONDS = 0.5, 0.05


class Busy(Exception):
    pass


@contextmanager
def holding(path: Path, seconds: float, on_wait: Callable[[], None]) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o600)
    try:
        if not _taken_within(QUIET_SECONDS, descriptor):
            on_wait()
            if not _taken_within(seconds, descriptor):
                raise Busy
        disk.adopt_parents_owner(path)
        yield
    finally:
        os.close(descriptor)


def _taken_within(seconds: float, descriptor: int) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except OSError as error:
            if error.errno not in (errno.EAGAIN, errno.EACCES):
                raise
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
