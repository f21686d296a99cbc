"""Reads many sources: from the cache where they are unchanged, else on several cores."""

import os
import sys
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

import msgspec

from tokenmax.history import cache
from tokenmax.history.locate import Source
from tokenmax.history.merge import Digest
from tokenmax.history.readers import Detail, read_source

BATCH_BYTES = 16_000_000
# Below this, starting processes takes longer than it saves, and a progress bar only flickers.
LONG_SCAN_BYTES = 40_000_000
MAX_WORKERS = 4

Batch = list[Source]
Packed = dict[str, msgspec.Raw]  # Digests by the stamp of their source.


def scan(
    files: Mapping[str, Sequence[Source]],
    detail: Detail,
    cache_dir: Path,
    on_progress: Callable[[int, int], None],
    meanwhile: Callable[[], None],
) -> Iterator[tuple[str, list[Digest]]]:
    """Each agent with a digest for each of its files, while those of the next are being read.

    Only a long scan reports progress, as bytes done and bytes in all. `meanwhile` may be called
    when this process would only wait.
    """
    decode = msgspec.msgpack.Decoder(Digest).decode
    paths = {agent: _cache_file(cache_dir, agent, detail) for agent in files}
    known = {agent: cached(cache_dir, agent, detail) for agent in files}
    stale = {
        agent: _batches([file for file in files[agent] if file.stamp not in known[agent]])
        for agent in files
    }
    queue = list(chain(*stale.values()))
    done, total = 0, sum(file.size for file in chain(*queue))
    is_long = total >= LONG_SCAN_BYTES
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    workers = min(cores, MAX_WORKERS) if is_long else 1
    read = partial(_read_batch, detail)
    with closing(_read_batches(read, queue, workers, meanwhile)) as results:
        for agent, path in paths.items():
            packed = known.pop(agent)
            is_current = not stale[agent] and len(packed) == len(files[agent])
            fresh: dict[str, Digest] = {}
            for batch in stale[agent]:
                for file, result in zip(batch, next(results), strict=True):
                    packed[file.stamp], fresh[file.stamp] = msgspec.Raw(result), decode(result)
                    done += file.size
                if is_long:
                    on_progress(done, total)
            digests = [fresh.get(it.stamp) or decode(packed[it.stamp]) for it in files[agent]]
            if not is_current:
                # What could not be read may be readable next time, with no change to its stamp.
                pairs = zip(files[agent], digests, strict=True)
                whole = (file.stamp for file, digest in pairs if not digest.rest.failure)
                cache.store(path, {stamp: packed[stamp] for stamp in whole})
            del packed, fresh
            yield agent, digests


def cached(cache_dir: Path, agent: str, detail: Detail) -> Packed:
    return cache.load(_cache_file(cache_dir, agent, detail), Packed) or {}


def _cache_file(cache_dir: Path, agent: str, detail: Detail) -> Path:
    return cache_dir / f"usage-{agent}-{detail}.bin"


def _batches(files: Sequence[Source]) -> list[Batch]:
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


def _read_batch(detail: Detail, batch: Batch) -> list[bytes]:
    return [msgspec.msgpack.encode(Digest.of(read_source(file, detail))) for file in batch]


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    import multiprocessing
    import signal
    import threading

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    if sys.platform != "win32":
        os.nice(3)  # The parent works on what is read meanwhile, and is the last to finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
