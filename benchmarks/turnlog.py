"""Time and memory of `tokenmax turnlog`, beside Python parsing the same lines and no more.

Usage: python benchmarks/turnlog.py [--turns 100000] [--rounds 3]
"""

import argparse
import json
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from random import Random

from timing import TOKENMAX, compare, measure, print_table

TURNS_A_SESSION = 50
GAP_SECONDS = (5, 10, 20, 60, 200, 900, 2400, 5000)
PARSE_ONLY = """
import json, pathlib, sys
records = [json.loads(line) for log in pathlib.Path(sys.argv[1]).iterdir() for line in log.open()]
"""


def session(rng, arm):
    """The lines of one conversation. The treatment pings once in each long gap."""
    key, time, context = f"{rng.getrandbits(64):016x}", datetime(2026, 9, 1, tzinfo=UTC), 20_000

    def line(arm, time, read, written):
        usage = {
            "input_tokens": rng.randrange(12),
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
            "output_tokens": rng.randrange(900),
            "cache_creation": {"ephemeral_5m_input_tokens": written},
        }
        record = {
            "ts": time.isoformat(timespec="milliseconds"),
            "arm": arm,
            "sessionKey": key,
            "systemStableKey": key,
            "toolsKey": key,
            "model": "claude-sonnet-4-6",
            "ttlMode": "5m",
            "cadenceMode": "default",
            "httpStatus": 200,
            "wallMs": rng.randrange(9000),
            "ttftMs": rng.randrange(900),
            "clawbackVersion": "0.7.0",
            "usage": usage,
        }
        return json.dumps(record) + "\n"

    for _ in range(TURNS_A_SESSION):
        gap, added = rng.choice(GAP_SECONDS), rng.randrange(3000)
        if gap > 300 and arm == "treatment":
            yield line("treatment-ping", time + timedelta(seconds=240), context, 0)
        time += timedelta(seconds=gap)
        read = context if gap < 300 or arm == "treatment" else 0
        context += added
        yield line(arm, time, read, context - read)


def write_logs(folder, turns, profiles):
    folder.mkdir()
    rng = Random(1)
    for profile in range(profiles):
        with (folder / f"profile-{profile}.ndjson").open("w") as log:
            for number in range(turns // profiles // TURNS_A_SESSION):
                log.writelines(session(rng, ("passthrough", "treatment")[number % 2]))
    return turns // profiles // TURNS_A_SESSION * TURNS_A_SESSION * profiles


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        run = partial(measure, env={"HOME": scratch}, cwd=Path(scratch))
        sizes = ((options.turns // 10, 2), (options.turns, 2), (options.turns, 20))
        for case, (turns, profiles) in enumerate(sizes):
            logs = Path(scratch, f"logs-{case}")
            written = write_logs(logs, turns, profiles)
            commands = {
                "ours": partial(run, [TOKENMAX, "turnlog", "--out", "out", "--json", logs]),
                "parse": partial(run, [sys.executable, "-c", PARSE_ONLY, logs]),
            }
            ours, parse = compare(commands, options.rounds).values()
            if json.loads(ours.stdout)["nTurns"] != written:
                sys.exit(f"turnlog did not find the {written} turns that were written")
            rows.append(
                [
                    f"{written:,} turns, {profiles} profiles",
                    *(f"{seconds:.2f}" for seconds in (ours.wall, ours.cpu)),
                    f"{ours.peak_mb:.0f}",
                    f"{ours.cpu / parse.cpu:.1f}x",
                    f"{ours.peak_mb / parse.peak_mb:.2f}x",
                ]
            )
    print_table(["Log", "Wall s", "CPU s", "Peak MB", "CPU ÷ parsing", "Memory ÷ parsing"], rows)


if __name__ == "__main__":
    main()
