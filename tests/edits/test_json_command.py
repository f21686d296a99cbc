"""The user's command inside ours: it runs as it is, and comes back as it was spelled."""

import json
import random
import subprocess
import sys

import pytest

from tokenmax.edits.json_entry import canonical
from tokenmax.recipes.recipe import recipe

EDIT = recipe("claude").parts("user")["status line"].edit
OURS = canonical({"command": "tokenmax hook statusline 2>/dev/null || true", "refreshInterval": 30})
PIECES = [
    *("'", "\\u0027", "\\\\u0027", '\\"', "\\\\", "'\\\\''", "\\n", "\\/", "\\u00e9", "é", "🙂"),
    *("\\ud83d\\ude42", "\\ud83d", " ", "$x", "`", ")", "#", "; tm_in=", "tm_own='", "a", "NAME"),
]


@pytest.mark.parametrize("seed", range(4))
def test_any_command_comes_back_byte_for_byte_without_a_record(seed):
    rng = random.Random(seed)
    for _ in range(100):
        command = "".join(rng.choices(PIECES, k=rng.randrange(8)))
        members = ['"type":"command"', f'"command" : "{command}"']
        members += rng.sample(['"padding": 1e0', '"refreshInterval": 30'], rng.randrange(3))
        rng.shuffle(members)
        space = rng.choice(["", " ", "\r\n\t\t", "\n    "])
        before = f'{{"statusLine": {{{space}{f",{space}".join(members)}{space}}}}}'.encode()

        after, _ = EDIT.put(before, OURS, {})

        (content,) = EDIT.read(after)
        theirs = json.loads(before)["statusLine"]["command"]
        assert EDIT.taken_apart(json.loads(after)["statusLine"]).theirs == theirs
        assert EDIT.put(after, OURS, {}, content)[0] == after
        assert EDIT.remove(after, content, {})[0] == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    "theirs",
    [
        "cat",
        "printf '%s' \"it's\" # a comment",
        "cat <<'EOF'\n$HOME `id` )\nEOF",
        "echo half; exit 3",
        "echo 'never closed",
        "echo a &\nwait",
        "",
    ],
)
def test_without_our_program_theirs_gives_the_same_output_and_exit_code(machine, theirs):
    before = json.dumps({"statusLine": {"type": "command", "command": theirs}}).encode()
    joined = json.loads(EDIT.put(before, OURS, {})[0])["statusLine"]["command"]

    def result(command):
        text = b'{"a": "%s \\n $x"}\n\n'
        done = subprocess.run(command, shell=True, env=machine.env, input=text, capture_output=True)
        return done.stdout, done.returncode

    assert result(joined) == result(theirs)
