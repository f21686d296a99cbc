"""The CPU time of the status line beside `ccusage statusline`, as ratios to `python -c pass`.

Ours may cost 2.5x. Both get the same input, which names a transcript of 20 MB.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import TOKENMAX, compare, measure, print_table

BUDGET = 2.5
MODEL = "claude-sonnet-4-6"


def write_transcript(path: Path, now: float) -> None:
    usage = {"input_tokens": 3, "cache_read_input_tokens": 90_000, "output_tokens": 300}
    content = [{"type": "text", "text": "x" * 4700}]
    path.parent.mkdir(parents=True)
    with path.open("w") as file:
        for n in range(4000):
            line = {
                "type": "assistant",
                "sessionId": path.stem,
                "requestId": f"req_{n}",
                "timestamp": time.strftime("%FT%T.000Z", time.gmtime(now - 4000 + n)),
                "message": {"id": f"msg_{n}", "model": MODEL, "usage": usage, "content": content},
            }
            print(json.dumps(line, separators=(",", ":")), file=file)


def event(home: Path, transcript: Path, expires_at: float) -> bytes:
    limit = {"used_percentage": 25, "resets_at": int(time.time()) + 3600}
    return json.dumps(
        {
            "session_id": transcript.stem,
            "transcript_path": str(transcript),
            "cwd": str(home),
            "model": {"id": MODEL, "display_name": "Sonnet 4.6"},
            "workspace": {"current_dir": str(home), "project_dir": str(home)},
            "cost": {"total_cost_usd": 2.04},
            "context_window": {
                "total_input_tokens": 90_000,
                "context_window_size": 200_000,
                "current_usage": {"cache_read_input_tokens": 90_000},
            },
            "prompt_cache": {"ttl": "1h", "expires_at": expires_at, "recache_tokens_if_cold": 9e4},
            "rate_limits": {"five_hour": limit, "seven_day": limit},
        }
    ).encode()


def main(home: Path) -> None:
    now, transcript = time.time(), home / ".claude/projects/shop/conversation.jsonl"
    write_transcript(transcript, now)
    env = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"], "COLUMNS": "120"}
    run = partial(measure, env=env, cwd=home, stdin=event(home, transcript, now + 3000))
    ours = partial(run, [TOKENMAX, "hook", "statusline"])
    cases = {
        "python -c pass": partial(run, [sys.executable, "-c", "pass"]),
        "tokenmax, warm cache": ours,
        "tokenmax, cold cache": partial(ours, stdin=event(home, transcript, now - 60)),
    }
    if shutil.which("ccusage"):
        peer = ["ccusage", "statusline", "--offline"]
        cases["ccusage statusline"] = partial(run, peer)
        cases["ccusage statusline --no-cache"] = partial(run, [*peer, "--no-cache"])
    costs, rows = compare(cases, rounds=20), []
    for name, cost in costs.items():
        if not name.startswith("python") and b"$" not in cost.stdout:
            sys.exit(f"{name} showed no cost: {cost.stdout!r}")
        ratio = cost.cpu / costs["python -c pass"].cpu
        budget = f"{BUDGET}x: {'met' if ratio <= BUDGET else 'MISSED'}"
        rows.append(
            [name, f"{cost.cpu * 1000:.1f}", f"{ratio:.2f}x", budget * ("tokenmax" in name)]
        )
    print_table(["Call", "CPU, ms", "Ratio", "Budget"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
