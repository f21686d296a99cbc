"""The reset times and percentages of a subscription's limits, as a status line has seen them.

There is a file for each month, with a line for each rise. A line is appended in one write, so
writers need no lock. It runs at each refresh, and imports nothing slow.
"""

import os
import time
from zlib import crc32

from tokenmax.errors import refuse_newer

FORMAT = 1  # a file's name starts with it
MAX_FILES, MAX_FILE_BYTES, TAIL_BYTES = 36, 2**20, 4096
LENGTHS = {"five_hour": 5 * 3600, "seven_day": 7 * 24 * 3600}

# When it was seen, the limit's name, when that resets, and the percent used.
Sighting = tuple[int, str, int, int]


def folder(home: str | os.PathLike[str]) -> str:
    return os.path.join(home, ".tokenmax", "limits")


def account_of(config_folder: str | os.PathLike[str], home: str | os.PathLike[str]) -> str:
    """Each config folder has a login of its own. The name stays when the home moves."""
    name = os.path.realpath(config_folder).removeprefix(os.path.realpath(home))
    return f"{crc32(os.fsencode(name)):08x}"


def record(home: str, account: str, sightings: list[Sighting]) -> None:
    """Keep those that are news: an idle conversation goes on reporting what it last heard."""
    path = os.path.join(folder(home), _name_at(time.time()))
    size = os.path.getsize(path) if os.path.exists(path) else 0
    tail = _read(path, max(size - TAIL_BYTES, 0)) if size else b""
    known = _parsed(tail, account)
    lines = "".join(
        f"{at} {account} {name} {resets_at} {percent} .\n"
        for at, name, resets_at, percent in sightings
        if not any(it[1:3] == (name, resets_at) and it[3] >= percent for it in known)
    )
    # Whoever removed our folder does not want it back.
    if not lines or size > MAX_FILE_BYTES or not os.path.isdir(os.path.dirname(folder(home))):
        return
    from pathlib import Path

    from tokenmax.system import disk

    with disk.open_private(Path(path), "ab") as file:
        # A full disk may have cut the last line.
        file.write(b"\n" * (tail[-1:] not in b"\n") + lines.encode())
    for old in () if size else _names(home, FORMAT)[:-MAX_FILES]:
        os.unlink(os.path.join(folder(home), old))


def read(home: str | os.PathLike[str], account: str, since: float = 0) -> list[Sighting]:
    """Oldest first, from the month of `since` on. Raises UserError for a newer format."""
    for name in _names(home):
        refuse_newer(os.path.join(folder(home), name), int(name.partition("-")[0]), FORMAT)
    names = (name for name in _names(home, FORMAT) if name >= _name_at(min(since, time.time())))
    texts = (_read(os.path.join(folder(home), name)) for name in names)
    return sorted(it for text in texts for it in _parsed(text, account))


def _name_at(moment: float) -> str:
    return time.strftime(f"{FORMAT}-%Y-%m.txt", time.gmtime(moment))


def _names(home: str | os.PathLike[str], only: int | None = None) -> list[str]:
    names = os.listdir(folder(home)) if os.path.isdir(folder(home)) else []
    formats = {name: name.partition("-")[0] for name in names if name.endswith(".txt")}
    return sorted(n for n, it in formats.items() if it.isdecimal() and only in (None, int(it)))


def _read(path: str, start: int = 0) -> bytes:
    with open(path, "rb") as file:
        file.seek(start)
        return file.read(2 * MAX_FILE_BYTES)


def _parsed(text: bytes, account: str) -> list[Sighting]:
    """Only whole lines, which end in a dot."""
    found = []
    for line in text.decode("ascii", "replace").splitlines():
        match line.split():
            case [at, owner, name, resets_at, percent, "."] if owner == account and name in LENGTHS:
                if all(it.isdecimal() and len(it) <= 10 for it in (at, resets_at, percent)):
                    found.append((int(at), name, int(resets_at), int(percent)))
    return found


def reached_at(percent: float, resets_at: float, length: float, now: float) -> float | None:
    """When the mean pace since the window began uses it up, if that is before its reset.

    The first few percent say too little: they are whole numbers, and a start is a burst.
    """
    elapsed = now - (resets_at - length)
    if not 5 <= percent < 100 or elapsed <= 0:
        return None
    moment = now + elapsed * (100 - percent) / percent
    return moment if moment < resets_at else None
