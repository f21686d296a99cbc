"""`bench` and `audit` on OpenCode's database as it grows. The time per GB must not rise."""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

from timing import TOKENMAX, measure, print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.opencode import Step, Writer


def grow(home, release, megabytes, rng):
    """One conversation in ten is long. Returns the number of requests added."""
    requests = 0
    with Writer(home, release) as writer:
        while writer.path.stat().st_size < megabytes * 1e6:
            steps = [
                Step(min(int(rng.lognormvariate(7, 0.9)), 7000), rng.choice((*[20] * 19, 500)))
                for _ in range(rng.randint(2, 200 if rng.random() < 0.1 else 50))
            ]
            writer.converse(steps, start=rng.uniform(1.795e9, 1.798e9))
            requests += len(steps)
    return requests


def first_and_repeat(home, command, requests):
    env = {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache"), "PATH": os.defpath}
    words = [TOKENMAX, command, "opencode", "--since", "2020-01-01", "--json"]
    first, repeat = (measure(words, env=env, cwd=home) for _ in range(2))
    found = json.loads(first.stdout)["agents"]["opencode"]
    if (counted := found.get("turns", found.get("requests"))) != requests:
        sys.exit(f"{command} counted {counted:,} of {requests:,} requests")
    shutil.rmtree(home / "cache")
    return first, repeat


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", nargs="*", type=int, default=[250, 1000])
    rows = []
    for release in (1, 2):
        with tempfile.TemporaryDirectory() as scratch:
            home, requests, rng = Path(scratch), 0, random.Random(0)
            for megabytes in sorted(parser.parse_args().megabytes):
                requests += grow(home, release, megabytes, rng)
                for command in ("bench", "audit"):
                    first, repeat = first_and_repeat(home, command, requests)
                    figures = first.cpu, first.cpu * 1000 / megabytes, repeat.cpu
                    rows.append(
                        [
                            f"{command}, release {release}, {megabytes:,} MB",
                            f"{requests:,}",
                            *(f"{seconds:.2f}" for seconds in figures),
                            f"{first.peak_mb:.0f}",
                        ]
                    )
    print_table(["first run", "requests", "CPU s", "per GB", "repeat, CPU s", "peak MB"], rows)


if __name__ == "__main__":
    main()
