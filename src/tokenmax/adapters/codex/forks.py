"""Settles the requests that a Codex rollout cannot explain without the one it was forked from."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from tokenmax.history.reading import Reading
from tokenmax.history.records import Request


def settle(readings: Sequence[Reading]) -> Iterator[Request]:
    """A count that a fork repeats gets the key that it has in the ancestor."""
    threads = [reading.lineage for reading in readings if reading.lineage]
    parents = {thread.id: thread.parent for thread in threads}
    forked = set(parents.values())
    # One thread may come twice: from its file and from the baseline.
    counts: dict[str, set[str]] = defaultdict(set)
    models: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for thread in threads:
        if thread.id in forked:
            counts[thread.id].update(thread.counts)
            models[thread.id] += thread.models
    counted = {(thread.id, request.key) for thread in threads for request in thread.counted}

    for reading in readings:
        if not reading.lineage:
            continue
        thread, own = reading.lineage, {}
        for request in thread.opening_compactions:
            earlier = (change for change in models[thread.parent] if change[0] <= request.time)
            yield replace(request, model=max(earlier, default=(0, request.model))[1])
        for request in thread.counted:
            owner = _first_to_count(request.key, thread.id, parents, counts)
            key = f"{owner} {request.key}"
            if owner == thread.id or owner not in parents:
                own[request.key, request.time] = key
            # Otherwise the owner has a usage record for it.
            if owner not in parents or (owner, request.key) in counted:
                yield replace(request, key=key)
        reading.rename(own)


def _first_to_count(
    count: str, thread: str, parents: Mapping[str, str], counts: Mapping[str, set[str]]
) -> str:
    """The oldest ancestor that reported the count. One whose file is gone is taken to have."""
    owner, seen = thread, {thread}
    while (thread := parents.get(thread, "")) and thread not in seen:
        seen.add(thread)
        if count in counts.get(thread, ()) or (thread not in parents and parents[owner] == thread):
            owner = thread
    return owner
