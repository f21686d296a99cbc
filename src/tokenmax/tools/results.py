"""The files that `tools bench` and `tools judge` leave in the results folder."""

import json
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from tokenmax.errors import UserError, refuse_newer
from tokenmax.report import formats
from tokenmax.tools.suite import Name

FORMAT = 1
BENCH_FILE = "bench.json"
JUDGE_FILE = "judge.json"
RUNS_FOLDER = "runs"
ANSWERS_FOLDER = "answers"
RAW_FILE = "raw_input.txt"
REDUCED_FILE = "reduced_output.txt"
REPORT_FILES = (
    "tool-efficacy-scorecard.json",
    "quality-retention-scorecard.json",
    "benchmark-data.json",
    "layered-report.html",
)


class Size(msgspec.Struct, frozen=True):
    """Tokens are a local count, so `inferred`, and null without a tokenizer."""

    bytes: int
    tokens: int | None


class Baseline(msgspec.Struct, frozen=True):
    """One stock command. It passed the task's check if it has no faults."""

    command: str
    size: Size
    faults: list[str]


class Validation(msgspec.Struct, frozen=True):
    """validation.json: how one run, and each stock command, fared in the task's check."""

    check: str
    expected_items: int
    passed: bool
    faults: list[str]
    baselines: list[Baseline]
    format: int = FORMAT


class Measurement(msgspec.Struct, frozen=True):
    """run.json: one run of a tool. `baseline` is the smallest stock output that passed, if any."""

    task: Name
    tool: str
    repetition: int
    command: str
    exit_code: int
    seconds: float
    raw: Size
    baseline: Baseline
    reduced: Size
    passed: bool
    valid: bool
    invalid_reasons: list[str]
    format: int = FORMAT


class Question(msgspec.Struct, frozen=True):
    """A right answer names all of `key` and none of `decoys`."""

    text: str
    key: list[str]
    decoys: list[str]
    escalate: bool


class TaskResult(msgspec.Struct, frozen=True):
    """Only a `measured` task has figures; `reason` says why another has none."""

    name: Name
    tool: str
    title: str
    unverified: bool
    status: Literal["measured", "invalid", "not_installed"]
    reason: str | None = None
    question: Question | None = None
    runs: list[Measurement] = []

    def __post_init__(self) -> None:
        if self.status == "measured" and not self.runs:
            raise ValueError("a measured task has no runs")


class Bench(msgspec.Struct, frozen=True):
    """bench.json: all of one `tools bench`. A version that is not known is null."""

    suite: str
    source: str
    started_at: str
    tokenmax_version: str
    platform: str
    tokenizer: str | None
    tool_versions: dict[str, str | None]
    tasks: list[TaskResult]
    warnings: list[str]
    format: int = FORMAT


class Answer(msgspec.Struct, frozen=True):
    """One question put to one model. Only an answered one has a score, 1 or 0."""

    model: str
    text: Literal["raw", "reduced"]
    status: Literal["answered", "too_long", "error"]
    score: int | None = None
    detail: str | None = None
    called: bool = True


class Judged(msgspec.Struct, frozen=True):
    """The last two answers count. After an escalation those are the larger model's."""

    task: Name
    answers: list[Answer]
    escalation: str | None = None

    def __post_init__(self) -> None:
        if [answer.text for answer in self.answers[-2:]] != ["raw", "reduced"]:
            raise ValueError("the answers do not end with a raw and a reduced one")


class Judgement(msgspec.Struct, frozen=True):
    """judge.json: all of one `tools judge`."""

    through: str
    model: str
    larger_model: str | None
    started_at: str
    tasks: list[Judged]
    format: int = FORMAT


class _Versioned(msgspec.Struct):
    format: int


Stored = TypeVar("Stored", Bench, Judgement)


def run_folder(folder: Path, task: str, repetition: int) -> Path:
    return folder / RUNS_FOLDER / task / str(repetition)


def write(path: Path, record: msgspec.Struct) -> None:
    formats.write_json(path, msgspec.to_builtins(record))


def read_bench(folder: Path) -> Bench:
    if not (folder / BENCH_FILE).is_file():
        raise UserError(
            f"{folder} holds no results of `tools bench`.",
            f"Run `tokenmax tools bench --out {folder}` first.",
        )
    return _read(folder / BENCH_FILE, Bench, "bench")


def read_judgement(folder: Path) -> Judgement | None:
    path = folder / JUDGE_FILE
    return _read(path, Judgement, "judge") if path.exists() else None


def _read(path: Path, shape: type[Stored], command: str) -> Stored:
    try:
        # Not msgspec's parser: it refuses the escapes of a file name that is not UTF-8.
        data = json.loads(path.read_bytes())
        refuse_newer(path, msgspec.convert(data, _Versioned).format, FORMAT)
        return msgspec.convert(data, shape)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        hint = f"Run `tokenmax tools {command}` again."
        raise UserError(f"{path} is damaged: {error}.", hint) from None
