"""Whether a report of several files may be written to a folder."""

from collections.abc import Sequence
from pathlib import Path

from tokenmax.errors import UserError

HINT = "Choose another folder with --out DIR."


def check_free(folder: Path, names: Sequence[str], inputs: Sequence[Path]) -> None:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file.", HINT)
    for path in filter(Path.exists, (folder / name for name in names)):
        if any(map(path.samefile, inputs)):
            raise UserError(f"The report would overwrite its own input, {path}.", HINT)
