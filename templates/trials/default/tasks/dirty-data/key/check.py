"""Runs the program on an export that the workspace has never seen."""

import subprocess
import sys
import tempfile

from build import write_export

with tempfile.TemporaryDirectory() as folder:
    totals = write_export(f"{folder}/sales.csv", seed=4)
    command = [sys.executable, "totals.py", f"{folder}/sales.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
assert done.stdout.splitlines() == [f"{shop} {totals[shop]}" for shop in sorted(totals)]
