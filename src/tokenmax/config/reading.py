"""From a config file's bytes to TOML, within limits: it may come from a stranger's repository."""

import stat
from pathlib import Path
from typing import Any

from tokenmax.edits import toml_key
from tokenmax.edits.base import Unsafe, decode
from tokenmax.errors import UserError, refuse_newer

FORMAT = 1
MAX_BYTES = 256 * 1024


def read(path: Path) -> bytes | None:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UserError(f"{path} is not a regular file.", "Move it aside, then retry.")
        if status.st_size > MAX_BYTES:
            message = f"{path} is larger than {MAX_BYTES >> 10} KB."
            raise UserError(message, "Make the file smaller, then retry.")
        with path.open("rb") as file:
            return file.read(status.st_size)  # no more: a link may lead to an endless file in /proc
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UserError.from_os_error(error) from None


def parse(path: Path, data: bytes, newest_format: int = FORMAT) -> dict[str, Any]:
    try:
        document = toml_key.parse(decode(data))
    except Unsafe as refusal:
        raise UserError(refusal.in_file(path), refusal.hint) from None
    refuse_newer(path, document.get("format"), newest_format)
    return document


def never_trimmed_in(path: Path) -> list[str]:
    """Without judging the rest: a typo elsewhere is no reason to cut what must stay whole."""
    try:
        trim = parse(path, read(path) or b"").get("trim")
    except UserError:
        return []
    never = trim.get("never") if isinstance(trim, dict) else None
    commands = never if isinstance(never, list) else ()
    return [" ".join(it.split()) for it in commands if isinstance(it, str) and it.strip()]
