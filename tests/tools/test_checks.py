"""Each check passes a right output, and fails each way of being wrong."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenmax.tools.checks import InvalidTask, Lines, Matches, Paths, Rewrite, Signal, mentions

CODE = 'def f():\n    """Calls warn(x)."""\n    warn(1,\n         2)\n    é = "é"; warn(3)\n'
FILES = {"a.py": CODE, "lib/b-1-c.py": "warn(4)\n", "lib/d.py": "pass\n"}


def faults(check, output="", after=FILES, files=FILES, raw=""):
    return check.reference(files, raw).faults(output, after)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("a.py\nlib/b-1-c.py\n", []),
        ("./lib/b-1-c.py\r\n./a.py", []),
        ("a.py\n", ["missing: lib/b-1-c.py"]),
        ("a.py\nlib/b-1-c.py\nlib/d.py\n", ["not expected: lib/d.py"]),
        ("", ["missing: a.py, lib/b-1-c.py"]),
    ],
)
def test_paths(output, expected):
    assert faults(Paths("warn"), output) == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("three\nfour\n", []),
        ("qmd://lib/n.txt  #1a\n---\n\n3: three\n4: four\n", []),
        ("     3\tthree\n     4\tfour\n", []),
        ("four\nfive\n", ["differs: line 3, line 4"]),
        ("2: three\n3: four\n", ["differs: line 3, line 4"]),
        ("three\nfou\n", ["differs: line 4"]),
        ("three\n", ["1 lines, not 2"]),
        ("\nthree\nfour\n", ["3 lines, not 2"]),
        ("", ["0 lines, not 2"]),
    ],
)
@pytest.mark.parametrize("start", [3, "thr"])
def test_lines(start, output, expected):
    files = {"n.txt": "one\x0cstill one\n\nthree\nfour\nfive\n"}
    assert faults(Lines("n.txt", start, 2), output, files=files) == expected


@pytest.mark.parametrize("check", [Lines("x", 1, 1), Lines("a.py", 5, 2), Lines("a.py", "no", 1)])
def test_lines_that_do_not_exist_make_the_task_invalid(check):
    with pytest.raises(InvalidTask):
        check.reference(FILES, "")


CALLS = 'a.py:3:    warn(1,\na.py-4-         2)\na.py:5:    é = "é"; warn(3)\n'
OTHER = "--\nlib/b-1-c.py:1:warn(4)\n"


@pytest.mark.parametrize(
    ("output", "context", "expected"),
    [
        (CALLS + OTHER, False, []),
        (CALLS + "\nlib/b-1-c.py\n1:warn(4)\n", False, []),
        (CALLS, False, ["missing: lib/b-1-c.py:1"]),
        (CALLS.replace("-4-", "-6-") + OTHER, True, ["missing: a.py:4", "not expected: a.py:6"]),
        (CALLS.replace("2)", "2") + OTHER, True, ["missing: a.py:4", "not expected: a.py:4"]),
        (CALLS + OTHER + "a.py:1:def f():\n", False, ["not expected: a.py:1"]),
        (CALLS + OTHER + "a.py:1:def f():\n", True, []),
        (CALLS + OTHER + "and 3 more\n", True, ["not expected: :0"]),
    ],
)
def test_matches(output, context, expected):
    assert faults(Matches(call="warn", context=context), output) == expected


def test_a_pattern_matches_the_docstring_that_a_call_does_not():
    assert faults(Matches(r"warn\(", context=True), CALLS + OTHER) == ["missing: a.py:2"]


LISTING = "-rw-r--r-- events.py\n-rw-r--r-- base_events.py\ntotal 2\n"
SIGNAL = Signal(keep=("total 2",), keep_matching=r" (\S+\.py)$", drop=("^-rw",))


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("events.py base_events.py total 2", []),
        ("base_events.py total 2", ["signal lost: events.py"]),
        ("events.py base_events.py total 20", ["signal lost: total 2"]),
        (LISTING, ["noise kept: ^-rw"]),
        ("", ["signal lost: base_events.py, events.py, total 2"]),
    ],
)
def test_signal(output, expected):
    assert faults(SIGNAL, output, raw=LISTING) == expected


@pytest.mark.parametrize("check", [Signal(keep=("absent",)), Signal(("total",), drop=("absent",))])
def test_signal_and_noise_must_be_in_the_raw_input(check):
    with pytest.raises(InvalidTask, match="not in the raw input: absent"):
        check.reference(FILES, LISTING)


RENAMED = FILES | {
    "a.py": 'def f():\n    """Calls warn(x)."""\n    tell(1,\n         2)\n    é = "é"; tell(3)\n',
    "lib/b-1-c.py": "tell(4)\n",
}


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (RENAMED, []),
        (FILES, ["not rewritten: a.py, lib/b-1-c.py"]),
        (RENAMED | {"a.py": CODE.replace("warn", "tell")}, ["wrongly rewritten: a.py"]),
        (RENAMED | {"a.py": CODE.replace("warn(1", "tell(1")}, ["wrongly rewritten: a.py"]),
        (RENAMED | {"lib/d.py": "pass\r\n"}, ["wrongly rewritten: lib/d.py"]),
        ({name: RENAMED[name] for name in list(FILES)[:2]}, ["wrongly rewritten: lib/d.py"]),
    ],
)
def test_rewrite(after, expected):
    assert faults(Rewrite("tell", call="warn"), after=after) == expected


def test_a_rewrite_counts_its_replacements():
    assert Rewrite("tell", call="warn").reference(FILES, "").items == 3
    assert Rewrite("tell", "warn").reference(FILES, "").items == 4
    assert Rewrite("tell", "warn", only=("lib/*",)).reference(FILES, "").items == 1
    assert Rewrite("warn", "warn").reference(FILES, "").items == 0


@given(
    st.dictionaries(
        st.from_regex(r"[a-c][a-c0-9/ -]{0,6}\.py", fullmatch=True),
        st.lists(st.text("x1:- \t\x0cé", max_size=8), min_size=1, max_size=5),
        min_size=1,
    ),
    st.data(),
)
def test_grep_output_passes_whole_and_fails_without_any_one_line(lines, data):
    files = {path: "\n".join(["x", *rows]) + "\n" for path, rows in lines.items()}
    printed = [
        f"{path}:{number}:{row}"
        for path, rows in lines.items()
        for number, row in enumerate(["x", *rows], 1)
        if "x" in row
    ]
    assert faults(Matches("x"), "\n".join(printed), files=files) == []
    del printed[data.draw(st.integers(0, len(printed) - 1))]
    assert faults(Matches("x"), "\n".join(printed), files=files)


@given(st.text(min_size=1), st.text())
def test_an_item_between_spaces_is_mentioned(item, around):
    assert mentions(f"{around} {item} {around}", item)
