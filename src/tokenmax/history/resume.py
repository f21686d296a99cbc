"""The command that takes the user back into a conversation."""

import os
import shlex

from tokenmax.history.locate import store_of


def command(agent: str, session: str, folder: str) -> str | None:
    """From the folder in which it began, where an agent looks for it.

    None for an id that the agent would take for a flag, or that a terminal cannot show.
    """
    words = getattr(store_of(agent), "RESUME", None)
    if not words or session.startswith("-") or not session.isprintable():
        return None
    is_there = os.path.isabs(folder) and folder.isprintable() and os.path.isdir(folder)
    return f"cd {shlex.quote(folder)} && " * is_there + shlex.join([*words, session])
