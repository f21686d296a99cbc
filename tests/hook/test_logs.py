"""What is trimmed and what survives, a kind of output at a time."""

import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenmax.adapters.claude.trim import failure_cut, success_cut
from tokenmax.hook.policy import excerpt_of


def lines(template, count=400):
    return "".join(template.format(n=n) + "\n" for n in range(count))


def word(n):
    return "".join(random.Random(n).choices(string.ascii_lowercase, k=8))


PASSES = lines("tests/test_cart.py::test_case_{n} PASSED", 200)
SERVER = lines("2026-01-01 10:00:00 INFO served order {n}")
SOURCE = lines("def step_{n}(order):\n    raise ValueError('no price')", 200)


def shown(command, text, never=(), own_cut=success_cut):
    excerpt = excerpt_of(command, text, own_cut, never)
    return excerpt.text("full.txt") if excerpt else text


def failed(command, text):
    """What the model gets of a command that exits with an error."""
    return failure_cut(shown(command, text, own_cut=failure_cut))


def in_the_middle(block, filler=PASSES):
    return shown("make test", f"{filler}{block}\n{filler}")


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("a-reader-of-tomorrow cart.py", SOURCE),
        ("python - <<END\nprint(open('cart.py').read())\nEND", SOURCE),
        ("python report.py", lines("| team {n} | 12 | 263.16 | failed |")),
        ("python audit.py", lines("service-{n}     PASS     12 ms    eu-west")),
        ("python export.py", lines("2026-01-01 10:00:00,order-{n},ERROR,12")),
        ("python events.py", lines('{{"id": {n}, "type": "push", "error": null}}')),
        ("python train.py", lines("epoch {n} loss 0.2312 accuracy 0.9921")),
        ("npm run routes", lines("route /api/thing{n} is handled by a controller")),
        ("python show.py", "class Cart:\n" + lines("    except KeyError:\n        total = {n}")),
        ("python show.py && pytest", SOURCE + PASSES[:2000] + "\n40 passed in 1s\n"),
        ("python show.py", "let a={onError:1,TypeError:2};" * 400),
        ("cargo run -- test", SOURCE),
        ("cargo tree -p test_utils", lines("├── crate{n} is a dependency")),
        ("node test-data.js", SOURCE),
        ("make -n", lines("cc -Wall -c part{n}.c -o part{n}.o")),
        ("make -Bn", lines("cc -Wall -c part{n}.c -o part{n}.o")),
        ("make", lines("  target-{n}      builds the part of that name")),
        ("npm run check:licenses", lines('"package-{n}@1.0.0","MIT","example.org"')),
        ("g++ -H cart.cc", lines(".. /usr/include/c++/12/bits/part{n}.h")),
        ("apt-get install --dry-run shop", lines("Installing part{n} (1.0)")),
        ("pytest -xvs", lines("2026-01-01 10:00:00 INFO served order {n}")),
        ("pytest --capture=tee-sys", lines("2026-01-01 10:00:00 INFO served order {n}")),
        ("pytest -rs", "=== short test summary info ===\n" + lines("SKIPPED [1] a.py:{n}: no db")),
        ("pytest -rP", lines("___ test_{n} ___\n--- Captured log call ---\nINFO served {n}")),
        ("pytest -v --cov", PASSES + lines("shop/part{n}.py      120     14    88%")),
        ("npm test", lines("| shop/part{n}.js | 88% | 100% |")),
        ("go test -cover ./...", lines("ok  \tshop/part{n}\t0.01s\tcoverage: 88.0%")),
        ("node --test", lines("# basket {n} holds 7 things\nok {n} - basket")),
        ("python -m unittest", lines("Processing order {n} gave 12")),
        ("npm run test", lines("Fetching basket {n} gave 12")),
        ("eslint .", lines("  {n}:5  warning  unused  no-unused") + "✖ 400 problems (0 errors)"),
        ("make help", lines("target-{n}: builds the part of that name")),
        ("pytest --collect-only -q", lines("tests/test_cart.py::test_case_{n}")),
        ("pytest -s", lines("the total of order {n} is 12")),
        ("gcc -E cart.c", SOURCE),
        ("npm test", json.dumps([{"name": n, "error": "none"} for n in range(300)], indent=1)),
        ("pytest && python report.py", PASSES[:900] + SOURCE),
        ("grep served app.log", SERVER),
        ("kubectl logs web", SERVER),
        ("a-reader-of-tomorrow app.log", SERVER),
        ("python - <<END\nprint(open('app.log').read())\nEND", SERVER),
        ("seq 3000", lines("{n}", 3000)),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_not_known_to_be_a_log_stays_whole(command, text):
    assert len(text) > 8000
    assert shown(command, text) == text


