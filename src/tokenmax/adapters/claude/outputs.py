"""Where the whole of a trimmed output goes."""

import os

from tokenmax.system import saved


def folder_for(transcript: object) -> str:
    """Where Claude Code keeps this session's long outputs: it reads there without asking."""
    if isinstance(transcript, str) and os.path.isabs(transcript) and transcript.endswith(".jsonl"):
        return os.path.join(transcript.removesuffix(".jsonl"), "tool-results")
    return saved.own_folder()
