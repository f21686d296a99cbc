"""One run, from set-up to its saved result. It can be taken up again after any step."""

import threading
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from tokenmax.errors import UserError
from tokenmax.headless import launch, reaper, wrappers
from tokenmax.headless.job import layered
from tokenmax.headless.model import ScriptedModel
from tokenmax.history.pricing.prices import PriceList
from tokenmax.report import formats
from tokenmax.system import disk
from tokenmax.system.host import Host
from tokenmax.trial import counters, store
from tokenmax.trial.order import Order, Reply
from tokenmax.trial.quirks import Counters, quirks
from tokenmax.trial.redaction import redactor
from tokenmax.trial.scratch import Scratch

LOG_CHARACTERS = 200_000


class Unfinished(Exception):
    """The agent has been paid for and the check was cut off: the scratch folder must stay."""


class AgentState(msgspec.Struct):
    """Saved as the agent starts, and again when it ends by itself or by a cap."""

    started_at: str
    stop: store.Stop = "interrupted"
    seconds: float = 0.0
    stdout: str = ""
    error: str = ""


class Attempt:
    def __init__(self, host: Host, order: Order, folder: Path, stopping: threading.Event) -> None:
        self._host, self._order, self._stopping = host, order, stopping
        self._scratch = Scratch(host, order, folder)
        self._session_file = folder / "session.json"
        self._redact = redactor(order, host.env)

    @property
    def was_started(self) -> bool:
        """Whether the agent was, and so whether money may have been spent."""
        return self._session_file.exists()

    def start(self) -> Reply:
        try:
            self._scratch.prepare()
            if self._stopping.is_set():
                return Reply()
            if self._order.preflight:
                return self._preflight()
            self._run_agent()
            return self.conclude()
        except UserError as error:
            self._keep_log()
            raise UserError(self._redact(error.message), error.hint, code=error.code) from None
        finally:
            self._end_processes()

    def conclude(self) -> Reply:
        """Verify and save whatever the agent did, if it was started at all."""
        self._end_processes()
        if not self.was_started:
            return Reply()
        session = msgspec.json.decode(self._session_file.read_bytes(), type=AgentState)
        order, path = self._order, Path(self._order.out, store.FILE_NAME)
        saved = {(run.slot, run.attempt) for run in store.read(path)}
        if (order.slot, order.attempt) in saved:
            return Reply()
        prices = PriceList(self._host, Path(order.price_file) if order.price_file else None)
        counted = counters.read(
            order.trial.agent,
            session.stdout,
            self._scratch.agent_host(),
            prices.of(order.trial.agent),
        )
        calls = wrappers.read_log(self._scratch.tool_log)
        passed = None if session.stop == "interrupted" else self._verify()
        reasons = why_invalid(
            calls, required=order.required, counted=bool(counted), verified=passed is not None
        )
        run = self._record(session, counted, passed, reasons)
        self._keep_log()
        evidence = counted.evidence if counted else "The agent left no counters."
        self._keep("token_evidence.txt", f"label: {order.label}\n{evidence}\n")
        self._keep(wrappers.LOG_NAME, msgspec.json.Encoder().encode_lines(calls).decode())
        document = {"format": store.FORMAT, **msgspec.structs.asdict(run)}
        formats.write_json(order.folder / "run.json", document)
        store.save(path, run)
        return Reply(run, remark=self._remark(session, passed))

    def _remark(self, session: AgentState, passed: bool | None) -> str:
        order = self._order
        if session.stop == "error":
            return session.error
        if not (order.rehearse and session.stop == "finished" and passed is False):
            return ""
        name, logs = order.task.name, f"run.log below {order.folder.parents[1]}"
        if order.task.solution:
            return f'Task "{name}" fails its check after its `solution`. See why in each {logs}.'
        return (
            f'Task "{name}" has no `solution` to play, so its check fails. Before you pay, see '
            f"that it fails only for the undone work, in a {logs}."
        )

    def _preflight(self) -> Reply:
        if self._order.preflight == "setup":
            return Reply()
        name, exit_code = self._order.task.name, self._scratch.check()
        if exit_code == 0:
            return Reply(remark=f'Task "{name}" passes its check with no work done.')
        if exit_code is not None and exit_code not in wrappers.CANNOT_START:
            return Reply()
        cause = "times out" if exit_code is None else "names a program that cannot be started"
        message = f'The check of task "{name}" {cause}, so its runs could not be verified.'
        if self._order.rehearse:
            return Reply(remark=message)
        hint = f"Its output is in {self._order.folder / self._scratch.log.name}."
        raise UserError(message, hint, code="setup_failed")

    def _run_agent(self) -> None:
        order, scratch = self._order, self._scratch
        job = launch.Job(
            order.trial.agent,
            order.task.prompt,
            scratch.home,
            scratch.workspace,
            model=order.model,
            effort=order.effort,
            max_turns=order.trial.max_turns,
            max_usd=order.trial.max_usd,
            timeout=order.trial.max_minutes * 60,
            args=[scratch.expand(word) for word in order.arm.args],
            env=scratch.agent_env(),
            settings=layered(quirks(order.trial.agent).settings, order.arm.settings),
            trust_hooks=True,
        )
        started_at = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        self._save(AgentState(started_at))
        if order.rehearse:
            result = self._rehearse(job)
        else:
            result = launch.run(self._host, job, model_url=None)
        stop = "interrupted" if result.error and self._stopping.is_set() else _stop(job, result)
        stdout, error = self._redact(result.stdout), self._redact(result.error)
        self._save(AgentState(started_at, stop, result.seconds, stdout, error))
        with scratch.log.open("a", encoding="utf-8", errors="backslashreplace") as log:
            log.write(f"$ {job.agent}\n{result.stderr}\n{result.error or result.answer}\n")

    def _rehearse(self, job: launch.Job) -> launch.JobResult:
        with ScriptedModel(self._order.task.solution or ["ls"]) as model:
            result = launch.run(self._host, job, model_url=model.url)
        if model.requests or result.error or self._stopping.is_set():
            return result
        # That was no rehearsal, so nothing of it is saved as one.
        self._session_file.unlink()
        raise UserError(
            f'In arm "{self._order.arm.name}" the agent did not ask the scripted model. '
            "If it asked another, that may have cost money.",
            "To rehearse, leave out the flag or setting that names a provider.",
            code="setup_failed",
        )

    def _verify(self) -> bool | None:
        exit_code = None if self._stopping.is_set() else self._scratch.check()
        self._end_processes()
        if self._stopping.is_set():
            raise Unfinished
        return None if exit_code is None or exit_code in wrappers.CANNOT_START else exit_code == 0

    def _record(
        self,
        session: AgentState,
        counted: Counters | None,
        passed: bool | None,
        reasons: list[str],
    ) -> store.Run:
        order = self._order
        return store.Run(
            arm=order.arm.name,
            task=order.task.name,
            rep=order.rep,
            attempt=order.attempt,
            is_control=order.arm.is_control,
            arm_digest=order.arm_digest,
            task_digest=order.task_digest,
            agent=order.trial.agent,
            agent_version=order.agent_version,
            model=order.model,
            effort=order.effort,
            label=order.label,
            valid=not reasons,
            reason="interrupted" if session.stop == "interrupted" else "; ".join(reasons),
            passed=passed,
            stop=session.stop,
            cost_usd=counted.cost_usd if counted else None,
            input=counted.tokens.input if counted else None,
            cache_read=counted.tokens.cache_read if counted else None,
            cache_write=counted.tokens.cache_write if counted else None,
            output=counted.tokens.output if counted else None,
            turns=counted.requests if counted else None,
            wall_seconds=round(session.seconds, 3),
            started_at=session.started_at,
        )

    def _save(self, session: AgentState) -> None:
        disk.write_private(self._session_file, msgspec.json.encode(session))

    def _end_processes(self) -> None:
        reaper.end_descendants()
        reaper.end_those_with("HOME", str(self._scratch.home))

    def _keep_log(self) -> None:
        log = self._scratch.log
        # Redacted before it is cut, or half a secret could stay.
        text = self._redact(log.read_text("utf-8", "replace")) if log.exists() else ""
        if len(text) > LOG_CHARACTERS:
            text = f"{text[: LOG_CHARACTERS // 2]}\n[...]\n{text[-LOG_CHARACTERS // 2 :]}"
        self._keep(log.name, f"label: {self._order.label}\n{text}")

    def _keep(self, name: str, text: str) -> None:
        formats.write_text(self._order.folder / name, self._redact(text))


def why_invalid(
    calls: Sequence[wrappers.Invocation],
    *,
    required: Collection[str],
    counted: bool,
    verified: bool,
) -> list[str]:
    """`verified`: the check gave an answer. A failed check is one, so it leaves the run valid."""
    by_tools = wrappers.why_invalid(calls, required)
    return ["no counters"] * (not counted) + by_tools + ["not verified"] * (not verified)


def _stop(job: launch.Job, result: launch.JobResult) -> store.Stop:
    if result.timed_out:
        return "timeout"
    caps = quirks(job.agent).caps
    ordinary: store.Stop = "error" if result.error else "finished"
    return caps.get(result.exit_code) or caps.get(result.error, ordinary)
