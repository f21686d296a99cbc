"""Where Codex keeps its rollouts."""

import os
from pathlib import Path

from tokenmax.history.locate import Search
from tokenmax.recipes.roots import config_root
from tokenmax.system.host import Host

KEEPS_ALL = True
RESUME = ("codex", "resume")


def folders(host: Host) -> list[Path]:
    return [config_root("codex", host) / name for name in ("sessions", "archived_sessions")]


def find(search: Search, folder: str) -> None:
    for parent, names in search.walk(folder):
        plain = set(names)
        for name in names:
            if name.endswith(".jsonl") or (name.endswith(".jsonl.zst") and name[:-4] not in plain):
                search.add(parent + os.sep + name, name.partition(".")[0])
