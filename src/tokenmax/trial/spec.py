"""trial.toml: its keys, and the mistakes that can be found without running anything."""

import re
from collections import Counter
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta

from tokenmax.config import user_toml
from tokenmax.errors import UserError
from tokenmax.headless.launch import launcher
from tokenmax.recipes import AGENTS, levers
from tokenmax.recipes.recipe import recipe

FILE_NAME = "trial.toml"
FORMAT = 1
CONTROL = "control"
MAX_REPS = 1000

if TYPE_CHECKING:
    Agent = str
else:
    Agent = Literal[AGENTS]
Name = Annotated[
    str,
    Meta(pattern=r"^\w[\w.+-]{0,63}\Z", description="up to 64 letters, digits, dots and dashes"),
]
Text = Annotated[str, Meta(pattern=r"^\s*[^\s\0][^\0]*\Z", description="some text in quotes")]
Variable = Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*\Z", description="a variable's name")]


class ArmOrTask(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What arms and tasks have in common."""

    name: Name
    setup: list[Text] = []
    allow: list[Name] = []
    require: list[Name] = []
    block: list[Name] = []

    @property
    def names_tools(self) -> bool:
        return bool(self.allow or self.require or self.block)


class Task(ArmOrTask, kw_only=True):
    prompt: Text
    check: Text
    fixture: Text | None = None
    repo: Text | None = None
    commit: Text | None = None
    key: Text | None = None
    protect: list[Text] = []
    solution: list[Text] = []

    def __post_init__(self) -> None:
        if bool(self.fixture) == bool(self.repo) or bool(self.repo) != bool(self.commit):
            raise ValueError("give either `fixture`, or both `repo` and `commit`")
        for name in self.protect:
            path = PureWindowsPath(name)
            if path.anchor or ".." in path.parts or not path.parts or re.search(r"[*?]", name):
                raise ValueError(f"`protect` takes plain paths inside the workspace, not {name}")


class Arm(ArmOrTask, kw_only=True):
    tokenmax: Literal["stable", "aggressive"] | None = None
    home: Text | None = None
    files: Text | None = None
    settings: dict[str, Any] = {}
    env: dict[Variable, Annotated[str, Meta(pattern=r"^[^\0]*\Z")]] = {}
    args: list[Text] = []
    model: Text | None = None
    effort: Text | None = None
    levers: dict[str, Any] = {}

    @property
    def is_control(self) -> bool:
        return self.name.lower() == CONTROL


class Trial(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT
    agent: Agent
    model: Text
    effort: Text | None = None
    reps: Annotated[int, Meta(ge=1, le=MAX_REPS)] = 3
    max_turns: Annotated[int, Meta(ge=1, le=100_000)] = 60
    max_usd: Annotated[float, Meta(gt=0, le=100_000)] = 2.0
    max_minutes: Annotated[float, Meta(gt=0, le=10_000)] = 15.0
    pass_env: list[Variable] = []
    arms: list[Arm] = msgspec.field(default=[], name="arm")
    tasks: list[Task] = msgspec.field(default=[], name="task")


def load(path: Path) -> Trial:
    trial = user_toml.load(path, Trial, newest_format=FORMAT)
    try:
        _check_names(trial)
        _check_arms(trial)
        _check_paths(trial, path.resolve())
    except UserError as error:
        raise UserError(f"{path}: {error.message}", error.hint) from None
    return trial


def locate(folder: Path, name: str) -> Path:
    """A path as the trial file spells it; either slash works."""
    return (folder / Path(name.replace("\\", "/")).expanduser()).resolve()


def tune_flags(agent: str, arm: Arm) -> list[str]:
    """The arm's levers, as `tune` takes them."""
    named = ((levers.find(name, [agent])[agent], value) for name, value in arm.levers.items())
    return [f"--set={lever.spelled(lever.checked(value))}" for lever, value in named]


def _check_names(trial: Trial) -> None:
    if not trial.tasks:
        raise UserError("there is no task.", "Add a [[task]] table.")
    if not any(arm.is_control for arm in trial.arms):
        raise UserError("no arm is the control.", f'Add an [[arm]] table with name = "{CONTROL}".')
    for kind, parts in (("arm", trial.arms), ("task", trial.tasks)):
        # Names become folders, where letter case may not count.
        name, times = Counter(part.name.lower() for part in parts).most_common(1)[0]
        if times > 1:
            raise UserError(f'{times} {kind}s are named "{name}".', "Give each its own name.")


def _check_arms(trial: Trial) -> None:
    supported = launcher(trial.agent).SUPPORTS
    has_effort = trial.effort or any(arm.effort for arm in trial.arms)
    if has_effort and "effort" not in supported:
        raise UserError(f"{recipe(trial.agent).title} has no effort level.", "Remove `effort`.")
    for arm in trial.arms:
        try:
            tune_flags(trial.agent, arm)
        except UserError as error:
            raise UserError(f'arm "{arm.name}": {error.message}', error.hint) from None
        for task in trial.tasks:
            if both := {*arm.require, *task.require} & {*arm.block, *task.block}:
                raise UserError(
                    f'arm "{arm.name}" on task "{task.name}" requires and blocks {min(both)}.',
                    "Remove it from `require` or from `block`.",
                )


def _check_paths(trial: Trial, path: Path) -> None:
    named: list[tuple[str, ArmOrTask, str]] = []
    named += [("arm", arm, key) for arm in trial.arms for key in ("home", "files")]
    named += [("task", task, key) for task in trial.tasks for key in ("fixture", "repo", "key")]
    for kind, part, key in named:
        if (name := getattr(part, key)) and not locate(path.parent, name).is_dir():
            raise UserError(
                f'{kind} "{part.name}".{key}: {locate(path.parent, name)} is not a folder.',
                "Paths start from the folder of the trial file.",
            )
    for task in trial.tasks:
        hidden = [path, *([locate(path.parent, task.key)] if task.key else [])]
        for secret in hidden if task.fixture else ():
            if secret.is_relative_to(locate(path.parent, task.fixture or "")):
                raise UserError(
                    f'task "{task.name}": the agent would see {secret}, which is in its fixture.',
                    "Move it out of the fixture.",
                )
