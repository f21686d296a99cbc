"""What passes between `trial run` and the worker process that makes one run."""

from pathlib import Path
from typing import Literal

import msgspec

from tokenmax.trial.spec import Arm, Task, Trial
from tokenmax.trial.store import Run, RunLabel

# In a run's folder while the run is unfinished; it holds the path of the scratch folder.
PENDING = "pending"
SCRATCH_PREFIX = "tokenmax-trial-"
ORDER_FILE = "order.json"
# By whether a run is rehearsed.
LABELS: dict[bool, RunLabel] = {True: "rehearsal", False: "benchmark_counterfactual"}


class Order(msgspec.Struct, kw_only=True):
    trial: Trial  # without its arms and tasks
    arm: Arm
    task: Task
    rep: int
    attempt: int = 1
    arm_digest: str
    task_digest: str
    agent_version: str
    rehearse: bool
    restricted: bool  # PATH holds only the allowed tools
    trial_dir: str
    out: str
    price_file: str | None
    # A preflight starts no agent: it stops after the set-up, or goes on to the check.
    preflight: Literal["setup", "check"] | None = None

    @property
    def slot(self) -> tuple[str, str, int]:
        return self.arm.name, self.task.name, self.rep

    @property
    def label(self) -> RunLabel:
        return LABELS[self.rehearse]

    @property
    def model(self) -> str:
        return self.arm.model or self.trial.model

    @property
    def effort(self) -> str | None:
        return self.arm.effort or self.trial.effort

    @property
    def required(self) -> set[str]:
        return {*self.arm.require, *self.task.require}

    @property
    def wanted(self) -> set[str]:
        return {*self.arm.allow, *self.task.allow, *self.required}

    @property
    def blocked(self) -> set[str]:
        return {*self.arm.block, *self.task.block}

    @property
    def folder(self) -> Path:
        name = "preflight" if self.preflight else f"rep{self.rep}"
        suffix = f"-attempt{self.attempt}" if self.attempt > 1 and not self.preflight else ""
        return Path(self.out, "runs", self.task.name, self.arm.name, name + suffix)


class Reply(msgspec.Struct):
    """`failure` is a message, hint and code that stop the trial; `remark` is worth a warning."""

    run: Run | None = None
    remark: str = ""
    failure: tuple[str, str, str] | None = None
