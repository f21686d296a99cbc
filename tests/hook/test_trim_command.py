"""`tokenmax hook trim`, fed the events that Claude Code sends."""

import json
import os
import re
import sys
import time
from pathlib import Path

import pytest

from tokenmax.system import saved

LOG = "".join(f"case {n} {'FAILED' if n == 1500 else 'passed'} é\n" for n in range(3000))


def event(machine, command="make test", **response):
    return json.dumps(
        {
            "transcript_path": str(machine.home / "session.jsonl"),
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "tool_response": {"stdout": LOG, "stderr": "", "interrupted": False, **response},
        }
    )


def answer(machine, text, **options):
    reply = machine.run("hook", "trim", stdin=text, **options).stdout
    return json.loads(reply)["hookSpecificOutput"]["updatedToolOutput"] if reply else None


def named_file(text):
    return Path(re.search(r"Full output: (.*)\]$", text)[1])


def test_long_output_is_trimmed_and_saved_whole_in_a_private_file(machine):
    output = answer(machine, event(machine, stderr="careful", backgroundTaskId="b1"))

    full = named_file(output["stdout"])
    assert "case 1500 FAILED é" in output["stdout"]
    assert (output["stderr"], output["backgroundTaskId"]) == ("careful", "b1")
    assert full.read_bytes() == LOG.encode()
    assert full.parent == machine.home / "session/tool-results"
    if sys.platform != "win32":
        assert (full.stat().st_mode & 0o777, full.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_failure_keeps_its_diff_and_its_place_up_to_the_next_pass(machine):
    passes = [f"    ✓ adds the tax to order {n}" for n in range(1000)]
    failure = """\
  ● cart › rounds

    expect(received).toEqual(expected) // deep equality

    - Expected  - 1
    + Received  + 1

    -   "price": 42,
    +   "price": 41,

      at Object.toEqual (cart.test.js:202:45)"""
    log = "\n".join([*passes[:500], failure, *passes[500:]])

    assert f"{failure}\n[lines 512-" in answer(machine, event(machine, stdout=log))["stdout"]


def test_a_linters_error_keeps_the_name_of_its_file(machine):
    warnings = [f"  {n}:5  warning  'v' is never used  no-unused-vars" for n in range(200)]
    error = "  201:1  error  'total' is not defined  no-undef"
    log = "\n".join(["a.js", *warnings, "", "b.js", *warnings, error, "", "c.js", *warnings])

    shown = answer(machine, event(machine, stdout=log))["stdout"].split("\n")

    assert shown.index("b.js") < shown.index(error)


def test_long_errors_are_trimmed_too(machine):
    output = answer(machine, event(machine, stdout="fine", stderr=LOG))

    assert output["stdout"] == "fine"
    assert named_file(output["stderr"]).read_bytes() == LOG.encode()


def test_with_no_transcript_the_file_is_in_our_own_folder(machine):
    text = event(machine).replace("transcript_path", "other")

    assert named_file(answer(machine, text)["stdout"]).parent == machine.home / ".tokenmax/output"


def test_very_long_output_is_read_from_the_file_that_claude_saved(machine):
    whole = machine.write("whole.txt", b"\xff\x00" + LOG.encode())
    text = event(machine, stdout=LOG[:4000], persistedOutputPath=str(whole), persistedOutputSize=9)

    output = answer(machine, text)

    assert "case 1500 FAILED" in output["stdout"]
    assert named_file(output["stdout"]) == whole
    assert set(output) == {"stdout", "stderr", "interrupted"}


@pytest.mark.parametrize(
    "changes",
    [
        {"stdout": "x" * 8000},
        {"stdout": "done", "command": "echo " + "x" * 9000},
        {"command": "cat test.log"},
        {"isImage": True},
        {"persistedOutputPath": "/no/such/file"},
        {"stdout": None, "stderr": [LOG]},
    ],
    ids=["short", "long command", "read", "image", "lost file", "wrong types"],
)
def test_these_pass_untouched_and_leave_no_file(machine, changes):
    assert answer(machine, event(machine, **changes)) is None
    assert list(machine.home.iterdir()) == []


@pytest.mark.parametrize(
    "text",
    ["", "{", "x" * 9000, "[" * 99_000, json.dumps([LOG]), json.dumps({"tool_response": LOG})],
    ids=range(6),
)
def test_bad_input_blocks_nothing(machine, text):
    assert answer(machine, text) is None


def test_output_that_cannot_be_saved_in_full_is_not_trimmed(machine):
    small_disk = ["bash", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "bash"]

    assert answer(machine, event(machine), prefix=small_disk) is None
    assert list((machine.home / "session/tool-results").iterdir()) == []


def test_old_and_surplus_files_are_pruned_and_claudes_own_are_not(machine):
    def aged(name, seconds):
        path = machine.write(f"session/tool-results/{name}", "x")
        os.utime(path, (time.time() - seconds,) * 2)
        return path

    claudes, old = aged("b1.txt", 30 * 86400), aged("tokenmax-old.txt", 8 * 86400)
    answer(machine, event(machine))
    assert not old.exists()

    recent = [aged(f"tokenmax-{n}.txt", 60 + n) for n in range(saved.MAX_FILES)]
    answer(machine, event(machine))
    assert [path for path in recent if not path.exists()] == recent[-2:]
    assert claudes.exists()


@pytest.mark.parametrize(
    "line",
    [
        "--- SKIP: TestCart (0.00s)",
        "ok 150 - cart # SKIP no database",
        "ok 150 - cart # todo",
        "tests/test_cart.py::test_total XFAIL (bug) [ 50%]",
        "tests/test_cart.py::test_total SKIPPED (no database) [ 50%]",
        "test_total (tests.Cart.test_total) ... expected failure",
        "test cart::total ... ignored",
        "[  SKIPPED ] Cart.Total (0 ms)",
        "    ○ skipped adds the tax",
        "Cart#test_total = 0.00 s = S",
    ],
)
@pytest.mark.parametrize("passes", [300, 3000])
def test_a_test_that_proved_nothing_stays_among_the_passes(machine, line, passes):
    half = "".join(f"--- PASS: TestCart{n} (0.00s)\n" for n in range(passes))

    shown = answer(machine, event(machine, stdout=f"{half}{line}\n{half}PASS\n"))["stdout"]

    assert line in shown
    assert len(shown) < 3000


def test_short_output_is_answered_without_the_slow_imports(machine):
    machine.env["PYTHONPROFILEIMPORTTIME"] = "1"

    imports = machine.run("hook", "trim", stdin=event(machine, stdout="ok")).stderr

    names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    ours = {name.removeprefix("tokenmax.") for name in names if name.startswith("tokenmax.")}
    assert ours - {"__main__", "adapters", "adapters.claude", "system"} == {
        "hook",
        "registry",
        "errors",
        "system.daily",
        "system.saved",
    }
    assert not names & {"click", "json", "typing"}


def test_an_unknown_hook_does_not_exit_2_which_would_block_the_call(machine):
    assert "no hook" in machine.run("hook", "newer", code=1).stderr
