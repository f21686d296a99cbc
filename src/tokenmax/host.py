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
            cwd = Path.cwd()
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

    def which(self, program: str) -> Path | None:
        """Find a program on PATH; on Windows that includes npm's .cmd shims."""
        import shutil

        found = shutil.which(program, path=self.env.get("PATH", os.defpath))
        return self.cwd / found if found else None
