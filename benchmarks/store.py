"""The usage store after years of heavy use: its size, and a repeat `bench --since 30d`.

Usage: python benchmarks/store.py [REQUESTS] [ROUNDS]
"""

import json
import os
import string
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from random import Random

from timing import TOKENMAX, Cost, compare, measure, print_table

DAY, DAYS, MONTH = 86_400, 1095, 30
CONVERSATION = 100  # Requests.


def write_conversation(home: Path, start: float, rng: Random) -> Path:
    """With ids and counts that compress no better than real ones."""
    session, context, lines = rng.randbytes(16).hex(), 20_000, []
    for _ in range(CONVERSATION):
        start, new = start + rng.uniform(1, 60), rng.randrange(4000)
        usage = {
            "input_tokens": rng.randrange(10),
            "cache_read_input_tokens": context,
            "cache_creation_input_tokens": new,
            "output_tokens": rng.randrange(31, 2000),
        }
        key = "msg_01" + "".join(rng.choices(string.ascii_letters + string.digits, k=22))
        moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(start))
        reply = {
            "type": "assistant",
            "message": {"id": key, "model": "claude-sonnet-4-6", "usage": usage},
            "timestamp": f"{moment}.{rng.randrange(1000):03}Z",
            "sessionId": session,
            "cwd": "/home/dev/shop",
        }
        lines.append(json.dumps(reply) + "\n")
        context += new
    path = home / f".claude/projects/shop/{session}.jsonl"
    path.write_text("".join(lines))
    return path


def run(home: Path, *words: str) -> Cost:
    return measure([TOKENMAX, *words, "--json"], env={"HOME": str(home), "PATH": os.defpath})


def use(home: Path, days: int, each_day: float) -> None:
    """The daily keeping sees every transcript, and the agent deletes those over a month old."""
    (home / ".claude/projects/shop").mkdir(parents=True)
    run(home, "install", "claude")
    rng, now, step = Random(1), time.time() - DAY / 4, CONVERSATION / each_day * DAY
    ages = [number * step for number in range(round(days * DAY / step))]
    paths = {write_conversation(home, now - age, rng): age for age in ages}
    keeping = [sys.executable, "-m", "tokenmax.history.store"]
    measure(keeping, env={"HOME": str(home)})
    for path in (path for path, age in paths.items() if age >= MONTH * DAY):
        path.unlink()


def after_a_request(home: Path) -> Cost:
    with max((home / ".claude/projects/shop").iterdir()).open("a") as transcript:
        transcript.write("{}\n")
    return run(home, "bench", "--since", "30d")


def benchmark(folder: Path, requests: int = 1_000_000, rounds: int = 7) -> None:
    homes = {"month": folder / "month", "years": folder / "years"}
    for home, days in zip(homes.values(), (MONTH, DAYS), strict=True):
        use(home, days, requests / DAYS)
    rows = []
    for title, case in {
        "`bench --since 30d`, repeated": lambda home: run(home, "bench", "--since", "30d"),
        "The same, after a transcript grew": after_a_request,
    }.items():
        month, years = compare({k: partial(case, it) for k, it in homes.items()}, rounds).values()
        rows.append(
            [title, f"{month.cpu:.2f}", f"{years.cpu:.2f}", f"{years.cpu / month.cpu:.2f}x"]
        )
    print_table(["Command", "One month, CPU s", "Three years, CPU s", "Ratio"], rows)
    audit, whole = run(homes["years"], "audit"), run(homes["years"], "bench")
    kept = json.loads(whole.stdout)["total"]["requests"]
    size = (homes["years"] / ".tokenmax/usage.sqlite").stat().st_size
    print(f"\n{kept:,} requests take {size / 1e6:.1f} MB. Medians of {rounds} rounds.")
    for name, cost in (("bench", whole), ("audit", audit)):
        print(f"A first `{name}` with all of them: {cost.cpu:.1f} s, {cost.peak_mb:.0f} MB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        benchmark(Path(scratch).resolve(), *map(int, sys.argv[1:]))
