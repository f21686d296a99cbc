"""The few file operations that the engine needs. Only the transaction writes a user's file."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from tokenmax.edits.base import MAX_BYTES, Unsafe
from tokenmax.errors import UserError

if sys.platform == "darwin":
    import fcntl

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700
CLOSE_IT = "Close the agent or editor that has it open, or check its permissions, then retry."
# What some file systems refuse, with the way out.
_MOUNTED = (
    "is mounted on its own, as in a container, so it cannot be replaced safely",
    "Mount the folder around it instead, or paste what `tokenmax diff` prints by hand.",
)
REFUSALS = {
    errno.EBUSY: _MOUNTED,
    errno.EXDEV: _MOUNTED,
    errno.ENOLCK: (
        "is on a file system that gives no locks",
        "Turn locking on for that mount, or make ~/.tokenmax a link to a folder on a local disk.",
    ),
    errno.EPERM: (
        "is protected, or its file system refuses to keep a file's permissions",
        "Check its attributes and the mount's options, or paste what `tokenmax diff` prints.",
    ),
}


def resolve(path: Path) -> Path:
    """The file that is really written, so that links stay links."""
    return Path(os.path.realpath(path))


def read(path: Path) -> bytes | None:
    """Our own files and their copies: None if there is no such file."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_config(path: Path) -> bytes | None:
    """A user's file, within the limits."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Unsafe("not a regular file", "Move it aside, then retry.")
        if status.st_size > MAX_BYTES:
            raise too_large()
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        hint = "Check the file's permissions and any links on the way to it, then retry."
        cause = f"cannot be read ({error.strerror})"
        raise Unsafe(cause, CLOSE_IT if may_be_held_open(error) else hint) from None


def too_large() -> Unsafe:
    return Unsafe(f"larger than {MAX_BYTES >> 20} MB", "Make the file smaller, then retry.")


def missing_folders(target: Path) -> list[Path]:
    """The folders to create for this file, outermost first."""
    missing = []
    for folder in target.parents:
        if os.path.lexists(folder):
            break
        missing.append(folder)
    return missing[::-1]


def make_folder(folder: Path, mode: int = 0o777) -> None:
    try:
        folder.mkdir(mode)
    except FileExistsError:
        return
    adopt_parents_owner(folder)


def create(path: Path, data: bytes, *, like: Path | None = None, mode: int = 0o666) -> None:
    """Write a new file to the disk, with the owner, mode and attributes of `like` if given."""
    first_mode = PRIVATE_FILE if like else mode
    with open(path, "xb", opener=partial(os.open, mode=first_mode)) as file:
        file.write(data)
        file.flush()
        if like:
            _copy_owner(like, path)
            _copy_attributes(like, path)
        else:
            adopt_parents_owner(path)
        os.fsync(file.fileno())


def open_private(path: Path, mode: str) -> IO[bytes]:
    """Open one of our own files to write. It and any new folder are for their owner's eyes only."""
    for folder in missing_folders(path):
        make_folder(folder, PRIVATE_FOLDER)
    return open(path, mode, opener=partial(os.open, mode=PRIVATE_FILE))


def write_private(path: Path, *pieces: bytes, durable: bool = True) -> None:
    """Write one of our own files, whole or not at all."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with open_private(draft, "wb") as file:
            adopt_parents_owner(draft)
            file.writelines(pieces)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        replace(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def replace(source: Path, target: Path) -> None:
    _patiently(lambda: os.replace(source, target))


def delete(path: Path) -> None:
    _patiently(path.unlink)


def _patiently(action: Callable[[], None]) -> None:
    if sys.platform == "win32":
        # Windows refuses while an agent, editor or virus scanner has the file open.
        for pause in (0.05, 0.2, 0.5, 1, 2):
            try:
                return action()
            except PermissionError:
                time.sleep(pause)
    return action()


def failure(error: OSError, path: Path, code: str) -> UserError:
    if may_be_held_open(error):
        message = f"{path} is open in another program, or protected ({error.strerror})."
        return UserError(message, CLOSE_IT, code=code)
    if refusal := REFUSALS.get(error.errno or 0):
        return UserError(f"{path} {refusal[0]}.", refusal[1], code=code)
    hint = "Check the free disk space and the permissions there, then retry."
    return UserError(f"{path}: {error.strerror or error}.", hint, code=code)


def may_be_held_open(error: OSError) -> bool:
    """Windows reports that as it does a lack of permission."""
    return sys.platform == "win32" and isinstance(error, PermissionError)


def sync_folder(folder: Path, *, drive: bool = False) -> None:
    """Make the folder's renames survive a power cut.

    On macOS, what was synced may still be in the drive's cache. `drive` empties that, slowly.
    """
    if sys.platform != "win32" and os.access(folder, os.R_OK):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if sys.platform == "darwin" and drive:
                with suppress(OSError):  # network drives have no such call
                    fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems
                raise
        finally:
            os.close(descriptor)


def adopt_parents_owner(path: Path) -> None:
    """Under sudo, what we create in a user's folder must be that user's."""
    if sys.platform != "win32" and os.geteuid() == 0:
        _copy_owner(path.parent, path)


def _copy_attributes(source: Path, path: Path) -> None:
    import shutil  # it loads three compression libraries, which `status` and hooks do without

    try:
        shutil.copystat(source, path)
        os.utime(path)
    except PermissionError:
        # Windows shares and FAT disks refuse, and give every file the same mode.
        if source.stat().st_mode != path.stat().st_mode:
            raise


def _copy_owner(source: Path, path: Path) -> None:
    if sys.platform != "win32":
        wanted, now = source.stat(), path.stat()
        if (wanted.st_uid, wanted.st_gid) != (now.st_uid, now.st_gid):
            os.chown(path, wanted.st_uid, wanted.st_gid)
