"""The one exception that is shown to the user as a message."""


class UserError(Exception):
    """`message` names the file and the cause, `hint` the way out, `code` is the JSON errorCode."""

    def __init__(self, message: str, hint: str = "", *, code: str = "bad_input") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code
