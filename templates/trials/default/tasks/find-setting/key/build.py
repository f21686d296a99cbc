"""Writes 30 long profiles that extend one another."""

import itertools
import random
from pathlib import Path

AREAS = ["upload", "download", "search", "index", "mail", "queue", "cache", "session", "audit"]
KNOBS = ["retry_limit", "retry_limit_burst", "timeout_ms", "pool_size", "batch_size", "ttl_s"]
PLANTED = {
    27: "# upload.retry_limit = 12",
    13: "bulk_upload.retry_limit = 40",
    6: "upload.retry_limit = 17",
    0: "upload.retry_limit = 3",
}

dice = random.Random(6)
Path("profiles").mkdir()
for number in range(30):
    lines = [f"extends p{(number - 1) // 2:02}"] if number else []
    for area, knob in itertools.product(AREAS, KNOBS):
        line = f"{area}.{knob} = {dice.randrange(20, 900)}"
        if (area, knob) == ("upload", "retry_limit"):
            line = PLANTED.get(number, line)
        lines += ["", f"# The {knob.replace('_', ' ')} of the {area} service.", line]
    Path(f"profiles/p{number:02}.conf").write_text("\n".join(lines) + "\n")
places = itertools.product(
    ["eu", "us", "ap"], ["west", "east"], ["dev", "test", "ci", "qa", "prod"]
)
lines = [f"{'-'.join(place)} p{(n * 3) % 30:02}\n" for n, place in enumerate(places)]
Path("deployments.txt").write_text("".join(lines))
