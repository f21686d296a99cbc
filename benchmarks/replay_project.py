"""The made-up project that replay.py works in, and the commands that it runs there."""

import os
import subprocess
from pathlib import Path

LONG_COMMANDS = {
    "Test run, 3,000 lines, exit 1": "python run_tests.py 3000 1",
    "Test run, 3,000 lines, exit 0": "python run_tests.py 3000 0",
    "Test run, 600 lines, exit 0": "python run_tests.py 600 0",
    "`pytest -v`, 3,000 tests, exit 1": "pytest -v -p no:cacheprovider",
    "Build log, exit 1": "python -B -m compileall -f src",
    "`git log`": "git log",
    "`grep -rn`": "grep -rn --include=*.py total src",
}
SHORT_COMMANDS = ["git status", "ls", "git log --oneline -5", "cat run_tests.py", "wc -l *.py"]
# What the model has to see to know which thing failed.
FAILURES = {
    "Test run, 3,000 lines, exit 1": "not ok 1500 ",
    "Test run, 3,000 lines, exit 0": "not ok 1500 ",
    "Test run, 600 lines, exit 0": "not ok 300 ",
    "`pytest -v`, 3,000 tests, exit 1": "test_total[1500]",
    "Build log, exit 1": "SyntaxError",
}
MODULES, COMMITS = 500, 140

# Unlike pytest, this runner does not repeat the failure at the end.
RUNNER = """\
import sys

count, exit_code = map(int, sys.argv[1:])
for case in range(1, count + 1):
    verdict = "not ok" if case == count // 2 else "ok"
    print(f"{verdict} {case} - cart adds the tax to order {case}")
print(f"# {count - 1} passed, 1 failed")
sys.exit(exit_code)
"""
PYTEST_FILE = """\
import pytest


@pytest.mark.parametrize("order", range(3000))
def test_total(order):
    assert order != 1500
"""


def create_project(folder: Path) -> None:
    (folder / "run_tests.py").write_text(RUNNER)
    (folder / "test_cart.py").write_text(PYTEST_FILE)
    # Installed plugins would change the output and slow the run.
    (folder / "pytest.ini").write_text("[pytest]\naddopts = --disable-plugin-autoload\n")
    (folder / ".gitignore").write_text("__pycache__\n")
    (folder / "src/shop").mkdir(parents=True)
    for number in range(MODULES):
        colon = "" if number == MODULES // 2 else ":"
        module = folder / f"src/shop/price_rule_{number:03}.py"
        module.write_text(f"def total(cart){colon}\n    return sum(cart) + {number}\n")

    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        env |= {
            f"GIT_{role}_NAME": "Replay",
            f"GIT_{role}_EMAIL": "replay@example.com",
            f"GIT_{role}_DATE": "2026-01-01T12:00:00Z",
        }
    messages = (f"Round the price in rule {number} to whole cents" for number in range(COMMITS))
    commits = (["commit", "-q", "--allow-empty", "-m", message] for message in messages)
    for words in (["init", "-q", "-b", "main"], ["add", "."], *commits):
        subprocess.run(["git", *words], cwd=folder, env=env, check=True)
