"""A throwaway tree in which each copied file has its real path below a new root.

Keeping the whole path lets the agent apply its own rules for parent folders, imports and links.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tokenmax.edits.base import Unsafe
from tokenmax.errors import UserError
from tokenmax.system import git
from tokenmax.system.host import Host

COPY_LIMIT_MB = 32


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except Unsafe as error:
        raise UserError(f"{error.in_file(path)} {error.hint}") from None


class Instructions(NamedTuple):
    """A file of the user's own text. `tag` is a line added to the copy, to spot it in a request."""

    path: Path
    size: int
    tag: str


class Guidance(NamedTuple):
    """One of our blocks. `scope` is None for one that was not written for this agent."""

    path: Path
    scope: str | None
    tag: str


class FoundHook(NamedTuple):
    """`kind` is None for a hook that is neither ours nor rtk's. `program` is as written."""

    path: Path
    event: str
    program: str
    kind: str | None


@dataclass
class Mirror:
    """Without `with_ours`, our blocks, commands and skills are left out of the copy."""

    host: Host
    root: Path
    with_ours: bool
    instructions: list[Instructions] = field(default_factory=list)
    guidance: list[Guidance] = field(default_factory=list)
    commands: list[Path] = field(default_factory=list)
    hooks: list[FoundHook] = field(default_factory=list)
    hook_obstacles: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    seen: set[Path] = field(default_factory=set)
    bytes_read: int = 0

    @property
    def project_root(self) -> Path:
        return git.top(self.host.cwd) or self.host.cwd

    @property
    def project_folders(self) -> list[Path]:
        return git.project_folders(self.host.cwd)

    def place(self, path: Path) -> Path:
        """Where a real, absolute path is in the mirror."""
        path = Path(os.path.normpath(path))
        drive = "".join(filter(str.isalnum, path.drive))
        return self.root.joinpath(drive, *path.parts[1:])

    def translate(self, text: str) -> str:
        """A setting's value, moved into the mirror if it is an absolute path."""
        return str(self.place(Path(text))) if Path(text).is_absolute() else text

    def read(self, path: Path) -> bytes | None:
        """None where the agent would find nothing to read either."""
        try:
            if not path.is_file():
                return None
            self.bytes_read += path.stat().st_size
            if self.bytes_read > COPY_LIMIT_MB << 20:
                raise UserError(f"{path} takes the files to copy past {COPY_LIMIT_MB} MB.")
            return path.read_bytes()
        except OSError as error:
            self.notes.append(f"{path} cannot be read: {error.strerror}.")
            return None

    def write(self, path: Path, content: bytes) -> None:
        self._vacant(path).write_bytes(content)

    def write_json(self, path: Path, value: object) -> None:
        self.write(path, json.dumps(value).encode())

    def link(self, path: Path, target: Path) -> None:
        place = self._vacant(path)
        try:
            place.symlink_to(target)
        except OSError:  # on Windows, links need a privilege
            place.write_bytes(target.read_bytes())

    def _vacant(self, path: Path) -> Path:
        place = self.place(path)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.unlink(missing_ok=True)
        return place

    def copy_commands(self, folder: Path, *patterns: str) -> None:
        """Commands or skills. None is invoked, but their descriptions can be in every request."""
        for path in (path for pattern in patterns for path in sorted(folder.glob(pattern))):
            name = path.relative_to(folder).parts[0]
            if name.partition(".")[0] == "tokenmax":
                self.commands.append(path)
                if not self.with_ours:
                    continue
            if not name.startswith(".") and (content := self.read(path)) is not None:
                self.write(path, content)
