"""Lets Ctrl-C stop work that is spread over threads and programs, with every clean-up done."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

# No wait is longer. Handlers run in the main thread, which a signal does not always wake.
POLL_SECONDS = 0.05
# The programs have sessions of their own, where none of these would reach them.
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
_received: list[int] = []


def is_pending() -> bool:
    return bool(_received)


@contextmanager
def deferred() -> Iterator[None]:
    """A signal only sets `is_pending` here, and raises KeyboardInterrupt on the way out.

    Raised at once, it could fall between the start of a program and the code that ends it.
    A signal that is ignored, as under nohup, or that has a handler of its own is left so.
    """
    replaced = {}
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                replaced[number] = signal.signal(number, lambda got, _: _received.append(got))
    try:
        yield
    finally:
        for number, handler in replaced.items():
            signal.signal(number, handler)
        if _received:
            if replaced:
                _received.clear()
            raise KeyboardInterrupt


def side_by_side(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """Each job's result, or the first one's error, once all have ended."""
    with deferred(), ThreadPoolExecutor(len(jobs) or 1) as pool:
        futures = [pool.submit(job) for job in jobs]
        while wait(futures, POLL_SECONDS).not_done:
            pass
    return [future.result() for future in futures]
