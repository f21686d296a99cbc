"""Claude Code's hooks. Each imports only its own code."""

import sys

INPUT_KEY = "updatedInput"
SYSTEM_ROOTS: list[str] = []
LOGIN_SHELL = False


def rules(root: object) -> list[str]:
    """None: rtk reads Claude Code's permission rules itself."""
    return []


def trim(event: bytes) -> None:
    from tokenmax.adapters.claude.success import answer

    sys.stdout.write(answer(event))


def session(event: bytes) -> None:
    from tokenmax.adapters.claude.session import set_trap
    from tokenmax.system.host import Host

    set_trap(event, Host.current())


def failed(folder: str, shell_line: str) -> None:
    from tokenmax.adapters.claude.failure import trim_in_place

    trim_in_place(sys.stdout.fileno(), folder, shell_line)
