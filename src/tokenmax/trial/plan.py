"""Which runs a trial consists of, in which order, and which of them are still to do."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from tokenmax.errors import UserError
from tokenmax.headless import launch
from tokenmax.recipes.probes import probe_agents
from tokenmax.system.host import Host
from tokenmax.trial import sources, spec, store
from tokenmax.trial.order import LABELS, Order
from tokenmax.trial.quirks import quirks
from tokenmax.trial.spec import Arm, Task, Trial

Chosen = TypeVar("Chosen", Arm, Task)


class TrialFlags(NamedTuple):
    """What the command line says. `shard` is (I, N), with I from 1."""

    out: Path
    rehearse: bool
    reps: int | None
    shard: tuple[int, int]
    arms: Sequence[str]
    tasks: Sequence[str]
    price_file: Path | None
    budget: float | None
    jobs: int


class TrialPlan(NamedTuple):
    trial: Trial
    choices: TrialFlags
    agent_version: str
    orders: list[Order]

    @property
    def out(self) -> Path:
        return self.choices.out.resolve()

    @property
    def label(self) -> str:
        return LABELS[self.choices.rehearse]

    def saved_runs(self) -> list[store.Run]:
        path = self.out / store.FILE_NAME
        return store.read(path) if path.exists() else []

    def remaining(self, saved: Sequence[store.Run]) -> list[Order]:
        done = {run.slot for run in saved if is_final(run)}
        attempts = Counter(run.slot for run in saved)
        return [
            msgspec.structs.replace(order, attempt=attempts[order.slot] + 1)
            for order in self.orders
            if order.slot not in done
        ]

    def is_within_budget(self, saved: Sequence[store.Run]) -> bool:
        return self.choices.budget is None or spent(saved) < self.choices.budget

    def check_comparable(self, saved: Sequence[store.Run]) -> None:
        """Refuse to add runs to those of another experiment."""
        arms = {order.arm.name: order.arm_digest for order in self.orders}
        tasks = {order.task.name: order.task_digest for order in self.orders}
        for run in saved:
            if run.label != self.label:
                cause = "are rehearsals" if run.label == "rehearsal" else "were paid for"
            elif not is_final(run):
                continue
            elif (run.agent, run.agent_version) != (self.trial.agent, self.agent_version):
                cause = f"were made with {run.agent} {run.agent_version}"
            elif arms.get(run.arm, run.arm_digest) != run.arm_digest:
                cause = f'were made before arm "{run.arm}", its model, its caps or tokenmax changed'
            elif tasks.get(run.task, run.task_digest) != run.task_digest:
                cause = f'were made before task "{run.task}" changed'
            else:
                continue
            raise UserError(
                f"The runs in {self.out} {cause}, so new ones would not compare with them.",
                "Give --out a new folder.",
                code="trial_changed",
            )


def make(host: Host, path: Path, choices: TrialFlags) -> TrialPlan:
    path = path / spec.FILE_NAME if path.is_dir() else path
    trial, folder, out = spec.load(path), path.resolve().parent, choices.out.resolve()
    for task in trial.tasks:
        for name in filter(None, (task.fixture, task.key)):
            if out.is_relative_to(spec.locate(folder, name)):
                raise UserError(
                    f'{out} is inside a folder of task "{task.name}".', "Give --out another folder."
                )
    arms = _chosen(trial.arms, choices.arms, "arm")
    tasks = [sources.pinned(host, folder, t) for t in _chosen(trial.tasks, choices.tasks, "task")]
    if not choices.rehearse:
        # An order is saved in the run's scratch folder, where an agent could come across it.
        tasks = [msgspec.structs.replace(task, solution=[]) for task in tasks]
    launch.program_of(trial.agent, host)
    version = probe_agents(host, [trial.agent])[trial.agent].version
    if version is None:
        raise UserError(f"`{trial.agent} --version` gives no version.", "Reinstall the agent.")
    quirks(trial.agent).check_machine(host, [f"{arm.settings} {arm.args}" for arm in arms])
    arm_digests = {arm.name: sources.arm_digest(folder, trial, arm) for arm in arms}
    task_digests = {task.name: sources.task_digest(folder, task) for task in tasks}
    shared = msgspec.structs.replace(trial, arms=[], tasks=[])
    arms_name_tools = any(arm.names_tools for arm in trial.arms)
    orders = [
        Order(
            trial=shared,
            arm=arm,
            task=task,
            rep=rep,
            arm_digest=arm_digests[arm.name],
            task_digest=task_digests[task.name],
            agent_version=version,
            rehearse=choices.rehearse,
            restricted=task.names_tools or arms_name_tools,
            trial_dir=str(folder),
            out=str(out),
            price_file=str(choices.price_file.resolve()) if choices.price_file else None,
        )
        for arm, task, rep in schedule(arms, tasks, choices.reps or trial.reps, choices.shard)
    ]
    return TrialPlan(trial, choices, version, orders)


def schedule(
    arms: Sequence[Arm], tasks: Sequence[Task], reps: int, shard: tuple[int, int]
) -> list[tuple[Arm, Task, int]]:
    """The arms take each task back to back, and take turns at going first, on a cold cache.

    A shard gets whole such rounds, so that no pair is split between machines.
    """
    runs = []
    for rep in range(reps):
        for position, task in enumerate(tasks):
            if (rep * len(tasks) + position) % shard[1] == shard[0] - 1:
                first = (rep + position) % len(arms)
                runs += [(arm, task, rep + 1) for arm in (*arms[first:], *arms[:first])]
    return runs


def is_final(run: store.Run) -> bool:
    """False for a run to make again: it was cut off, or failed before the model answered."""
    return run.stop != "interrupted" and not (run.stop == "error" and run.turns is None)


def spent(runs: Sequence[store.Run]) -> float:
    return sum(run.cost_usd or 0.0 for run in runs)


def _chosen(parts: Sequence[Chosen], names: Sequence[str], kind: str) -> list[Chosen]:
    known = [part.name for part in parts]
    for name in names:
        if name not in known:
            raise UserError(f'The trial has no {kind} "{name}".', f"It has {', '.join(known)}.")
    return [part for part in parts if not names or part.name in names]
