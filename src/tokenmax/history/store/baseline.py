"""Opens baseline.json, in which releases up to 0.3.0 saved the counters at the first install."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from tokenmax.errors import UserError
from tokenmax.history.merge import Digest
from tokenmax.history.reading import Reading
from tokenmax.history.records import Time
from tokenmax.history.times import WEEK

VERSION = 1


class AgentBaseline(msgspec.Struct):
    """One agent's."""

    readings: list[Reading] = []
    # Set when time ran out: every request after it is here, and none before.
    complete_after: Time | None = None
    unreadable_files: int = 0

    def digests(self) -> Iterator[Digest]:
        """By the week, so that a report loads only the time that it covers."""
        weeks: dict[float, Reading] = defaultdict(Reading)
        for reading in self.readings:
            if reading.lineage:
                yield Digest.of(reading)
                continue
            for request in reading.requests:
                weeks[request.time // WEEK].requests.append(request)
        yield from map(Digest.of, weeks.values())


class Header(msgspec.Struct):
    version: int


class BaselineFile(Header):
    agents: dict[str, AgentBaseline]


def load(path: Path) -> dict[str, AgentBaseline] | None:
    """None if there is no such file."""
    try:
        data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        if (version := msgspec.json.decode(data, type=Header).version) > VERSION:
            raise UserError(
                f"The baseline {path} is from a newer tokenmax (format version {version}).",
                "Upgrade tokenmax to use it.",
            )
        return msgspec.json.decode(data, type=BaselineFile).agents
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UserError(
            f"The baseline {path}: {error.strerror}.", "Check its permissions."
        ) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        hint = "Restore it, or delete it."
        raise UserError(f"The baseline {path} is damaged: {error}.", hint) from None


def uncorrected(saved: Sequence[Digest], newer: Sequence[Digest]) -> list[Digest]:
    """It names no transcript, so its requests give way one by one to a later reading of them."""
    if not saved:
        return []
    read_again = {
        (key, time)
        for it in (digest.requests for digest in newer)
        for key, time, is_unfinished in zip(it.key, it.time, it.placeholder, strict=True)
        if not is_unfinished
    }
    for lineage in filter(None, (digest.rest.lineage for digest in newer)):
        read_again.update((it.key, it.time) for it in lineage.counted + lineage.opening_compactions)
    return [digest.without(lambda *request: request in read_again) for digest in saved]
