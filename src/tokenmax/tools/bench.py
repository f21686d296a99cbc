"""Layer 1: the size of each tool's output, beside the raw input and the best stock command."""

import re
import shutil
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tokenmax import __version__
from tokenmax.edits.base import encode
from tokenmax.errors import UserError
from tokenmax.headless import wrappers
from tokenmax.recipes.probes import Probe, probe_tools
from tokenmax.recipes.tools import known_tools
from tokenmax.system import git, interrupts
from tokenmax.system.host import Host
from tokenmax.tools import results, workspace
from tokenmax.tools.checks import Files, InvalidTask, Reference, split_lines
from tokenmax.tools.results import Baseline, Bench, Measurement, Question, TaskResult, Validation
from tokenmax.tools.suite import Suite, Task
from tokenmax.tools.tokens import Sizer


class InputFolder(NamedTuple):
    """The folder that inputs are copied from."""

    folder: Path
    description: str
    warnings: Sequence[str] = ()


def find_source(host: Host, suite: Suite, repo: Path | None) -> InputFolder:
    if repo is None and suite.source == "python":
        version = sysconfig.get_config_var("py_version")
        return InputFolder(Path(sysconfig.get_path("stdlib")), f"the library of Python {version}")
    if repo is None and suite.commit:
        hint = f"Give --repo the path of a checkout at commit {suite.commit}."
        raise UserError("This suite runs on a repository of its own.", hint)
    folder = (host.cwd / (repo or "")).resolve()
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.", "Give --repo the path of a checkout.")
    commit = git.run(host, folder, "rev-parse", "HEAD", timeout=30) or ""
    description = f"{folder.name} at {commit[:10]}" if commit else folder.name
    if commit.startswith(suite.commit):
        return InputFolder(folder, description)
    warning = f"{folder.name} is not at commit {suite.commit[:10]}, which the tasks were made for."
    return InputFolder(folder, description, [warning])


def check_out_folder(out: Path, *, force: bool) -> None:
    """Sizes are cheap to measure again. Answers cost money, and other files are not ours."""
    if (out / results.BENCH_FILE).exists():
        try:
            results.read_bench(out)
        except UserError as error:
            raise UserError(error.message, "Choose another --out.", code=error.code) from None
        if (out / results.JUDGE_FILE).exists() and not force:
            hint = "Choose another --out, or add --force to replace them."
            raise UserError(f"{out} holds results that have been judged.", hint)
    elif taken := [path for path in _our_paths(out) if path.exists()]:
        raise UserError(f"{taken[0]} is in the way of the results.", "Choose another --out.")


def _our_paths(out: Path) -> list[Path]:
    folders = (results.RUNS_FOLDER, results.ANSWERS_FOLDER)
    return [out / name for name in (*folders, results.JUDGE_FILE, *results.REPORT_FILES)]


def run(
    host: Host,
    name: str,
    tasks: Sequence[Task],
    source: InputFolder,
    out: Path,
    *,
    repetitions: int,
    on_task: Callable[[Task], None],
) -> Bench:
    """Earlier results in `out` are replaced only once every task has run."""
    started_at = datetime.now(UTC).isoformat(timespec="seconds")
    probes, sizer = probe_tools(host), Sizer()
    versions = {name: probe.version for name, probe in probes.items() if probe.present}
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=out) as scratch:
        staging = Path(scratch)
        (staging / results.RUNS_FOLDER).mkdir()
        measurer = _Measurer(host, source.folder, staging, probes, sizer, repetitions)
        measured = []
        for task in tasks:
            on_task(task)
            measured.append(measurer.result(task))
        bench = Bench(
            suite=name,
            source=source.description,
            started_at=started_at,
            tokenmax_version=__version__,
            platform=host.platform,
            tokenizer=sizer.tokenizer,
            tool_versions={task.tool: versions.get(task.tool) for task in tasks},
            tasks=measured,
            warnings=[*source.warnings, *filter(None, [sizer.why_not])],
        )
        results.write(staging / results.BENCH_FILE, bench)
        with interrupts.deferred():
            for path in filter(Path.exists, _our_paths(out)):
                path.rename(staging / f"old-{path.name}")
            for finished in (results.BENCH_FILE, results.RUNS_FOLDER):
                shutil.move(staging / finished, out / finished)
    return bench


