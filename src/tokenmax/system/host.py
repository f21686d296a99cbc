"""The machine as a run sees it. Built once in the CLI; nothing else reads os.environ."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tokenmax.errors import UserError


class Host(NamedTuple):
    home: Path
    cwd: Path
    env: Mapping[str, str]
    platform: str

    @classmethod
    def current(cls) -> "Host":
        try:
            cwd = Path(os.path.realpath(os.getcwd()))  # Windows keeps a junction or short name
        except FileNotFoundError:
            raise UserError(
                "The current folder no longer exists.", "Change to another folder, then retry."
            ) from None
        return cls(Path.home().absolute(), cwd, dict(os.environ), sys.platform)

    @property
    def state_dir(self) -> Path:
        return self.home / ".tokenmax"

    @property
    def cache_dir(self) -> Path:
        """Disposable files only: deleting this folder loses nothing."""
        import platformdirs

        return platformdirs.user_cache_path("tokenmax", appauthor=False)

    @property
    def is_windows(self) -> bool:
        return self.platform == "win32"

    def short(self, text: str | Path) -> str:
        """With ~ for the home folder."""
        return str(text).replace(f"{self.home}{os.sep}", f"~{os.sep}")

    def at(self, folder: str) -> "Host":
        """In a folder that a transcript names; at home if that is not on this machine."""
        is_there = os.path.isabs(folder) and os.path.isdir(folder)
        return self._replace(cwd=Path(folder) if is_there else self.home)

    def which(self, program: str) -> Path | None:
        """Find a program on PATH; on Windows that includes npm's .cmd shims.

        Not by `shutil.which`: on Windows, and for an empty entry of PATH, it looks in the current
        folder, which may be a stranger's repository.
        """
        names, folders = [program], self.env.get("PATH", os.defpath).split(os.pathsep)
        if self.is_windows:
            endings = (self.env.get("PATHEXT") or ".com;.exe;.bat;.cmd").lower().split(";")
            if os.path.splitext(program)[1].lower() not in filter(None, endings):
                names = [program + ending for ending in endings if ending]
            folders = [folder.strip('"') for folder in folders]
        for folder in [os.curdir] if os.path.dirname(program) else filter(None, folders):
            for path in (os.path.join(self.cwd, folder, name) for name in names):
                if os.path.isfile(path) and os.access(path, os.X_OK):
                    return Path(path)
        return None
