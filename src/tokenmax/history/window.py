"""Which part of a history a report covers, and the time zone of its dates."""

import os
from collections.abc import Iterable
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from tokenmax.history import times
from tokenmax.history.locate import hashed


class Window(NamedTuple):
    since: float | None = None
    until: float | None = None  # The first moment that is outside.
    folder: Path | None = None
    zone: times.Zone = UTC

    def covered(self, folders: Iterable[str]) -> set[str]:
        """Those of the recorded folders that are the window's own, or lie below it."""
        if self.folder is None:
            return set(folders)
        # The agents record a folder with its links resolved, or as it was typed.
        tops = {str(self.folder), os.path.realpath(self.folder)}
        hashes = set(map(hashed, tops))
        return {
            name for name in folders if name in hashes or any(map(Path(name).is_relative_to, tops))
        }

    def day(self, time: float) -> str:
        return times.iso_day(time, self.zone)

    def minute(self, time: float) -> str:
        return times.iso_minute(time, self.zone)

    def describe(self) -> str:
        """Such as `since 2026-10-01 09:00 UTC in /shop and its subfolders`; empty for all."""
        since = [] if self.since is None else [f"since {self.minute(self.since)}"]
        until = [] if self.until is None else [f"before {self.minute(self.until)}"]
        folder = [] if self.folder is None else [f"in {self.folder} and its subfolders"]
        return " ".join(filter(None, [" and ".join(since + until), *folder]))

    @property
    def flags(self) -> str:
        """Those that narrow it, such as `--since and --cwd`."""
        limits = {"--since": self.since, "--until": self.until, "--cwd": self.folder}
        return " and ".join(flag for flag, limit in limits.items() if limit is not None)
