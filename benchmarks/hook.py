"""The CPU time of the hooks, as a ratio to a bare `python -c pass`.

A hook with nothing to do may cost 2x. For long output, the time per megabyte must not grow.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import TOKENMAX, compare, measure, print_table

IDLE_BUDGET = 2
WORKING = ("python -c pass", "trimmed output, 24 kB")
MEGABYTES = (1, 4, 16)
LINES = {
    "test log": "tests/test_cart.py::test_total[{}] PASSED                    [ 50%]\n",
    "every line an error": "src/cart.c:{}:5: error: expected ';' before 'return'\n",
    "progress bar": "\repoch 1: {}/9000000 [#####     ] 4.2it/s",
    "one line": "case {} FAILED; ",
}


def event(home: Path, **response: str) -> bytes:
    return json.dumps(
        {
            "transcript_path": str(home / "session.jsonl"),
            "tool_name": "Bash",
            "tool_input": {"command": "make test"},
            "tool_response": {"stdout": "", "stderr": "", "interrupted": False, **response},
        }
    ).encode()


def output(line: str, size: int) -> str:
    return "".join(map(line.format, range(10**6, 10**6 + size // len(line.format(10**6)))))


def main(home: Path) -> None:
    run = partial(measure, env={"HOME": str(home)})
    hook = partial(run, [TOKENMAX, "hook", "trim"])
    cases = {"python -c pass": partial(run, [sys.executable, "-c", "pass"])}
    for name, size in (("short output, 2 kB", 2000), ("trimmed output, 24 kB", 24_000)):
        cases[name] = partial(hook, stdin=event(home, stdout=output(LINES["test log"], size)))
    short = event(home, stdout="ok")
    cases["rtk guard, no rewrite"] = partial(
        run, [TOKENMAX, "hook", "guard", "rtk", "hook", "claude"], stdin=short
    )
    cases["rescue, nothing cut"] = partial(run, [TOKENMAX, "hook", "rescue", "gemini"], stdin=short)
    costs = compare(cases, rounds=40)
    bare = costs["python -c pass"].cpu
    rows = []
    for name, cost in costs.items():
        ratio = cost.cpu / bare
        budget = f"{IDLE_BUDGET}x: {'met' if ratio <= IDLE_BUDGET else 'MISSED'}"
        rows.append(
            [name, f"{cost.cpu * 1000:.1f}", f"{ratio:.2f}x", budget * (name not in WORKING)]
        )
    print_table(["Call", "CPU, ms", "Ratio", "Budget"], rows)

    rows = []
    for name, line in LINES.items():
        cases = {}
        for megabytes in MEGABYTES:
            path = home / f"{megabytes}.txt"
            path.write_text(output(line, megabytes * 10**6))
            cases[str(megabytes)] = partial(hook, stdin=event(home, persistedOutputPath=str(path)))
        costs = compare(cases, rounds=1)
        if not all(b"[tokenmax:" in cost.stdout for cost in costs.values()):
            sys.exit(f"The hook did not trim the {name}.")
        per_megabyte = [(cost.cpu - bare) * 1000 / int(size) for size, cost in costs.items()]
        peak = max(cost.peak_mb for cost in costs.values())
        rows.append([name, *(f"{figure:.0f}" for figure in per_megabyte), f"{peak:.0f}"])
    print()
    print_table(["CPU ms per MB", *(f"{size} MB" for size in MEGABYTES), "Peak MB"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
