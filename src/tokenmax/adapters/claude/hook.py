"""Claude Code's hooks. Each imports only its own code."""

import os
import sys

from tokenmax.hook import THRESHOLD, Hook

INPUT_KEY = "updatedInput"
WITH_REWRITE = {"hookEventName": "PreToolUse"}
PROJECT_VARIABLE = "CLAUDE_PROJECT_DIR"
LOGIN_SHELL = False
SAVED_IN = "projects/*/*/tool-results"


def _trim() -> str:
    """Shorten long logs in Claude Code (PostToolUse).

    Keeps each failure and the two ends, and names a file with the rest.
    """
    event = sys.stdin.buffer.read()
    if len(event) <= THRESHOLD and b'"persistedOutputPath"' not in event:
        return ""
    from tokenmax.adapters.claude.trim import answer

    return answer(event)


def _session() -> str:
    """Have failing commands trimmed too (SessionStart)."""
    from tokenmax.adapters.claude.session import start

    start(sys.stdin.buffer.read(), SAVED_IN)
    return ""


def _failed(folder: str, shell_line: str) -> str:
    if os.fstat(sys.stdout.fileno()).st_size > THRESHOLD:
        from tokenmax.adapters.claude.trim import trim_in_place

        trim_in_place(sys.stdout.fileno(), folder, shell_line)
    return ""


def _status_line() -> str:
    """Print Claude Code's status line."""
    from tokenmax.adapters.claude.line.show import answer

    # Always UTF-8, which Python on Windows would not choose.
    sys.stdout.buffer.write(answer(sys.stdin.buffer.read()).encode())
    return ""


HOOKS = [
    Hook("statusline", _status_line),
    Hook("trim", _trim, "seq -f 'ok %g' 3000"),
    Hook("session", _session, "seq -f 'ok %g' 3000; exit 1", title="trim_failures"),
    Hook("failed FOLDER LINE", _failed),
]
