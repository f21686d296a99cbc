"""Finds the programs that a shell command line runs. Pure, and good enough to be cautious with."""

import re
import shlex
from collections.abc import Iterator

Words = list[str]

# Of a command without its here-documents. shlex takes quadratic time over one long word.
MAX_LENGTH = 20_000

_KEYWORDS = {"!", "{", "}", "do", "done", "elif", "else", "fi", "if", "then", "until", "while"}
# Programs that start another one, each with those of its options that take a value.
_STARTERS = {
    **dict.fromkeys(("bunx", "command", "exec", "nohup", "stdbuf", "time", "xvfb-run"), ""),
    **dict.fromkeys(("bundle exec", "npm exec", "pnpm dlx", "pnpm exec"), ""),
    **dict.fromkeys(("hatch run", "pdm run", "pipenv run", "poetry run"), ""),
    "conda run": "-n --name -p --prefix",
    "env": "-u -C",
    "nice": "-n",
    "npx": "-p --package",
    "sudo": "-u -g",
    "timeout": "-k -s",
    "uv run": "-p --python --with --group --extra --project --package --directory",
    "uvx": "--from --with",
    "xargs": "-I -L -n -P -d",
}
_SHELLS = {"bash", "dash", "sh", "zsh"}
_HEREDOC = re.compile(r"""(?<!<)<<-? *['"\\]?([A-Za-z_]\w*)""")
_SETTING = re.compile(r"[A-Za-z_]\w*=|-|[\d.]+[smh]?$")
_PYTHON = re.compile(r"python[\d.]*|py|pypy3?|coverage")


def pipelines(command: str) -> Iterator[list[Words]]:
    """Each pipeline, as the words of its stages. ValueError if the quoting cannot be followed."""
    # Where errors go says nothing about what is shown.
    script = re.sub(r"(?<=\s)2>>?(?:&1|\s?[$\w/.-]+)|\\\n", " ", _without_heredocs(command))
    # A backslash before a letter is a Windows path far more often than an escape.
    script = re.sub(r"\\(?=\w)", "/", script)
    if len(script) > MAX_LENGTH:
        raise ValueError("too long to follow")
    lexer = shlex.shlex(script, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    stages: list[Words] = [[]]
    for token in lexer:
        if token.strip("\n") in ("|", "|&"):
            stages.append([])
        elif token and not token.strip("();&|\n"):
            yield stages
            stages = [[]]
        else:
            stages[-1].append(token)
    yield stages


def printers(command: str) -> Iterator[Words]:
    """The programs whose output is shown, each with its arguments."""
    for stages in pipelines(command):
        while len(stages) > 1 and (stages[-1] == ["cat"] or stages[-1][:1] == ["tee"]):
            stages.pop()
        words = started(stages[-1])
        if not words or not {">", ">>", "&>"}.isdisjoint(words):
            continue
        if name_of(words[0]) in _SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
            yield from printers(words[2])
        else:
            yield words


def started(words: Words) -> Words:
    """`pytest -q` for `CI=1 timeout 60 uv run python -m pytest -q`."""
    at, options = 0, ""
    while at < len(words):
        name = name_of(words[at])
        pair = " ".join([name, *words[at + 1 : at + 2]])
        if words[at] in options.split():
            at += 2
        elif starter := next((key for key in (pair, name) if key in _STARTERS), None):
            at, options = at + len(starter.split()), _STARTERS[starter]
        elif name in _KEYWORDS or _SETTING.match(words[at]):
            at += 1
        elif _PYTHON.fullmatch(name) and "-m" in words[at + 1 : at + 4]:
            at, options = words.index("-m", at) + 1, ""
        else:
            break
    return words[at:]


def name_of(program: str) -> str:
    """Without its folder, its Windows ending and npx's version."""
    return re.sub(r"\.(?:exe|cmd|bat)$|(?<=\w)@.*", "", program.rpartition("/")[2].lower())


def _without_heredocs(command: str) -> str:
    kept, end_word = [], None
    for line in command.split("\n"):
        if end_word:
            end_word = None if line.strip() == end_word else end_word
        elif not line.lstrip().startswith("#"):
            kept.append(line)
            end_word = found[1] if (found := _HEREDOC.search(line)) else None
    return "\n".join(kept)
