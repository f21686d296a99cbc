"""Reads many transcripts: from the cache where they are unchanged, else on several cores."""

import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec

from tokenmax.history import cache
from tokenmax.history.locate import Transcript
from tokenmax.history.merge import Digest
from tokenmax.history.readers import read_file

BATCH_BYTES = 16_000_000
# Below this, starting processes takes longer than it saves, and a progress bar only flickers.
LONG_SCAN_BYTES = 40_000_000
MAX_WORKERS = 4

T = TypeVar("T")
Batch = list[Transcript]
Packed = dict[str, msgspec.Raw]  # Digests by the stamp of their file.


class Job(NamedTuple, Generic[T]):
    """What a scan makes of each file."""

    name: str  # Of its cache.
    kind: type[T]  # A msgspec struct.
    read: Callable[[Transcript], T]  # Runs in other processes, so it is a module's function.
    is_whole: Callable[[T], bool]  # What could not be read may be readable next time.


def scan(
    files: Mapping[str, Sequence[Transcript]],
    cache_dir: Path,
    on_progress: Callable[[int, int], None],
    meanwhile: Callable[[], None],
) -> Iterator[tuple[str, list[Digest]]]:
    job = Job("usage", Digest, _digest, lambda digest: not digest.rest.failure)
    return scan_for(job, files, cache_dir, on_progress, meanwhile)


def scan_for(
    job: Job[T],
    files: Mapping[str, Sequence[Transcript]],
    cache_dir: Path,
    on_progress: Callable[[int, int], None],
    meanwhile: Callable[[], None],
) -> Iterator[tuple[str, list[T]]]:
    """Each agent with a digest for each of its files, while those of the next are being read.

    Only a long scan reports progress, as bytes done and bytes in all. `meanwhile` may be called
    when this process would only wait.
    """
    decode = msgspec.msgpack.Decoder(job.kind).decode
    paths = {agent: cache_dir / f"{job.name}-{agent}-files.bin" for agent in files}
    known = {agent: cache.load(path, Packed) or {} for agent, path in paths.items()}
    stale = {
        agent: _batches([file for file in files[agent] if file.stamp not in known[agent]])
        for agent in files
    }
    queue = list(chain(*stale.values()))
    done, total = 0, sum(file.size for file in chain(*queue))
    is_long = total >= LONG_SCAN_BYTES
    workers = _workers() if is_long else 1
    read = partial(_read_batch, job.read)
    with closing(_read_batches(read, queue, workers, meanwhile)) as results:
        for agent, path in paths.items():
            packed = known.pop(agent)
            is_current = not stale[agent] and len(packed) == len(files[agent])
            for batch in stale[agent]:
                for file, result in zip(batch, next(results), strict=True):
                    packed[file.stamp] = msgspec.Raw(result)
                    done += file.size
                if is_long:
                    on_progress(done, total)
            digests = {file.stamp: decode(packed[file.stamp]) for file in files[agent]}
            whole = (stamp for stamp, digest in digests.items() if job.is_whole(digest))
            if not is_current:
                cache.store(path, {stamp: packed[stamp] for stamp in whole})
            yield agent, list(digests.values())


def _batches(files: Sequence[Transcript]) -> list[Batch]:
    """The largest files come first, so that the workers finish together."""
    batches: list[Batch] = []
    room = 0
    for file in sorted(files, key=lambda file: -file.size):
        if room <= 0:
            batches.append([])
            room = BATCH_BYTES
        batches[-1].append(file)
        room -= file.size
    return batches


def _workers() -> int:
    allowed = getattr(os, "sched_getaffinity", None)
    return min(len(allowed(0)) if allowed else os.cpu_count() or 1, MAX_WORKERS)


def _read_batches(
    read: Callable[[Batch], list[bytes]],
    batches: list[Batch],
    workers: int,
    meanwhile: Callable[[], None],
) -> Generator[list[bytes], None, None]:
    finished = 0
    if workers > 1:
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

        pool = None
        try:
            pool = ProcessPoolExecutor(workers, initializer=_start_worker)
            results = pool.map(read, batches)
            meanwhile()
            for result in results:
                yield result
                finished += 1
        except (OSError, NotImplementedError, BrokenExecutor):
            pass  # Some sandboxes allow no processes or semaphores; this one does the rest.
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)
    for batch in batches[finished:]:
        yield read(batch)


def _read_batch(read: Callable[[Transcript], object], batch: Batch) -> list[bytes]:
    return [msgspec.msgpack.encode(read(file)) for file in batch]


def _digest(file: Transcript) -> Digest:
    return Digest.of(read_file(file))


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    import multiprocessing
    import signal
    import threading

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
