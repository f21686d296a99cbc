"""A clone's tokenmax.toml is refused quickly and by name, or costs little."""

import json
import os

import pytest
from support.machine import WINDOWS

from tokenmax.config import never_trimmed
from tokenmax.hook.logs import is_exempt

EVENT = {"tool_input": {"command": "make"}, "tool_response": {"stdout": "ok\n" * 5000}}
FILES = {
    "deep header": (f"[{'a.' * 100_000}a]\n", ":1: a key of more than 16 parts"),
    "many keys below a deep header": (
        "\n[" + '"a" . ' * 900 + "a]\n" + "".join(f"k{n}.b=1\n" for n in range(20_000)),
        ":2: a key of more than 16 parts",
    ),
    "nesting": ("a = " + "[{a=" * 50_000, "nested deeper"),
    "open quotes": ('a = "' + '\\"' * 100_000, "invalid TOML"),
    "long number": ("levers.claude.compact-at = 0x" + "f" * 100_000, "too long"),
    "size": ("#" * 300_000, "larger than"),
}


def check_refused(machine, cause):
    hook = machine.run("hook", "trim", stdin=json.dumps(EVENT))
    assert hook.stderr == ""
    for command in ("status --check", "install", "diff"):
        error = machine.json(*command.split(), "--scope", "project", code=1)["error"]
        assert "tokenmax.toml" in error
        assert cause in error


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_would_be_costly_is_refused(machine, name):
    text, cause = FILES[name]
    machine.write(machine.project / "tokenmax.toml", text)

    check_refused(machine, cause)


@pytest.mark.skipif(WINDOWS, reason="it has no pipes among its files")
def test_a_link_to_what_never_ends_is_not_read(machine):
    os.mkfifo(machine.project / "pipe")
    (machine.project / "tokenmax.toml").symlink_to("pipe")

    check_refused(machine, "not a regular file")


def test_the_last_of_very_many_commands_still_counts(machine):
    commands = [f"make t{n}" for n in range(15_000)]
    machine.write(machine.project / "tokenmax.toml", f"trim.never = {json.dumps(commands)}")

    never = never_trimmed(machine.project, machine.home)

    assert is_exempt("sudo /bin/make t14999 " + "make " * 2000, never)
    assert not is_exempt("make " * 2000, never)
