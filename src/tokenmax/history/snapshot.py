"""The baseline's content and its file format."""

import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from tokenmax.errors import UserError
from tokenmax.history.lines import OutOfTime
from tokenmax.history.locate import Source, store_of
from tokenmax.history.readers import read_source
from tokenmax.history.reading import Lineage, Reading
from tokenmax.history.records import YEAR_2000, YEAR_2200, Time
from tokenmax.history.times import iso_minute
from tokenmax.recipes import AGENTS
from tokenmax.recipes.recipe import recipe
from tokenmax.report.formats import plural
from tokenmax.system import disk

VERSION = 1


class Part(msgspec.Struct):
    """One agent's part. Readings stay apart, to be merged like the files that they came from."""

    readings: list[Reading] = []
    # Set when time ran out: every request after it is here, and none before.
    complete_after: Time | None = None
    unreadable_files: int = 0

    def gaps(self, agent: str) -> list[str]:
        """A warning for each way in which this part lacks requests."""
        warnings, title = [], recipe(agent).title
        if self.complete_after is not None:
            warnings.append(
                f"{title}: the baseline scan was cut short and saved only the requests after "
                f"{iso_minute(self.complete_after)}. Older ones count only while their "
                "transcripts last."
            )
        if self.unreadable_files:
            files = plural(self.unreadable_files, "transcript")
            warnings.append(f"{title}: the baseline lacks {files} that could not be read.")
        return warnings


class Header(msgspec.Struct):
    version: int


class Snapshot(Header):
    agents: dict[str, Part]


def take(
    sources: list[Source], deadline: float, on_progress: Callable[[int, int], None]
) -> Snapshot:
    # Newest first. An agent that keeps its transcripts gets the time that the others leave.
    last = {agent for agent in AGENTS if (store := store_of(agent)) and store.KEEPS_ALL}
    queue = sorted(sources, key=lambda file: (file.agent in last, -file.modified))
    agents = {file.agent: Part() for file in queue}
    done, total = 0, sum(file.size for file in queue)
    for position, file in enumerate(queue):
        on_progress(done, total)
        try:
            reading = read_source(file, deadline=deadline)
        except OutOfTime:
            for unread in queue[position:]:
                if agents[unread.agent].complete_after is None:
                    _cut(agents[unread.agent], min(unread.modified, time.time()))
            break
        agents[file.agent].unreadable_files += bool(reading.failure)
        agents[file.agent].readings.append(Reading(reading.requests, reading.lineage))
        done += file.size
    on_progress(total, total)
    return Snapshot(VERSION, agents)


def _cut(part: Part, last_unread: float) -> None:
    """Older requests were seen only where their session went on for long: an unfair sample."""
    part.complete_after = min(max(last_unread, YEAR_2000), YEAR_2200)
    for reading in part.readings:
        lineage = reading.lineage or Lineage()
        for requests in (reading.requests, lineage.counted, lineage.opening_compactions):
            requests[:] = [request for request in requests if request.time > last_unread]


def save(path: Path, snapshot: Snapshot) -> None:
    disk.write_private(path, msgspec.json.encode(snapshot), b"\n")


def load(path: Path) -> Snapshot:
    """Empty if there is no such file."""
    try:
        data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        if (version := msgspec.json.decode(data, type=Header).version) > VERSION:
            raise UserError(
                f"The baseline {path} is from a newer tokenmax (format version {version}).",
                "Upgrade tokenmax to use it.",
            )
        return msgspec.json.decode(data, type=Snapshot)
    except (FileNotFoundError, NotADirectoryError):
        return Snapshot(VERSION, {})
    except OSError as error:
        raise UserError(
            f"The baseline {path}: {error.strerror}.", "Check its permissions."
        ) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        hint = "Restore it, or delete it and run `tokenmax install all` to save a new one."
        raise UserError(f"The baseline {path} is damaged: {error}.", hint) from None
