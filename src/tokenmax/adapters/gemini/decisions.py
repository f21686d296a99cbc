"""Gemini CLI's instruction files. Its transcripts show neither an effort nor what was on offer."""

from collections.abc import Iterator
from pathlib import Path

from tokenmax.audit import decisions
from tokenmax.recipes.rules import listed


class Steps(decisions.Steps):
    def instruction_files(self) -> Iterator[Path]:
        names = self.settings.get("context", "fileName")
        for name in ("GEMINI.md", *listed(names)):
            yield from (self.own_file.parent / name, self.settings.host.cwd / name)
