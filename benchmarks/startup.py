"""What tokenmax's everyday commands cost, beside `python -c "import click"` in the same run.

Usage: python benchmarks/startup.py [ROUNDS]
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import TOKENMAX, Cost, compare, measure, print_table

MEMORY_BUDGET_MB = 40
BASELINE = '`python -c "import click"`'

REWRITE = {"hookSpecificOutput": {"updatedInput": {"command": "rtk git status"}}}
# One line each, so that the figures are tokenmax's and not those of the programs that it probes.
STAND_INS = {
    "claude": "echo 2.1.358",
    "codex": "echo codex-cli 0.177.3",
    "gemini": "echo 0.72.0",
    "qmd": "echo qmd 2.8.3",
    "rtk": f"[ $1 = hook ] && echo '{json.dumps(REWRITE)}' || echo rtk 1.1.0",
    "rg": "echo ripgrep 14.1.0",
    "ast-grep": "echo ast-grep 0.51.3",
    "comby": "echo 1.8.1",
    "fastmod": "echo fastmod 0.4.4",
}
PLAIN = 'format = 1\nagents = ["claude", "codex", "gemini"]\ntools = ["rtk", "rg"]\n'
CONFIG = f"""{PLAIN}mode = "aggressive"

[levers.claude]
compact-at = 200_000
lean = true
"""


def benchmark(folder: Path, rounds: int) -> None:
    programs = folder / "bin"
    programs.mkdir()
    for name, line in STAND_INS.items():
        (programs / name).write_text(f"#!/bin/sh\n{line}\n")
        (programs / name).chmod(0o755)

    def run(*argv: str | Path, home: str) -> Cost:
        env = {"HOME": home, "PATH": f"{programs}:{os.defpath}", "LANG": "C.UTF-8"}
        return measure(argv, env=env, cwd=folder)

    def install(home: str, *, writes: bool) -> Cost:
        cost = run(TOKENMAX, "install", "all", "--json", home=home)
        report = json.loads(cost.stdout)
        # A stand-in that is not recognised would make the run shorter than a user's.
        hooked = b"rtk hook claude" in Path(home, ".claude/settings.json").read_bytes()
        if not hooked or bool(report["changed_files"]) != writes:
            sys.exit(f"The install did not do the expected work: {report}")
        return cost

    def fresh_home() -> str:
        return tempfile.mkdtemp(dir=folder)

    def tune(lever: str) -> Cost:
        return run(TOKENMAX, "tune", "--set", lever, "--json", home=fresh_home())

    home = fresh_home()
    install(home, writes=True)

    def configured_cases(label: str, text: str) -> dict[str, tuple[float, Callable[[], Cost]]]:
        def new_home() -> str:
            home = fresh_home()
            Path(home, ".tokenmax").mkdir()
            Path(home, ".tokenmax/config.toml").write_text(text)
            return home

        install(home := new_home(), writes=True)
        return {
            f"`status --json`, {label}": (
                2.4,
                lambda: run(TOKENMAX, "status", "--json", home=home),
            ),
            f"first install, {label}": (3.6, lambda: install(new_home(), writes=True)),
        }

    # Each case: its CPU budget as a multiple of the baseline, and how to run it once.
    cases = {
        BASELINE: (None, lambda: run(sys.executable, "-c", "import click", home=home)),
        "`--version`": (1.2, lambda: run(TOKENMAX, "--version", home=home)),
        "`status --json`": (2.4, lambda: run(TOKENMAX, "status", "--json", home=home)),
        "`install all --json`, first": (3.6, lambda: install(fresh_home(), writes=True)),
        "`install all --json`, again": (3.6, lambda: install(home, writes=False)),
        "`tune --set compact-at`, first": (3.6, lambda: tune("compact-at")),
        "`tune --set lean`, first": (3.6, lambda: tune("lean")),
        **configured_cases("config file", PLAIN),
        **configured_cases("config file with aggressive mode and levers", CONFIG),
    }
    costs = compare({name: case for name, (_, case) in cases.items()}, rounds)

    rows = []
    for name, (budget, _) in cases.items():
        cost = costs[name]
        ratio = cost.cpu / costs[BASELINE].cpu
        within = budget is None or (ratio <= budget and cost.peak_mb < MEMORY_BUDGET_MB)
        limits = f"{budget}x, {MEMORY_BUDGET_MB} MB: {'met' if within else 'MISSED'}"
        figures = [f"{cost.cpu * 1000:.0f}", f"{ratio:.2f}x", f"{cost.wall * 1000:.0f}"]
        rows.append([name, *figures, f"{cost.peak_mb:.0f}", limits if budget else ""])
    print_table(["Command", "CPU ms", "Ratio", "Wall ms", "Peak MB", "Budget"], rows)
    print(f"\nMedians of {rounds} rounds, child processes included.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        benchmark(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 20)
