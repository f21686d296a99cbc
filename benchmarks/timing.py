"""What a command costs: CPU time, wall time and peak memory. For Linux and macOS."""

import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

TOKENMAX = Path(sysconfig.get_path("scripts")) / "tokenmax"

# A process starts with its parent's peak memory as its own, so the parent has to be a small one.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
wall = time.perf_counter() - start
with open(sys.argv[1], "w") as report:
    print(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    cpu: float  # Seconds, with the children that the command waited for.
    wall: float
    peak_mb: float  # Of the largest single process. The launcher puts a floor of about 9 under it.
    stdout: bytes


def measure(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str],
    cwd: Path | None = None,
    stdin: bytes = b"",
    code: int | None = 0,
) -> Cost:
    """Run a command once. Any exit code but `code` ends the benchmark, unless that is None."""
    # Users run from cached bytecode.
    env = {name: value for name, value in env.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.NamedTemporaryFile("r") as report:
        launch = [sys.executable, "-I", "-S", "-c", LAUNCHER, report.name, *map(os.fspath, argv)]
        done = subprocess.run(launch, env=env, cwd=cwd, input=stdin, capture_output=True)
        figures = report.read().split()
    if not figures or code not in (None, done.returncode):
        said = (done.stdout + done.stderr).decode(errors="replace")
        sys.exit(f"{' '.join(map(str, argv))} exited with {done.returncode}:\n{said[-2000:]}")
    cpu, wall, maxrss = map(float, figures)
    return Cost(cpu, wall, maxrss * MAXRSS_UNIT / 1e6, done.stdout)


def compare(cases: Mapping[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """Median times and the highest peak of each case, after one round that warms the caches.

    The cases take turns, so that a busy moment slows all of them alike.
    """
    turns = [{name: case() for name, case in cases.items()} for _ in range(rounds + 1)][1:]
    return {
        name: Cost(
            statistics.median(turn[name].cpu for turn in turns),
            statistics.median(turn[name].wall for turn in turns),
            max(turn[name].peak_mb for turn in turns),
            turns[-1][name].stdout,
        )
        for name in cases
    }


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A Markdown table: a column of names, then columns of figures."""
    for row in (headers, ["---", *["---:"] * (len(headers) - 1)], *rows):
        print(f"| {' | '.join(row)} |")
