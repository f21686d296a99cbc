"""Hands a plan's runs to worker processes, within the budget."""

import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple, Self

import msgspec
from filelock import FileLock, Timeout

from tokenmax.errors import UserError
from tokenmax.headless import reaper
from tokenmax.system.host import Host
from tokenmax.trial import store
from tokenmax.trial.order import ORDER_FILE, PENDING, SCRATCH_PREFIX, Order, Reply
from tokenmax.trial.plan import TrialPlan

# After this many runs in a row without counters, the rest would fare no better.
MAX_UNCOUNTED = 3
POLL_SECONDS = 0.03


class _Worker(NamedTuple):
    process: "subprocess.Popen[bytes]"
    scratch: Path
    reply: IO[bytes]


class Runner:
    """While open, it has the result folder to itself. Closing it stops the runs in progress."""

    def __init__(self, host: Host, plan: TrialPlan) -> None:
        self._host, self._plan, self._jobs = host, plan, plan.choices.jobs
        self._workers: list[_Worker] = []
        self._lock = FileLock(plan.out / ".lock", timeout=0)

    def __enter__(self) -> Self:
        self._plan.out.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise UserError(
                f"Another trial is running in {self._plan.out}.",
                "Wait for it, or give --out another folder.",
                code="locked",
            ) from None
        store.create(self._plan.out / store.FILE_NAME)
        return self

    def __exit__(self, *exception: object) -> None:
        with ExitStack() as stack:
            stack.callback(self._lock.release)
            for worker in self._workers:
                assert worker.process.stdin
                worker.process.stdin.close()
                stack.callback(worker.process.wait)

    def prepare(self) -> tuple[list[Order], list[str]]:
        """The runs to make, and warnings about them."""
        self._conclude_leftovers()
        saved = self._plan.saved_runs()
        self._plan.check_comparable(saved)
        orders = self._plan.remaining(saved) if self._plan.is_within_budget(saved) else []
        return orders, self._preflight(orders)

    def _conclude_leftovers(self) -> None:
        """Save what an earlier start paid for and did not finish."""
        for marker in sorted(self._plan.out.glob(f"runs/*/*/*/{PENDING}")):
            try:
                scratch = Path(os.fsdecode(marker.read_bytes()))
            except FileNotFoundError:
                continue
            if _is_scratch(scratch):
                self._launch("conclude", scratch)
                _raise(self._next_reply().failure)
            marker.unlink(missing_ok=True)

    def _preflight(self, orders: Sequence[Order]) -> list[str]:
        """Set up each task and arm once, for nothing, and try each check. Returns warnings."""
        tasks = {order.task.name: order for order in orders if order.arm.is_control}
        tasks = {order.task.name: order for order in orders} | tasks
        arms = {order.arm.name: order for order in orders if not order.arm.is_control}
        probes = [msgspec.structs.replace(order, preflight="check") for order in tasks.values()]
        probes += [
            msgspec.structs.replace(order, preflight="setup")
            for order in arms.values()
            if order is not tasks[order.task.name]
        ]
        return sorted(reply.remark for reply in self._replies(probes, lambda: True) if reply.remark)

    def run(self, orders: Sequence[Order]) -> Iterator[Reply]:
        """Yields as each run ends. Runs in progress may finish when no further one starts."""
        saved, uncounted, failure = self._plan.saved_runs(), 0, None

        def may_start() -> bool:
            return not failure and self._plan.is_within_budget(saved)

        for reply in self._replies(orders, may_start):
            if run := reply.run:
                saved.append(run)
                uncounted = 0 if run.turns else uncounted + 1
                if uncounted == MAX_UNCOUNTED:
                    failure = UserError(
                        f"{MAX_UNCOUNTED} runs in a row left no counters, so the trial stops.",
                        f"See why in each run.log below {self._plan.out / 'runs'}, then retry.",
                        code="agent_failed",
                    )
                elif self._plan.choices.budget is not None and run.turns and run.cost_usd is None:
                    failure = UserError(
                        "A run used a model with no known price, so the budget cannot be kept.",
                        "Name its price with --prices FILE, then retry.",
                        code="unpriced",
                    )
                yield reply
        if failure:
            raise failure

    def _replies(self, orders: Sequence[Order], may_start: Callable[[], bool]) -> Iterator[Reply]:
        waiting, failure = deque(orders), None
        while True:
            while waiting and len(self._workers) < self._jobs and not failure and may_start():
                self._start(waiting.popleft())
            if not self._workers:
                return _raise(failure)
            reply = self._next_reply()
            failure = failure or reply.failure
            yield reply

    def _start(self, order: Order) -> None:
        # Outside the result folder, above which an agent would find the user's CLAUDE.md.
        scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX)).resolve()
        (scratch / ORDER_FILE).write_bytes(msgspec.json.encode(order))
        order.folder.mkdir(parents=True, exist_ok=True)
        (order.folder / PENDING).write_bytes(os.fsencode(scratch))
        self._launch("start", scratch)

    def _launch(self, step: str, scratch: Path) -> None:
        reply = tempfile.TemporaryFile()  # noqa: SIM115 (closed once it is read)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tokenmax.trial.worker", step, scratch],
            cwd=self._host.cwd,
            env=self._host.env,
            stdin=subprocess.PIPE,
            stdout=reply,
            # Out of reach of a signal to our group, so that it lives to clean up.
            start_new_session=True,
        )
        self._workers.append(_Worker(process, scratch, reply))

    def _next_reply(self) -> Reply:
        while not (ended := [w for w in self._workers if w.process.poll() is not None]):
            time.sleep(POLL_SECONDS)
        worker = ended[0]
        self._workers.remove(worker)
        with worker.process, worker.reply as file:
            if worker.process.returncode:
                reaper.end_those_with("HOME", str(worker.scratch / "home"))
                message = f"A run's worker process ended with code {worker.process.returncode}."
                return Reply(failure=(message, "Repeat the command to resume.", "worker_failed"))
            file.seek(0)
            return msgspec.json.decode(file.read(), type=Reply)


def _raise(failure: tuple[str, str, str] | None) -> None:
    if failure:
        message, hint, code = failure
        raise UserError(message, hint, code=code)


def _is_scratch(path: Path) -> bool:
    """The result folder may come from another machine, or from before a restart."""
    try:
        is_own = sys.platform == "win32" or path.lstat().st_uid == os.getuid()
        return is_own and path.name.startswith(SCRATCH_PREFIX) and path.is_dir()
    except (OSError, ValueError):
        return False
