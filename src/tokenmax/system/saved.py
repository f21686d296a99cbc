"""Keeps the whole of cut outputs in private files, for a week at most.

They lie where the agent reads without asking, in a folder for each session. A small file in our
own folder names each of those, so that a later session finds them.
"""

import os
import time

PREFIX = "tokenmax-"
MAX_AGE_SECONDS = 7 * 24 * 3600
MAX_FILES, MAX_TOTAL_BYTES = 100, 256 * 2**20
_POINTER = "folder-1-"  # 1 is its format: the path, and nothing else


def own_folder(home: str = "") -> str:
    """Also for the outputs of an agent that has no place for them."""
    return os.path.join(home or os.path.expanduser("~"), ".tokenmax", "output")


def save(folder: str, output: bytes, name: str = "") -> str:
    """The path of a new file that holds all of `output`. On an OSError no file is left."""
    from contextlib import suppress
    from pathlib import Path
    from zlib import crc32

    from tokenmax.system import disk

    prune(folder, room=len(output))
    path = Path(folder, f"{PREFIX}{name or os.urandom(5).hex()}.txt")
    file = disk.open_private(path, "xb")
    try:
        with file:
            file.write(output)
    except OSError:
        path.unlink()
        raise
    pointer = Path(own_folder(), f"{_POINTER}{crc32(os.fsencode(folder))}")
    if folder != own_folder() and not os.path.exists(pointer):
        with suppress(OSError):  # a sandbox may forbid it
            disk.write_private(pointer, os.fsencode(folder), durable=False)
    return str(path)


def expire(own: str, most_folders: int | None = None) -> list[str]:
    """Prune every folder that we know. Returns those of the agents that still hold output."""
    prune(own)
    # A set's order differs from run to run, so with `most_folders` each gets its turn.
    pointers = list({entry.path for entry in _files(own, _POINTER)})[:most_folders]
    folders = []
    for pointer in pointers:
        try:
            with open(pointer, "rb") as file:
                folder = os.fsdecode(file.read(4096))
            if prune(folder):
                folders.append(folder)
            else:
                os.unlink(pointer)
        except (OSError, ValueError):
            continue
    return folders


def prune(folder: str, max_age: float = MAX_AGE_SECONDS, room: int = 0) -> bool:
    """Whether any is left. With `room`, there will be room for one more file of that size."""
    try:
        ours = [entry for entry in _files(folder, PREFIX) if entry.name.endswith(".txt")]
        ours.sort(key=lambda entry: entry.stat().st_mtime, reverse=True)
        total, is_left = room, False
        for count, entry in enumerate(ours, start=2):
            total += entry.stat().st_size
            is_surplus = room and (count > MAX_FILES or total > MAX_TOTAL_BYTES)
            if is_surplus or abs(time.time() - entry.stat().st_mtime) >= max_age:
                os.unlink(entry)
            else:
                is_left = True
    except OSError:  # calls run side by side, so another one may be pruning too
        return True
    return is_left


def _files(folder: str, prefix: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [it for it in entries if it.name.startswith(prefix) and it.is_file()]
    except OSError:
        return []
