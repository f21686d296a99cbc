"""Checks several agents side by side."""

import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from pathlib import Path

from tokenmax import processes
from tokenmax.errors import UserError
from tokenmax.host import Host
from tokenmax.live.check.session import SETUPS, Session, Variant, run_session
from tokenmax.live.check.verdict import Result, judge, silent_hooks


def check_all(
    host: Host, agents: Sequence[str], timeout: float, on_done: Callable[[], None]
) -> dict[str, Result]:
    # Agents name folders by their real paths.
    host = host._replace(home=host.home.resolve(), cwd=host.cwd.resolve())
    with _terminate_as_interrupt(), ThreadPoolExecutor() as pool:
        futures: dict[str, Future[Result]] = {}
        try:
            for agent in agents:
                futures[agent] = pool.submit(check_one, host, agent, timeout)
            for _ in as_completed(futures.values()):
                on_done()
        finally:
            # After an interrupt. A thread may be about to start one more agent.
            while wait(futures.values(), timeout=0.05).not_done:
                processes.kill_all()
    return {agent: future.result() for agent, future in futures.items()}


def check_one(host: Host, agent: str, timeout: float) -> Result:
    def session(variant: Variant) -> Session:
        # The names are of equal length, so they cannot change the size of a request.
        with tempfile.TemporaryDirectory(prefix="tokenmax-", ignore_cleanup_errors=True) as root:
            return run_session(host, agent, variant, Path(root).resolve(), timeout)

    try:
        with ThreadPoolExecutor() as pool:
            bare = pool.submit(session, "without_ours")
            actual = session("as_it_is")
            needs_trust = SETUPS[agent].TRUST_STEP and silent_hooks(actual)
            trusted = session("all_trusted") if needs_trust else None
            return judge(agent, actual, bare.result(), trusted)
    except UserError as error:
        return Result("not_checked", error.message)
    except OSError as error:
        return Result("not_checked", f"It could not be started: {error}.")


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """The agents are in sessions of their own, where no signal for this program reaches them."""
    signals = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {number: signal.signal(number, signal.default_int_handler) for number in signals}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
