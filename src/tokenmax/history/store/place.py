"""Where the store lies. Every install imports this, so it imports nothing slow."""

from pathlib import Path

from tokenmax.system import disk, limit_log
from tokenmax.system.host import Host

NAME = "usage.sqlite"
DAMAGED = "usage-damaged-{}.sqlite"
JOURNAL = "-journal"  # SQLite's ending, for the file from which it undoes a cut-off write.


def database(host: Host) -> Path:
    return host.state_dir / NAME


def baseline(host: Host) -> Path:
    """What releases up to 0.3.0 kept in its place."""
    return host.state_dir / "baseline.json"


def damaged(host: Host) -> list[Path]:
    return sorted(host.state_dir.glob(DAMAGED.format("*")))


def all_files(host: Host) -> list[Path]:
    """With the limits that the status line saw, and the caches that repeat the store."""
    own = [*host.state_dir.glob(f"{NAME}*"), *host.state_dir.glob(DAMAGED.format("*") + "*")]
    own += [*Path(limit_log.folder(host.home)).glob("*.txt")]
    own += host.state_dir.glob("status-line-*.json")
    caches = [*host.cache_dir.glob("usage-*.bin"), *host.cache_dir.glob("audit-*.bin")]
    return sorted([*own, *host.state_dir.glob(baseline(host).name), *caches])


def delete(files: list[Path]) -> None:
    for path in files:
        try:
            disk.delete(path)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise disk.failure(error, path, "write_failed") from None
