"""Where Codex keeps its rollouts."""

from collections.abc import Iterator
from pathlib import Path

from tokenmax.history.locate import Search

FOLDERS = ("sessions", "archived_sessions")
KEEPS_ALL = True


def find(search: Search, root: Path) -> Iterator[tuple[str, str, str, str]]:
    for folder in FOLDERS:
        for parent, names in search.walk(str(root / folder)):
            for name in sorted(names):
                only_packed = name.endswith(".jsonl.zst") and name[:-4] not in names
                if name.endswith(".jsonl") or only_packed:
                    yield parent, name, name.partition(".")[0], ""
