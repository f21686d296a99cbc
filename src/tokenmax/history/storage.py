"""Writes the cache and the baseline: whole or not at all, and for their owner's eyes only."""

import os
from collections.abc import Iterable
from pathlib import Path

from tokenmax.system import disk


def write_whole(path: Path, pieces: Iterable[bytes], *, durable: bool) -> None:
    for folder in disk.missing_folders(path):
        disk.make_folder(folder)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            disk.adopt_parents_owner(draft)
            file.writelines(pieces)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
