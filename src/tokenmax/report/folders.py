"""Whether a report of several files may be written to a folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tokenmax.errors import UserError

HINT = "Choose another folder with --out DIR."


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
