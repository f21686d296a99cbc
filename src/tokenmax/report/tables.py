"""The one table. `cli.output.show` prints it, and templates/reports/parts.html draws it."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

# A cell is its text, or (text, style).
Cell = str | tuple[str, str]


class Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    right: Collection[int] = ()  # the columns of numbers

    def markdown(self) -> str:
        if not self.rows:
            return "None."
        rule = ["---:" if column in self.right else "---" for column in range(len(self.headers))]
        texts = ([cell if isinstance(cell, str) else cell[0] for cell in row] for row in self.rows)
        rows = [self.headers, rule, *(map(markdown_text, row) for row in texts)]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def markdown_text(text: str) -> str:
    """Escape what Markdown would take for markup. A link cannot close without its `]`."""
    return re.sub(r"[\\`*_\]<>|&~]", r"\\\g<0>", re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))
