"""Draws docs/output.svg: audit, install --tune and rollback, as a terminal shows them.

HOME is a folder with an agent's transcripts, which is copied and not changed. The README's picture
is of the transcripts published with entireio/entire-graph, repriced for an API key by
benchmarks/api_key.py. The agents on PATH decide which levers can be set.
"""

import argparse
import io
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.text import Text

PICTURE = Path(__file__).parents[1] / "docs/output.svg"
COLUMNS = 80
QUESTION = re.compile(rb"\[[Yy]/[Nn]\]:? $")
# From hiding the cursor to erasing the line.
PROGRESS_BAR = re.compile(r"\x1b\[\?25l.*?\x1b\[1A\x1b\[2K", re.DOTALL)
# rich's own template loads a font from the web.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: {char_height}px Menlo, Consolas, "DejaVu Sans Mono", monospace }}
{styles}
</style>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def on_terminal(words, home):
    """What the command prints, with a yes to its question."""
    ours, theirs = pty.openpty()
    env = {"HOME": str(home), "LANG": "C.UTF-8", "TERM": "xterm", "COLUMNS": str(COLUMNS)}
    env["PATH"] = os.environ["PATH"]
    argv, seen = [sys.executable, "-m", "tokenmax", *words], b""
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(argv, cwd=home, env=env, **streams) as process, suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 65536):
            seen += chunk
            if QUESTION.search(seen):
                os.write(ours, b"y\n")
    os.close(ours)
    text = PROGRESS_BAR.sub("", seen.decode()).replace("\r\n", "\n").rstrip("\n")
    if process.returncode:
        sys.exit(text)
    return text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, metavar="HOME")
    parser.add_argument("--since", default="2026-01-01", metavar="WHEN")
    chosen = parser.parse_args()
    window = ["--since", chosen.since]
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    with tempfile.TemporaryDirectory() as scratch:
        home = shutil.copytree(chosen.home, Path(scratch, "home"))
        screens = [
            Text.assemble(("$ ", "cyan"), (f"tokenmax {' '.join(words)}\n", "bold cyan"))
            + Text.from_ansi(on_terminal(words, home))
            for words in (["audit", *window], ["install", "--tune", *window], ["rollback"])
        ]
    console.print(Text("\n\n").join(screens))
    drawn = console.export_svg(title="", code_format=TEMPLATE, unique_id="t")
    PICTURE.write_text(re.sub(r' clip-path="[^"]*"', "", drawn), "utf-8")


if __name__ == "__main__":
    main()
