"""Knows commands that ask to see text, which stays whole even where it looks like a log.

The list need not be complete: what is not on it must still prove to be a log (`logs.py`).
"""

import re

from tokenmax.hook import shell
from tokenmax.system.saved import PREFIX

_READER = re.compile(
    r"\w*(?:cat|grep|awk|diff)|ack|ag|bat|column|curl|cut|fd|find|head|jq|journalctl|less|ls|more"
    r"|nl|rg|sed|sort|tac|tail|tree|uniq|yq|gh|git|glab|dmesg|psql|sqlite3|mysql"
    r"|gc|get-\w+|select-\w+|sls|type|findstr"
)
# These say little of their own, so `git pull && make` is still a build.
_GIT_ACTIONS = {"add", "checkout", "clone", "commit", "fetch", "pull", "push", "restore", "switch"}
_ASKS = re.compile(
    r"-h|--?(?:\w+-)?help(?:[=-].*)?|help|logs?|list|ls|show|view|--version"
    r"|--(?:list|show|print|dump|explain)[\w-]*"
)
_SAVED_OUTPUT = re.compile(rf"tool-(?:results|outputs)[/\\]|{PREFIX}[0-9a-f]+\.txt")


def is_read(command: str) -> bool:
    if _SAVED_OUTPUT.search(command):
        return True
    try:
        return any(map(_reads, shell.printers(command)))
    except ValueError:
        # Quoting that shlex cannot follow: when in doubt, keep the output.
        return True


def _reads(words: shell.Words) -> bool:
    program, arguments = shell.name_of(words[0]), words[1:]
    if program == "rtk":
        return True  # its output is a summary already
    if program == "sed" and any(word.startswith("-i") for word in arguments):
        return False
    if program == "git" and not _GIT_ACTIONS.isdisjoint(arguments[:1]):
        return False
    if program in ("echo", "printf"):
        return False
    return bool(_READER.fullmatch(program)) or any(map(_ASKS.fullmatch, arguments))