class _Measurer(NamedTuple):
    host: Host
    source: Path
    staging: Path
    probes: Mapping[str, Probe]
    sizer: Sizer
    repetitions: int

    def result(self, task: Task) -> TaskResult:
        blank = TaskResult(task.name, task.tool, task.title, task.unverified, "not_installed")
        # A tool that we know must prove to be what we mean.
        probe = self.probes.get(task.tool)
        if probe and not probe.present:
            return replace(blank, reason=probe.path and f"{probe.path} {probe.problem}")
        if not (program := self.host.which(probe.path if probe and probe.path else task.tool)):
            return replace(blank, reason=f"{task.tool} is not on PATH")
        if missing := [name for name in task.needs if not self.host.which(name)]:
            return replace(blank, reason=f"needs {missing[0]}")
        try:
            question, runs = self._measure(task, program)
        except InvalidTask as error:
            return replace(blank, status="invalid", reason=str(error))
        if reasons := next((run.invalid_reasons for run in runs if not run.valid), None):
            return replace(blank, status="invalid", reason=reasons[0], runs=runs)
        return replace(blank, status="measured", question=question, runs=runs)

    def _measure(self, task: Task, program: Path) -> tuple[Question | None, list[Measurement]]:
        out = self.staging.parent
        skip = out / results.RUNS_FOLDER if self.source.is_relative_to(out) else out
        files = workspace.read_inputs(task, self.source, skip)
        raw = self._stock(task, files, task.raw, {}) if task.raw else None
        raw_text = raw.output if raw else workspace.whole_text(files)
        reference = task.check.reference(files, raw_text)
        if not reference.items:
            raise InvalidTask("the check matches nothing in the inputs")
        stock = [self._baseline(task, files, line, reference) for line in task.baselines]
        best, best_text = min(stock, key=lambda it: (bool(it[0].faults), it[0].size.bytes))
        kind, tried = type(task.check).__name__.lower(), [baseline for baseline, _ in stock]
        raw_size = self.sizer.size(raw_text)

        variables, runs, outputs = reference.variables, [], set()
        for repetition in range(1, self.repetitions + 1):
            done = workspace.run(
                self.host, task, files, task.run, variables=variables, tool=program
            )
            faults = reference.faults(done.output, done.files)
            reasons = wrappers.why_invalid(done.calls, [task.tool])
            if done.exit_code != task.exit_code:
                said = workspace.last_line(done.output)
                reasons.append(f"{task.tool} ended with exit code {done.exit_code}: {said}")
            outputs.add(_comparable(task, done.output))
            if len(outputs) > 1:
                reasons.append("the output differs from run to run")
            run = Measurement(
                task=task.name,
                tool=task.tool,
                repetition=repetition,
                command=task.run,
                exit_code=done.exit_code,
                seconds=round(done.seconds, 3),
                raw=raw_size,
                baseline=best,
                reduced=self.sizer.size(done.output),
                passed=not faults,
                valid=not reasons,
                invalid_reasons=reasons,
            )
            folder = results.run_folder(self.staging, task.name, repetition)
            validation = Validation(kind, reference.items, run.passed, faults, tried)
            results.write(folder / "run.json", run)
            results.write(folder / "validation.json", validation)
            (folder / results.RAW_FILE).write_bytes(encode(raw_text))
            (folder / "baseline_output.txt").write_bytes(encode(best_text))
            (folder / results.REDUCED_FILE).write_bytes(encode(done.output))
            (folder / wrappers.LOG_NAME).write_bytes(
                msgspec.json.Encoder().encode_lines(done.calls)
            )
            runs.append(run)
        return _question(task, reference), runs

    def _baseline(
        self, task: Task, files: Files, command: str, reference: Reference
    ) -> tuple[Baseline, str]:
        """With the output."""
        done = self._stock(task, files, command, reference.variables)
        faults = reference.faults(done.output, done.files)
        return Baseline(command, self.sizer.size(done.output), faults), done.output

    def _stock(
        self, task: Task, files: Files, command: str, variables: Mapping[str, str]
    ) -> workspace.CommandResult:
        blocked = {task.tool, *known_tools()}
        done = workspace.run(self.host, task, files, command, variables=variables, blocked=blocked)
        reasons = wrappers.why_invalid(done.calls)
        if reasons or done.exit_code in wrappers.CANNOT_START:
            cause = reasons[0] if reasons else workspace.last_line(done.output)
            raise InvalidTask(f"`{command}` is no stock command: {cause}")
        return done


def _comparable(task: Task, output: str) -> tuple[str, ...]:
    """The lines in any order, since tools that work in parallel finish files in any order."""
    for pattern in task.varies:
        output = re.sub(pattern, "", output, flags=re.M)
    return tuple(sorted(split_lines(output)))


def _question(task: Task, reference: Reference) -> Question | None:
    key, decoys = (task.answer, ()) if task.answer else (reference.key, reference.decoys)
    if not (task.question and key):
        return None
    return Question(task.question, list(key), list(decoys), task.escalate)
