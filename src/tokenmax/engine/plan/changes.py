"""What a command would do. Printing it is a dry run; the transaction carries it out."""

from collections.abc import Mapping, Sequence, Set
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from tokenmax.edits.base import Unsafe
from tokenmax.engine.state.manifest import NOTHING, Installation, Manifest, Site
from tokenmax.engine.state.runs import Move
from tokenmax.engine.state.slots import Slot


class State(Enum):
    """How we found a part, compared with its record."""

    ABSENT = auto()  # not there, and not recorded
    MISSING = auto()  # recorded, but gone
    INTACT = auto()
    EDITED = auto()
    UNRECORDED = auto()  # ours by its markers or its text
    FOREIGN = auto()  # the user's own file, hook or value where ours would go


class Action(Enum):
    NONE = "current"
    ADD = "add"
    UPDATE = "update"
    REMOVE = "remove"
    KEEP = "keep"  # not as we want it, but the user's to decide


class Step(NamedTuple):
    slot: Slot
    state: State
    action: Action
    content: str | None  # what the part will be, if we vouch for it

    @property
    def is_installed(self) -> bool:
        return self.state in (State.INTACT, State.EDITED, State.UNRECORDED)

    @property
    def is_change(self) -> bool:
        return self.action not in (Action.NONE, Action.KEEP)


class Change(NamedTuple):
    paths: tuple[Path, ...]  # the names under which agents know the target
    target: Path
    before: bytes | None  # None: no such file
    after: bytes | None
    mode: int = 0o666  # for a new file, before the umask
    like: Path | None = None  # gives a new file its mode and owner instead


class Problem(NamedTuple):
    """An error that stops the run before its first write."""

    message: str
    hint: str
    path: Path | None = None
    unreadable: Slot | None = None  # the part that could not be made out

    @classmethod
    def in_file(cls, path: Path, refusal: Unsafe) -> "Problem":
        return cls(refusal.in_file(path), refusal.hint, path)


class Plan(NamedTuple):
    command: str
    scope: str
    sites: Mapping[str, Site]  # the agents that it deals with
    recorded: Set[Site]  # what the manifest knew, each under the name that it has now
    pins: Mapping[Site, Sequence[str] | None]  # the tools to name; None: those that are here
    steps: Sequence[Step]
    moves: Sequence[Move]
    changes: Sequence[Change]
    empty_folders: Sequence[Path]  # ours, to remove if nothing is left in them; innermost first
    before: Manifest
    after: Manifest
    problems: Sequence[Problem]
    warnings: Sequence[str]
    inputs: Mapping[Path, bytes | None]  # every file that it rests on
    config: Path | None = None  # the config file that it follows
    leaving: Sequence[str] = ()  # the agents that it uninstalls, whether or not they had anything

    @property
    def is_empty(self) -> bool:
        return not self.changes and self.before.installations == self.after.installations

    @property
    def installed(self) -> dict[str, Installation]:
        """What each of its agents has afterwards."""
        return {
            agent: self.after.installations.get(it, NOTHING) for agent, it in self.sites.items()
        }

    @property
    def mode(self) -> str:
        aggressive = any(it.active and it.mode != "stable" for it in self.installed.values())
        return "aggressive" if aggressive else "stable"

    @property
    def files(self) -> list[Path]:
        return sorted({path for change in self.changes for path in change.paths}, key=str)

    @property
    def planned(self) -> dict[Path, bytes | None]:
        return {change.target: change.after for change in self.changes}

    def lever_of(self, slot: Slot) -> str:
        """Of the levers that share a part, the one for whose sake it is, or was, there."""
        held = (it.installations.get(slot.site, NOTHING).levers for it in (self.after, self.before))
        owners = (name for levers in held for name in slot.part.levers if name in levers)
        return next(owners, slot.part.lever)
