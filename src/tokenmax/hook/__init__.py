"""What an agent runs on every shell call. Start-up time matters, so nothing here imports click."""

import sys


def run(words: list[str]) -> int:
    """Answer `tokenmax hook WORDS`. Never exits 2, which an agent takes as "block this call"."""
    if words != ["trim"]:
        print(f"tokenmax: no hook named {' '.join(words)!r}.", file=sys.stderr)
        return 1
    return 0
