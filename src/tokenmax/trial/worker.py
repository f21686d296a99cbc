"""`python -m tokenmax.trial.worker start|conclude SCRATCH`: the process behind one run.

Its standard input is a lifeline. When `trial run` closes it, or dies in any way, the worker ends
the run's processes, saves what was spent, and exits.
"""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from tokenmax.errors import UserError
from tokenmax.headless import reaper
from tokenmax.system.host import Host
from tokenmax.trial.attempt import Attempt, Unfinished
from tokenmax.trial.order import ORDER_FILE, PENDING, Order, Reply
from tokenmax.trial.scratch import remove


def main(step: str, folder: Path) -> Reply:
    stopping = _watch_lifeline()
    reaper.adopt_orphans()
    # An earlier worker may still be winding this run up; it deletes the folder when it is done.
    with FileLock(folder / "lock"):
        if not (folder / ORDER_FILE).exists():
            remove(folder)
            return Reply()
        order = msgspec.json.decode((folder / ORDER_FILE).read_bytes(), type=Order)
        attempt = Attempt(Host.current(), order, folder, stopping)
        try:
            reply = attempt.start() if step == "start" else attempt.conclude()
        except Unfinished:
            return Reply()
        except (UserError, OSError) as error:
            failure = UserError.from_os_error(error) if isinstance(error, OSError) else error
            reply = Reply(failure=(failure.message, failure.hint, failure.code))
            if attempt.was_started:
                return reply
        (folder / ORDER_FILE).unlink()
        remove(folder)
        (order.folder / PENDING).unlink(missing_ok=True)
        with suppress(OSError):
            order.folder.rmdir()
    return reply


def _watch_lifeline() -> threading.Event:
    stopping = threading.Event()

    def wait_for_the_end() -> None:
        os.read(sys.stdin.fileno(), 1)
        stopping.set()

    def tend_processes() -> None:
        while not stopping.wait(0.5):
            reaper.bury_orphans()
        while True:
            reaper.end_descendants()
            time.sleep(0.05)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    for job in (wait_for_the_end, tend_processes):
        threading.Thread(target=job, daemon=True).start()
    return stopping


if __name__ == "__main__":
    answer = main(sys.argv[1], Path(sys.argv[2]))
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), msgspec.json.encode(answer))
