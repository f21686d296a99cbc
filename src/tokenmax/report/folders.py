"""Whether a report may be written to a file, or one of several files to a folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tokenmax.errors import UserError
from tokenmax.recipes import AGENTS
from tokenmax.recipes.roots import config_root
from tokenmax.system import disk
from tokenmax.system.host import Host

HINT = "Choose another folder with --out DIR."


def check_file(path: Path, host: Host) -> None:
    """In an agent's folder or in ours, only an earlier report may be replaced."""
    target = disk.resolve(path)
    if not target.exists() or target.suffix.lower() in (".csv", ".html"):
        return
    for folder in (host.state_dir, *(config_root(agent, host) for agent in AGENTS)):
        if path.is_relative_to(folder) or target.is_relative_to(disk.resolve(folder)):
            raise UserError(
                f"The report would overwrite {path}, which belongs to {folder}.",
                "Nothing was written. Choose another file name.",
            )


def check_free(folder: Path, names: Sequence[str], inputs: Sequence[Path], own_text: str) -> None:
    """Only an earlier report is replaced. Its JSON files match the pattern `own_text`."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file.", HINT)
    taken = [folder / name for name in names if os.path.lexists(folder / name)]
    for path in taken:
        if path.exists() and any(map(path.samefile, inputs)):
            raise UserError(f"The report would overwrite its own input, {path}.", HINT)
    documents = [path for path in taken if path.suffix == ".json"]
    strangers = [path for path in documents if not _holds(path, own_text)] if documents else taken
    if strangers := strangers or [path for path in taken if path.is_symlink()]:
        raise UserError(f"{strangers[0]} is no earlier report, so it is not replaced.", HINT)


def _holds(path: Path, pattern: str) -> bool:
    return path.is_file() and bool(re.search(pattern.encode(), path.read_bytes()))
