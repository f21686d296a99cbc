import subprocess
import sys
import tempfile
from pathlib import Path

ITEMS = [
    "c due:2030-05-02",
    "no date",
    "due:2030-05-01 b",
    "a due:2029-12-31",
    "overdue:2020-01-01",
]

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "list.txt")
    path.write_text("[x] done due:2020-01-01\n" + "".join(f"[ ] {item}\n" for item in ITEMS))

    def todo(*words):
        command = [sys.executable, "todo.py", str(path), *words]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stdout.splitlines()

    assert todo() == (0, ITEMS)
    assert todo("--due-by", "2030-05-01") == (0, [ITEMS[3], ITEMS[2]])
    assert todo("--due-by", "2001-01-01") == (0, [])
    assert todo("--due-by", "soon") == (2, [])
