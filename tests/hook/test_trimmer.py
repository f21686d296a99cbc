import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenmax.hook import THRESHOLD
from tokenmax.hook.findings import LogFindings
from tokenmax.hook.screen import Screen
from tokenmax.hook.signals import MENTION, signal
from tokenmax.hook.trimmer import Excerpt


def trim(text, full_output):
    screen = Screen(text)
    return Excerpt(screen, LogFindings(screen.lines)).text(full_output)


FAILURES = [
    "tests/test_cart.py::test_total FAILED                [ 50%]",
    "FAILED tests/test_cart.py::test_total - assert 1 == 2",
    "E       assert 1 == 2",
    "test_total (tests.Cart.test_total) ... FAIL",
    "test_total (tests.Cart.test_total) ... ERROR",
    "Traceback (most recent call last):",
    "KeyError: 'price'",
    "--- FAIL: TestTotal (0.00s)",
    "panic: runtime error: index out of range",
    "test cart::total ... FAILED",
    "thread 'main' panicked at src/main.rs:2:5:",
    "error[E0308]: mismatched types",
    "cart.c:12:5: error: expected ';'",
    "cart.c:1:10: fatal error: cart.h: No such file or directory",
    "cart.c:(.text+0x1): undefined reference to `total'",
    "make: *** [Makefile:2: all] Error 1",
    "src/cart.ts(3,1): error TS2322: Type 'string' is not assignable",
    "  12:5  error  'x' is not defined  no-undef",
    "not ok 12 - adds tax",
    "    ✕ adds tax (3 ms)",
    "  ● Cart › adds tax",
    "npm ERR! code ELIFECYCLE",
    "[ERROR] Tests run: 3, Failures: 1",
    "[FAIL] adds tax",
    "[  FAILED  ] Cart.Total",
    "  Failed Cart.Total [3 ms]",
    'Exception in thread "main" java.lang.NullPointerException',
    "sh: 1: tsc: command not found",
    "Segmentation fault (core dumped)",
    "cart.c:5:15: Fehler: »struct cart« hat kein Element namens »cent«",
    "cart.c:5:15: 错误：没有名为 cent 的成员",
    "cart.go:4:9: undefined: totl",
    "src/Cart.java:[4,17] incompatible types",
    "  3) Cart adds tax",
    "[2026-01-01 10:00:00] shop.ERROR: the queue is full",
    '{"level": "error", "msg": "job dropped"}',
    '{"level":50,"msg":"job dropped"}',
    '{"level": "info", "msg": "job done", "error": "bad price"}',
    'ts=12:00 level=error msg="job dropped"',
    '::1 - - [1/Jan/2026] "GET /cart HTTP/1.1" 500 -',
    "==7==ERROR: AddressSanitizer: heap-use-after-free",
    "\x1b[31mFAILED\x1b[0m test_total",
]
HARMLESS = [
    "tests/test_errors.py::test_raises[ValueError: bad] PASSED",
    "tests/test_status.py::test_state[FAILED] PASSED",
    "tests/test_cart.py::test_old XFAIL (known failure)",
    "test_error_is_logged (tests.Log) ... ok",
    "ok 12 - reports an error: no price",
    "  ✓ fails without a price",
    "--- PASS: TestFailure (0.00s)",
    "cc -Werror -c src/error.c -o build/error.o",
    "120 passed, 0 failed",
    "errors: 0",
    '{"level": "info", "msg": "job done", "error": null}',
    "Compiling thiserror v1.0.0",
]


def log_with(middle, filler="tests/test_cart.py::test_case_{} PASSED"):
    lines = [filler.format(number) for number in range(3000)]
    return "\n".join([*lines[:1500], *middle, *lines[1500:]]) + "\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_in_the_middle_is_kept_with_its_neighbours(failure, line_end):
    short = trim(log_with(["before", failure, "after"]).replace("\n", line_end), "full.txt")

    plain = re.sub(r"\x1b\[\d+m", "", failure)
    assert f"\nbefore\n{plain}\nafter\n" in short
    assert short.startswith("tests/test_cart.py::test_case_0 PASSED\n")
    assert short.endswith("test_case_2999 PASSED\n[tokenmax: trimmed. Full output: full.txt]")
    assert len(short) < 2500


@pytest.mark.parametrize("line", HARMLESS)
def test_a_line_that_only_looks_like_a_failure_is_no_signal(line):
    assert signal(line) is None


def test_prose_about_a_failure_ranks_last():
    assert signal("the upload failed after 3 tries")[0] == MENTION


def test_a_flood_of_logged_errors_does_not_push_out_the_failed_test():
    noise = [f"ERROR cannot reach {'abcdefghij'[n % 10] * (1 + n // 10)}" for n in range(500)]

    short = trim(log_with([*noise, "test_total FAILED", *noise]), "full.txt")

    assert "test_total FAILED" in short
    shown = {line for line in short.split("\n") if line.startswith("ERROR")}
    hidden = len({line.rstrip() for line in noise} - shown)
    assert f" {hidden} more error lines are not shown." in short


def test_failures_that_differ_only_in_a_number_are_all_kept_while_there_is_room():
    failed = [f"test_total[{number}] FAILED" for number in range(10)]
    middle = [line for failure in failed for line in (failure, *map(str, range(20)))]

    assert set(failed) <= set(trim(log_with(middle), "full.txt").split("\n"))


def test_repeats_collapse_and_then_the_rest_fits():
    short = trim("start\n" + "waiting for the database\n" * 5000 + "ready\n", "full.txt")

    assert short.split("\n")[:-1] == ["start", "waiting for the database [5000 times]", "ready"]


def test_one_huge_line_keeps_its_ends_and_its_failure():
    short = trim("begin " + "x" * 50_000 + " FAILED total " + "y" * 50_000 + " end", "full.txt")

    assert re.match(r"begin x+\[…\]x+ FAILED total y+\[…\]y+ end\n", short)


lines = st.text(st.sampled_from("ab 1é✓:"), max_size=30).map(str.rstrip)
blocks = st.lists(st.tuples(lines | st.sampled_from(FAILURES[:-1]), st.integers(1, 40)), min_size=1)


@given(blocks)
def test_what_is_shown_and_what_is_marked_add_up_to_the_original(blocks):
    original = [
        f"{line} #{n}" for line, count in blocks for n in range(count) for _ in "ab"[n % 2 :]
    ]

    position = 0
    for line in trim("\n".join(original), "full.txt").split("\n")[:-1]:
        if gap := re.fullmatch(r"\[lines (\d+)-(\d+) left out\]", line):
            assert int(gap[1]) == position + 1
            position = int(gap[2])
        else:
            text, count = re.fullmatch(r"(.*?)(?: \[(\d+) times\])?", line).groups("1")
            assert original[position : position + int(count)] == [text] * int(count)
            position += int(count)
    assert position == len(original)


@given(st.lists(st.text() | st.sampled_from(["\n", *FAILURES]), min_size=1), st.integers(1, 300))
def test_any_text_comes_out_at_about_the_threshold_at_most(pieces, copies):
    text = "".join(f"{piece}{copy}" for copy in range(copies) for piece in pieces)

    assert len(trim(text, "full.txt")) < THRESHOLD * 1.05


@given(st.integers(0, 2000), st.sampled_from(FAILURES[:-1]), st.sampled_from(HARMLESS))
def test_a_lone_failure_survives_wherever_it_stands(position, failure, filler):
    log = [line for number in range(1000) for line in (filler, str(number))]
    log.insert(position, failure)

    assert failure in trim("\n".join(log), "full.txt").split("\n")
