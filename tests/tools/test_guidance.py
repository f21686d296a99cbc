"""The guidance as it is installed: its size, its words, and that its command lines work."""

import re
import shlex
import subprocess
import sys

import pytest

TOOLS = ("qmd", "rtk", "rg", "ast-grep", "comby", "fastmod")
PROJECT = {
    "src/a.py": '# f(0) is not called\nx = f(1)\ny = f(2,\n      "needle")\n',
    "src/notes.md": "# Notes\n\nThe deploys run on Fridays.\n",
    "src/long.txt": "".join(f"row {number}\n" for number in range(1, 60)),
    "test_a.py": (
        "import unittest\nclass T(unittest.TestCase):\n"
        "    def test_good(self): pass\n    def test_bad(self): self.assertEqual(1, 2)\n"
    ),
}
BLANKS = {
    "PATTERN": "needle",
    "DIR": "src",
    "LANG": "python",
    "WORDS": "deploy friday",
    "FILE:LINE": "notes.md:3",
    "FILE": "src/long.txt",
    "N": "1",
    "ID": "$(rtk err python -m unittest | sed -n 's/.*recall \\([0-9a-f]*\\).*/\\1/p')",
}
# Each command line that can run here, with what it must print, in an order that works.
PRINTS = {
    "qmd collection add DIR": "Indexed: 1 new",
    "qmd search WORDS": "The deploys run on Fridays.",
    "qmd get FILE:LINE -l N": "3: The deploys run on Fridays.",
    "rtk recall ID": "Ran 2 tests",
    "rg -n --heading PATTERN DIR": 'src/a.py\n4:      "needle")\n',
    "rg -l PATTERN DIR": "src/a.py\n",
    "ast-grep -p 'f($$$)' -l LANG": 'src/a.py:3:y = f(2,\nsrc/a.py:4:      "needle")\n',
    "ast-grep -p 'f($A)' -r 'g($A)' -l LANG -U": "Applied 1 changes",
    "grep -rl PATTERN DIR": "src/a.py\n",
    "sed -n 10,40p FILE": "row 10\n",
    "ls": "test_a.py",
    "git status -s": "AM src/long.txt",
    "git diff --stat": "src/long.txt | 1 +",
}
# Neither tool is in a package registry that CI uses. Their flags are from their sources.
NEVER_RUN = {
    "comby 'f(:[a])' 'g(:[a])' .EXT -in-place",
    "fastmod -m --accept-all REGEX NEW DIR",
}


def install(machine, *tools, scope="user"):
    """The installed block, and the text of the command."""
    (machine.home / ".claude").mkdir(exist_ok=True)
    machine.run("install", "claude", "--scope", scope, "--tools", ",".join(tools) or "none")
    root = (machine.home if scope == "user" else machine.project) / ".claude"
    block = root / ("CLAUDE.md" if scope == "user" else "rules/tokenmax.md")
    return block.read_text(), (root / "commands/tokenmax.md").read_text()


def command_lines(*texts):
    return set(re.findall(r"`([^`]+)`", "\n".join(texts)))


def named(text):
    return {tool for tool in TOOLS if re.search(rf"(?<![\w-]){tool}\b", text)}


@pytest.mark.parametrize("scope", ["user", "project"])
def test_the_block_is_small_and_plain(machine, scope):
    block, command = install(machine, *TOOLS, scope=scope)

    assert len(block.encode()) <= 700
    assert named(" ".join(command_lines(block))) == set(TOOLS)
    assert not re.search(r"(?i)claude|codex|gemini|@\w|\d ?%", block + command)


@pytest.mark.parametrize("tools", [(), *((tool,) for tool in TOOLS)], ids=str)
def test_only_the_tools_that_are_there_are_named(machine, tools):
    for text in install(machine, *tools):
        assert named(text) == set(tools)


def test_no_command_line_goes_unchecked(machine):
    assert command_lines(*install(machine, *TOOLS)) == PRINTS.keys() | NEVER_RUN


@pytest.mark.real
@pytest.mark.parametrize("tool", TOOLS[:4])
def test_the_command_lines_do_what_the_text_says(machine, tool):
    machine.add_real(tool)
    machine.add_script("python", f'exec {shlex.quote(sys.executable)} "$@"')
    for name, text in PROJECT.items():
        machine.write(machine.project / name, text)

    def shell(line):
        done = subprocess.run(
            ["sh", "-c", f"exec 2>&1; {line}"],
            cwd=machine.project,
            env=machine.env,
            input="",
            capture_output=True,
            text=True,
            timeout=120,
        )
        return done.stdout

    shell("git init -q && git add . && echo more >> src/long.txt")
    lines = sorted(command_lines(*install(machine, tool)), key=list(PRINTS).index)

    assert any(line.startswith(tool) for line in lines)
    for line in lines:
        filled = " ".join(BLANKS.get(word, word) for word in line.split())
        assert PRINTS[line] in shell(filled), line
    if tool == "ast-grep":
        rewritten = PROJECT["src/a.py"].replace("f(1)", "g(1)")
        assert (machine.project / "src/a.py").read_text() == rewritten
