"""Reads many transcripts: from the cache where they are unchanged, else on several cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from tokenmax.measure.usage import cache
from tokenmax.measure.usage.locate import Transcript
from tokenmax.measure.usage.merge import Digest
from tokenmax.measure.usage.readers import read_file

BATCH_BYTES = 8_000_000
# Below this, starting processes takes longer than it saves, and a progress bar only flickers.
LONG_SCAN_BYTES = 40_000_000
MAX_WORKERS = 4
DECODER = msgspec.msgpack.Decoder(Digest)

Batch = list[Transcript]
Packed = dict[str, msgspec.Raw]  # Digests by the stamp of their file.


def scan(
    files: Sequence[Transcript],
    cache_dir: Path,
    on_progress: Callable[[int, int], None],
    meanwhile: Callable[[], None],
) -> dict[Transcript, Digest]:
    """Only a long scan reports progress, as bytes done and bytes in all.

    `meanwhile` may be called while this process would only wait.
    """
    paths = {agent: cache_dir / f"usage-{agent}-files.bin" for agent in {f.agent for f in files}}
    known = {agent: cache.load(path, Packed) or {} for agent, path in paths.items()}
    stale = [file for file in files if file.stamp not in known[file.agent]]
    digests = {}
    done, total = 0, sum(file.size for file in stale)
    is_long = total >= LONG_SCAN_BYTES
    for batch, results in _read_batches(_batches(stale), _workers() if is_long else 1, meanwhile):
        for file, packed in zip(batch, results, strict=True):
            digests[file] = DECODER.decode(packed)
            if not digests[file].rest.failure:
                known[file.agent][file.stamp] = msgspec.Raw(packed)
            done += file.size
        if is_long:
            on_progress(done, total)
    for agent, path in paths.items():
        stamps = (file.stamp for file in files if file.stamp in known[agent])
        cache.store(path, {stamp: known[agent][stamp] for stamp in stamps})
    return {
        file: digests.get(file) or DECODER.decode(known[file.agent][file.stamp]) for file in files
    }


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
    batches: list[Batch], workers: int, meanwhile: Callable[[], None]
) -> Iterator[tuple[Batch, list[bytes]]]:
    finished = 0
    if workers > 1:
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

        pool = None
        try:
            pool = ProcessPoolExecutor(workers, initializer=_start_worker)
            results = pool.map(_read_batch, batches)
            meanwhile()
            for result in results:
                yield batches[finished], result
                finished += 1
        except (OSError, NotImplementedError, BrokenExecutor):
            pass  # Some sandboxes allow no processes or semaphores; this one does the rest.
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)
    for batch in batches[finished:]:
        yield batch, _read_batch(batch)


def _read_batch(batch: Batch) -> list[bytes]:
    return [msgspec.msgpack.encode(Digest.of(read_file(file))) for file in batch]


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
