"""Tells a command that asks to see text from one that merely prints a lot.

Trimming a read would only make the agent ask again.
"""

import re
import shlex
from collections.abc import Iterator
from os.path import basename

from tokenmax.hook.saved import PREFIX

READERS = {"awk", "bat", "cat", "diff", "head", "jq", "less", "more", "nl", "sed", "tail", "yq"}
SUBCOMMAND_READERS = {
    "git": {"blame", "cat-file", "diff", "show", "-p", "--patch"},
    "gh": {"diff", "view"},
}
# Words that stand before the program's name.
_LEADERS = {"!", "{", "command", "do", "else", "env", "proxy", "rtk", "sudo", "then", "time"}
_HEREDOC = re.compile(r"""(?<!<)<<-? *['"\\]?([A-Za-z_]\w*)""")
_SAVED_OUTPUT = re.compile(rf"tool-results[/\\]|{PREFIX}[0-9a-f]+\.txt")


def is_read(command: str) -> bool:
    if _SAVED_OUTPUT.search(command):
        return True
    try:
        return any(map(_pipeline_reads, _pipelines(command)))
    except ValueError:
        # Quoting that shlex cannot follow: when in doubt, keep the output.
        return True


def _pipeline_reads(stages: list[list[str]]) -> bool:
    while len(stages) > 1 and (stages[-1] == ["cat"] or stages[-1][:1] == ["tee"]):
        stages.pop()
    words = stages[-1]
    if ">" in words or ">>" in words:
        return False
    start = next((i for i, word in enumerate(words) if word not in _LEADERS and "=" not in word), 0)
    program, *arguments = words[start:] or [""]
    program = basename(program)
    if program == "read":
        return "rtk" in words[:start]
    if program == "sed" and any(word.startswith("-i") for word in arguments):
        return False
    return program in READERS or not SUBCOMMAND_READERS.get(program, set()).isdisjoint(arguments)


def _pipelines(command: str) -> Iterator[list[list[str]]]:
    # Where errors go says nothing about what is shown.
    script = re.sub(r"(?<=\s)2>>?(?:&1|\s?[\w/.-]+)|\\\n", " ", _without_heredocs(command))
    lexer = shlex.shlex(script, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    stages: list[list[str]] = [[]]
    for token in lexer:
        if token.strip("\n") in ("|", "|&"):
            stages.append([])
        elif token and not token.strip("();&|\n"):
            yield stages
            stages = [[]]
        else:
            stages[-1].append(token)
    yield stages


def _without_heredocs(command: str) -> str:
    kept, end_word = [], None
    for line in command.split("\n"):
        if end_word:
            end_word = None if line.strip() == end_word else end_word
        elif not line.lstrip().startswith("#"):
            kept.append(line)
            end_word = found[1] if (found := _HEREDOC.search(line)) else None
    return "\n".join(kept)
