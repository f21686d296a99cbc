"""A suite: the TOML file of tasks that `tools bench` runs."""

from collections import Counter
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from tokenmax.config import user_toml
from tokenmax.errors import UserError
from tokenmax.resources import resource
from tokenmax.tools.checks import AnyCheck, Lines, Text, require_regex

FORMAT = 1
Name = Annotated[
    str,
    Meta(
        pattern=r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,63}\Z",
        description="a name of letters, digits, dots and dashes",
    ),
]
Texts = Annotated[tuple[Text, ...], Meta(min_length=1, description="a [list] of one text or more")]


class Task(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One job, done by a tool and by stock commands. Commands are lines for `sh`."""

    name: Name
    tool: Name
    run: Text
    baselines: Texts
    check: AnyCheck
    title: str = ""
    inputs: tuple[Text, ...] = ()
    files: dict[str, str] = {}
    needs: tuple[Name, ...] = ()
    setup: str = ""
    tool_setup: str = ""
    raw: str = ""
    exit_code: int = 0
    varies: tuple[Text, ...] = ()
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 120.0
    question: str = ""
    answer: tuple[Text, ...] = ()
    escalate: bool = False
    unverified: bool = False

    def __post_init__(self) -> None:
        if not (self.inputs or self.files):
            raise ValueError("give `inputs` or `files`")
        for name in (*self.inputs, *self.files):
            path = PureWindowsPath(name)
            if path.anchor or ".." in path.parts or not path.parts or "\0" in name:
                raise ValueError(f"{name!r} must name files below the folder, without `..`")
        if "\0" in "".join([self.run, self.setup, self.tool_setup, self.raw, *self.baselines]):
            raise ValueError("a command cannot hold a NUL character")
        if self.question and not self.answer and isinstance(self.check, Lines):
            raise ValueError("a question about lines needs an `answer`")
        for pattern in self.varies:
            require_regex(pattern)


class Suite(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Tasks for `tokenmax tools bench`. Their inputs are globs below `source`."""

    task: Annotated[list[Task], Meta(min_length=1, description="one [[task]] table or more")]
    format: int = FORMAT
    source: Literal["repo", "python"] = "repo"
    commit: str = ""

    def __post_init__(self) -> None:
        # Without letter case, because each name becomes a folder.
        name, uses = Counter(task.name.lower() for task in self.task).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"{uses} tasks are named {name}")


def find(name: str, cwd: Path) -> Path:
    """A shipped suite by its name, or the user's file by its path."""
    shipped = {path.stem: path for path in resource("templates/suites").glob("*.toml")}
    path = shipped.get(name, cwd / name)
    if not path.is_file():
        hint = f"Give the path of a TOML file, or one of {', '.join(sorted(shipped))}."
        raise UserError(f"There is no suite {name}.", hint)
    return path


def load(path: Path) -> Suite:
    return user_toml.load(path, Suite, newest_format=FORMAT)


def select(suite: Suite, tools: tuple[str, ...]) -> list[Task]:
    """The tasks of those tools, or all tasks when none is named."""
    known = list(dict.fromkeys(task.tool for task in suite.task))
    names = [name.strip() for value in tools for name in value.split(",")]
    wanted = {"rg" if name == "ripgrep" else name for name in names}
    if unknown := sorted(wanted - set(known)):
        hint = f"Its tools are {', '.join(known)}."
        raise UserError(f"The suite has no task for {unknown[0]!r}.", hint)
    return [task for task in suite.task if task.tool in wanted or not wanted]
