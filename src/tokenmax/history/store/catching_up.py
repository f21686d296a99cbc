"""Reads into the store the transcripts that it lacks, for as long as there is time."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import msgspec

from tokenmax.history import scan
from tokenmax.history.lines import OutOfTime
from tokenmax.history.locate import Search, Source, store_of
from tokenmax.history.merge import Digest
from tokenmax.history.readers import Detail, read_source
from tokenmax.history.store.database import Database
from tokenmax.history.store.shelf import Read, Shelf, migrate
from tokenmax.system.host import Host

# Written at once. A kill loses no more work than this, and no other writer waits for longer.
BATCH_REQUESTS = 20_000
CUT_SHORT = (
    "There was no time to keep the usage counters of every transcript. "
    "`tokenmax bench` keeps the rest, before the agent deletes them."
)


def catch_up(
    host: Host,
    searches: Sequence[Search],
    detail: Detail,
    deadline: float,
    on_progress: Callable[[int, int], None],
) -> list[str]:
    database = Database(host, patience=min((deadline - time.monotonic()) / 5, 60))
    migrate(database, may_write=True)
    shelves = {search.agent: Shelf(database, search, may_write=True) for search in searches}
    lasting = {agent for agent in shelves if (store := store_of(agent)) and store.KEEPS_ALL}

    def is_due(source: Source) -> bool:
        """A user waits for an install, so it reads nothing again for a newer reader's sake."""
        if detail == "requests":
            return not shelves[source.agent].is_kept(source)
        return not shelves[source.agent].is_current(source, with_events=True)

    queue = [source for search in searches for source in search.sources if is_due(source)]
    # Newest first. An agent that deletes nothing gets the time that the others leave.
    queue.sort(key=lambda it: (it.agent in lasting, -it.modified))
    done = 0
    for batch in _batches(host, queue, detail, deadline, on_progress):
        if database.failures:
            break
        for agent, shelf in shelves.items():
            shelf.keep(read for read in batch if read[0].agent == agent)
        done += len(batch)
    unread = [it for it in queue[done:] if it.agent not in lasting]
    for agent, shelf in shelves.items():
        shelf.note_look([source for source in unread if source.agent == agent])
    cut = [CUT_SHORT] if unread and not database.failures else []
    return [*database.warnings, *cut]


def _batches(
    host: Host,
    queue: Sequence[Source],
    detail: Detail,
    deadline: float,
    on_progress: Callable[[int, int], None],
) -> Iterator[list[Read]]:
    """What an audit has just read comes from its cache."""
    audited = cache(lambda agent: scan.cached(host.cache_dir, agent, "events"))
    batch: list[Read] = []
    done, total, requests = 0, sum(source.size for source in queue), 0
    for source in queue:
        on_progress(done, total)
        try:
            if time.monotonic() > deadline:
                break
            if known := audited(source.agent).get(source.stamp):
                digest = msgspec.msgpack.decode(known, type=Digest)
            else:
                digest = Digest.of(read_source(source, detail, deadline))
        except OutOfTime:
            break
        batch.append((source, digest, bool(known) or detail == "events"))
        done, requests = done + source.size, requests + len(digest.requests)
        if requests >= BATCH_REQUESTS:
            yield batch
            batch, requests = [], 0
    yield batch