@pytest.mark.parametrize(
    "command",
    [
        "cd app && CI=1 timeout 60 uv run --with x python -m pytest -q 2>&1 | tee out.log",
        "npx --yes jest@30",
        "./gradlew :app:testDebug",
        "npm run build:prod",
        "make -j 8",
        "bash -c 'pip install -r requirements.txt'",
        ".\\.venv\\Scripts\\pytest.exe",
    ],
)
def test_a_log_is_known_by_its_command(command):
    text = lines("went through step {n} as planned", 1000)

    assert shown("./run", text) == text
    assert "step 999 as planned\n[tokenmax: trimmed." in shown(command, text)


@pytest.mark.parametrize(
    "template",
    [
        "2026-01-01 10:00:00,120 shop INFO served order {n}",
        '{{"level": "info", "msg": "served order {n}"}}',
        '::1 - - [1/Jan/2026] "GET /cart/{n} HTTP/1.1" 200 -',
        "ok {n} - adds the tax to an order",
        "[2026-01-01 10:00:00] shop.INFO: served order {n}",
        "   Compiling crate{n} v1.0.0",
    ],
)
def test_a_log_is_known_by_its_look(template):
    assert len(shown("./run", lines(template))) < 2500


@pytest.mark.parametrize(
    ("command", "is_whole"),
    [
        ("terraform plan -out x", True),
        ("cd infra && TF_LOG=1 timeout 9 /bin/terraform  plan | tee x", True),
        ("terraform planet", False),
        ("terraform apply", False),
    ],
)
def test_the_users_own_list_is_never_trimmed(command, is_whole):
    text = SERVER * 3

    assert (shown(command, text, ["", "terraform plan"]) == text) == is_whole


def test_data_that_the_agent_cuts_anyway_is_trimmed_only_to_show_a_failure():
    data = lines("row {n} of the export", 1000)

    assert shown("./export", data * 2) == data * 2
    short = shown("./export", f"{data}KeyError: 'price'\n{data}")
    assert "KeyError: 'price'" in short
    assert short.startswith(data[:1800])


def test_data_whose_failure_the_agents_own_cut_shows_is_left_to_that():
    data, error = lines("row {n} of the export", 500), "KeyError: 'price'\n"

    assert "[tokenmax:" not in shown("./export", data * 2 + error, own_cut=failure_cut)
    assert "[tokenmax:" in shown("./export", data + error + data, own_cut=failure_cut)
    assert "[tokenmax:" in shown("./export", (data + error) * 2, own_cut=failure_cut)


def test_a_log_that_is_nearly_all_failures_stays_whole():
    text = lines("app/cart.py:{n}: error: Function is missing a type annotation", 150)

    assert shown("mypy app", text) == text


def test_each_of_many_failures_keeps_its_name_message_and_place():
    def block(n):
        source = lines("        total = add(total, {n})", 8)
        return (
            f"{f' test_{word(n)} ':_^80}\n\n    def test():\n{source}>       assert total == 1\n"
            f"E       assert {n} == 1\n\ntests/test_{word(n)}.py:6: AssertionError\n"
        )

    short = failed("make test", PASSES + "".join(map(block, range(24))) + PASSES)

    for n in range(24):
        for text in (f" test_{word(n)} ", f"assert {n} == 1", f"{word(n)}.py:6:"):
            assert text in short
    assert len(short) < 8300


def test_one_huge_diff_does_not_starve_the_failures_after_it():
    huge = "not ok 1 - huge\n" + lines("    - item {n}\n    + item {n}b", 2000)

    short = in_the_middle(f"{huge}not ok 2 - small\n    got: 3\n    at cart.t line 9")

    assert "not ok 2 - small\n    got: 3\n    at cart.t line 9" in short
    assert "- item 20\n" in short


@pytest.mark.parametrize(
    ("message", "equal", "changed"),
    [
        (
            "E       AssertionError: assert a == b\nE\nE         Common items:",
            "E          'key_{n}': 'expected',",
            "E         Differing items:\nE         {'key': 1} != {'key': 2}",
        ),
        (
            "E       AssertionError: assert a == b\nE",
            "E           - an item {n} that both lists have",
            "E         - right\nE         ? ^\nE         + wrong",
        ),
        ("  ● cart › total", '        "key_{n}": 1,', '    -   "key": 1,\n    +   "key": 2,'),
        ("AssertionError: {} != {}", "   'key_{n}': 1,", "-  'key': 1,\n+  'key': 2,"),
        ("--- FAIL: TestTotal", '          \t"key_{n}": 1,', '        - \t"key": 1,'),
        ("  1) cart total", "        row {n} of it", "       -right\n       +wrong"),
    ],
    ids=["pytest-dict", "pytest-text", "jest", "unittest", "go", "rspec"],
)
def test_what_changed_outranks_what_is_equal_however_far_down(message, equal, changed):
    equal = lines(equal, 700)

    assert failed("make test", f"{message}\n{equal}{changed}\n{equal}" * 4).count(changed) == 4


def test_two_long_values_are_clipped_around_their_difference():
    start, end = (lines(f'"{name} {{n}}",').replace("\n", " ") for name in ("first", "last"))
    text = f"assertion failed\n  left: [{start}1, {end}]\n right: [{start}2, {end}]\n"

    short = failed("cargo test", PASSES + text + PASSES)

    assert '"first 399", 1, "last 0"' in short
    assert '"first 399", 2, "last 0"' in short


