"""The one exception that is shown to the user as a message."""


class UserError(Exception):
    """`message` names the file and the cause, `hint` the way out, `code` is the JSON errorCode."""

    def __init__(self, message: str, hint: str = "", *, code: str = "bad_input") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code

    @classmethod
    def from_os_error(cls, error: OSError) -> "UserError":
        place = f"{error.filename}: " if error.filename else ""
        is_missing = isinstance(error, FileNotFoundError)
        causes = "" if is_missing else ", its permissions and the free disk space"
        hint = f"Check the path{causes}, then retry."
        return cls(f"{place}{error.strerror or error}.", hint, code="io_error")


def closest(word: str, known: list[str]) -> str | None:
    """What a mistyped word may have meant."""
    from difflib import get_close_matches  # slow to import, and only an error needs it

    return next(iter(get_close_matches(word, known, n=1)), None)


def refuse_newer(path: object, found: object, newest: int) -> None:
    if isinstance(found, int) and found > newest:
        message = f"{path} has format {found}, for a newer tokenmax: this one reads up to {newest}."
        raise UserError(message, "Upgrade tokenmax, then retry.", code="newer_format")