@pytest.mark.parametrize("template", ["row {n} owes 17 cents", "Compiling rule {n} gave 17"])
def test_a_failed_tests_prints_are_kept_while_there_is_room(template):
    prints = lines(template, 170)
    block = f"E   assert 1 == 2\n--- Captured stdout call ---\n{prints}=== 1 failed ===\n"

    short = failed("make test", PASSES * 2 + block)

    assert prints in short
    assert short.count("PASSED") < 20


def test_prints_that_the_agents_own_cut_has_more_room_for_are_left_to_that():
    text = lines("basket {n} holds 7 things in all", 320) + "error: test failed\n"

    assert failed("cargo test", text) == failure_cut(text)


def test_a_long_success_keeps_the_start_that_the_agent_would_show():
    text = "".join(f"{word(n)} {word(-n)} is what this target makes\n" for n in range(1000))

    assert shown("make", text).startswith(text[:2000])


def test_a_counter_that_leads_up_to_a_failure_is_progress():
    assert len(in_the_middle("not ok 1 - total", lines("{n}", 1500))) < 2500


def test_passes_go_and_the_few_prints_between_them_stay():
    text = lines("# basket {n} holds 7 things\nok {n} - a\n  ---\n  duration_ms: 1.2\n  ...", 100)

    short = shown("node --test", text + PASSES)

    assert short.count("# basket") == 100
    assert short.count("duration_ms") < 10


def test_a_deep_stack_gives_up_its_library_frames_before_its_cause():
    frames = lines("\tat org.junit.Runner.run{n}(Runner.java:{n})", 250)
    cause = "\tat shop.Cart.total(Cart.java:4)\nCaused by: java.io.IOException: no disk"

    assert cause in in_the_middle(f"java.lang.RuntimeException: no total\n{frames}{cause}")


@pytest.mark.parametrize(
    "label", ["", "#12 0.531 ", "web-1  | ", "shop:test: ", "2026-01-01T10:00:00.1234567Z "]
)
def test_a_message_above_its_verdict_is_kept_also_behind_a_label(label):
    block = "=== RUN   TestTotal\n    cart_test.go:11: total = 1, want 2\n--- FAIL: TestTotal\n"
    passes = lines("=== RUN   TestCase{n}\n--- PASS: TestCase{n}", 200)
    text = "".join(label + line for line in (passes + block + passes).splitlines(keepends=True))

    short = shown("make test", text)

    assert f"want 2\n{label}--- FAIL: TestTotal" in short
    assert len(short) < 2500


def test_the_one_finding_of_its_kind_is_kept_among_many_of_another():
    assert "cart.go:4:9: undefined: totl" in in_the_middle(
        "cart.go:4:9: undefined: totl", lines("cart.go:{n}:6: can inline Step{n}")
    )


def test_warnings_fill_the_room_only_where_nothing_failed():
    warnings = lines("cart.c:{n}:5: warning: unused variable 'v{n}'")

    assert shown("make", warnings).count("warning:") > 100
    short = shown("make", f"{warnings}cart.c:900:1: error: expected ';'\n{warnings}")
    assert short.count("warning:") < 30
    assert "more warning lines are not shown" in short


@pytest.mark.parametrize(
    "line", ["the checkpoint is in /data/7", "2026-01-01 10:00:00 INFO listening on port 4711"]
)
def test_an_unusual_line_is_kept_though_it_reports_no_failure(line):
    assert line in shown("./serve", f"{SERVER[:9000]}\n{line}\n{SERVER[:9000]}")


def test_a_table_after_a_log_is_kept():
    table = lines("shop/part{n}.py      120     14    88%", 100)

    assert table in shown("pytest --cov", PASSES * 2 + table)


@pytest.mark.parametrize("back", ["\r", "\b" * 30, "\x1b[1G"])
@pytest.mark.parametrize("before_message", ["", "\r"])
def test_a_progress_bar_keeps_its_last_frame_and_a_message_between_frames(back, before_message):
    frames = [f"{back}epoch: {n}/400 [{'#' * (n // 16):25}] {n % 7}.2it/s" for n in range(401)]
    frames[200] += f"{before_message}the loss is not a number"

    short = shown("python train.py", "".join(frames) + "\n")

    assert "the loss is not a number" in short
    assert "400/400" in short
    assert len(short) < 400


SHELL_PIECES = [*"'\"\\|&;<>()\n #=", "sh -c ", "uv run", "python -m", "-n", "xargs", "<<E", "make"]


@given(st.lists(st.sampled_from(SHELL_PIECES)))
def test_any_command_line_gets_an_answer_that_keeps_the_failure(pieces):
    assert "KeyError: 7" in shown("".join(pieces), f"{PASSES[:4500]}\nKeyError: 7\n{PASSES[:4500]}")
