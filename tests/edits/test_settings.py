"""Values and list items in places that the user shares with us, in JSON and in TOML."""

import json
import subprocess
import sys

import pytest
import tomli
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from tokenmax.edits.base import Unsafe
from tokenmax.edits.json_entry import JsonHook, JsonItem, JsonValue, canonical
from tokenmax.edits.json_text import parse
from tokenmax.edits.toml_key import TomlKey

DENY = ("permissions", "deny")


def denial(name):
    return JsonItem(DENY, canonical(name), True), canonical(name)


def override(model, level):
    item = canonical({"match": {"model": model}, "level": level})
    return JsonItem(("overrides",), item, True, ("match",)), item


JSON_PARTS = [
    *map(denial, "ABC"),
    override("pro", "low"),
    override("flash", "low"),
    (JsonValue(("env", "A"), True), '"1"'),
    (JsonValue(("env", "B/é"), True), '"2"'),
    (JsonValue(("window",), True), "233000"),
    (JsonValue(("permissions", "mode"), True), "false"),
    (JsonHook(("hooks", "Stop"), "ours", True), canonical({"hooks": [{"command": "ours"}]})),
]
TOML_PARTS = [
    (TomlKey(("limit",)), "150000"),
    (TomlKey(("tier",)), canonical('de"f\\\x7f')),
    (TomlKey(("features", "a")), "false"),
    (TomlKey(("features", "b")), "false"),
    (TomlKey(("features", "c.d")), '["x", 1]'),
    (TomlKey(("agents", "enabled")), "false"),
    (TomlKey(("skills", "bundled", "enabled")), "false"),
    (TomlKey(("skills", "shown")), '{"a b": 0.5}'),
]


def put_all(data, parts, facts=None):
    facts = facts or {}
    for edit, content in parts:
        data, facts = edit.put(data, content, facts)
        facts = json.loads(json.dumps(facts))
    return data, facts


def remove_all(data, parts, facts):
    for edit, content in parts:
        assert content in edit.read(data)
        data, facts = edit.remove(data, content, facts)
    return data, facts


def toml(data):
    return tomli.loads(data.decode("utf-8-sig"))


def some(parts):
    return st.lists(st.sampled_from(parts), min_size=1, unique=True)


spaces = st.sampled_from(["", "", " ", "\n", "\n  ", "\r\n\t"])
comments = st.sampled_from([' // a, "b" }\n', "/* [ */"])


@st.composite
def json_files(draw, gaps):
    def container(brackets, members):
        chosen = draw(st.lists(st.sampled_from(members), max_size=4))
        inside = ",".join(draw(gaps) + member + draw(gaps) for member in chosen)
        return brackets[0] + (inside or draw(gaps)) + brackets[1]

    deny = container("[]", ['"A"', '"\\u0042"', '"Z"', "1", "[]"])
    pro = '{"level": 1e1,' + draw(gaps) + '"match": {"model": "pro"}}'
    members = [
        '"permissions":' + container("{}", [f'"deny": {deny}', '"mode": "x"', '"allow": []']),
        '"overrides":' + container("[]", [pro, override("pro", "low")[1], '{"match": 1}', "null"]),
        '"env": ' + container("{}", ['"A": "\\u0030"', '"Z": ""']),
        '"window":' + draw(gaps) + draw(st.sampled_from(["2e5", "[\n1\n]", "233000"])),
        '"zebra": 1.50',
    ]
    return (draw(st.sampled_from(["", "\ufeff"])) + container("{}", members) + draw(gaps)).encode()


TOP_LINES = [
    "#:schema x\n",
    "# limit = 1\n",
    "\n",
    "limit = 200_000 # mine\n",
    "  'tier'\t=  'fast'\n",
    '"\\u0074ier" = """a\n""b"""""\n',
    "text = '''\n[features]\nlimit = 1\n'''\n",
    'list = [\n  "]", # ]\n  [1], { a = "}" },\n]\n',
    "when = 1979-05-27 07:32:00Z\n",
    "features.a = true\n",
    "features . 'c.d' = [\n1]\n",
    "features.deep.er = 1\n",
    "features = {}\n",
    "features = { }\n",
    "features = {z = 1,a=0x10 , y.x = 2} # inline\n",
    "skills = { bundled = { other = 1 } }\n",
    "skills = { bundled.other = 1 }\n",
    "skills.other = 1\n",
    "skills.bundled = {enabled = true}\n",
    "agents.foo.model = 'x'\n",
    # TOML 1.1
    "features = {\n  z = 1, # a, }\n}\n",
    "features = { # why\n\ta = true,\n\tz = [\n1] # last\n}\n",
    "features = {\n  z = 1\n  ,\n  # b = 1\n  y = 07:32,}\n",
    "features = {# nothing\n}\n",
    "features = { z = 1, }\n",
    "skills = {\n  bundled = {\n    other = 1,\n  },\n}\n",
    '"\\x6cimit" = "\\e[0m"\n',
    "tier = 1979-05-27 07:32Z\n",
]
TABLES = [
    "[features]\n",
    '\n[ "features" ] # flags\nb = true # why\n\n# next\n',
    "[features.deep]\na = 1\n",
    "[agents.foo]\nenabled = true\n",
    "[agents]\n  threads = 2\n",
    "[skills]\nbundled.other = 1\n",
    "[skills]\nshown = 2e5\n",
    "[skills.bundled]\nenabled = true\n",
    "[[skills.config]]\nenabled = true\n",
    "[projects.'C:\\a.b']\nlimit = 3\n",
    "# the end\n",
    "  \n",
]


@st.composite
def toml_files(draw):
    text = ""
    for pieces in TOP_LINES, TABLES:
        for piece in draw(st.lists(st.sampled_from(pieces), max_size=5)):
            try:
                tomli.loads(text + piece)
            except tomli.TOMLDecodeError:
                continue
            text += piece
    text = text.removesuffix(draw(st.sampled_from(["", "\n"])))
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    return (draw(st.sampled_from(["", "", "\ufeff"])) + text).encode()


def json_cases(gaps):
    return st.tuples(st.none() | st.just(b"") | json_files(gaps), some(JSON_PARTS))


toml_cases = st.tuples(st.none() | toml_files() | toml_files(), some(TOML_PARTS))


@given(json_cases(spaces | comments) | toml_cases, st.randoms(use_true_random=False))
@settings(max_examples=600)
def test_parts_come_and_go_in_any_order_and_leave_the_same_bytes(case, random):
    original, parts = case
    data, facts, present = original, {}, []
    for part in random.choices(parts, k=3 * len(parts)):
        if part in present:
            present.remove(part)
            data, facts = remove_all(data, [part], facts)
        else:
            present.append(part)
            data, facts = put_all(data, [part], facts)
    random.shuffle(present)
    assert remove_all(data, present, facts) == (original, {})


@given(
    st.tuples(st.none() | st.just(b'{\n\t"z": 1,\n\t"env": {}\n}'), some(JSON_PARTS))
    | st.tuples(st.none() | st.just(b"z = 1\n[features]\nz = 2\n[agents.x]"), some(TOML_PARTS)),
    st.data(),
)
def test_the_same_choices_give_the_same_bytes_in_any_order(case, choices):
    original, parts = case
    shuffled = choices.draw(st.permutations(parts))
    assert put_all(original, shuffled)[0] == put_all(original, parts)[0]


@given(toml_cases)
@example((b"[agents.foo]\n[[skills.config]]", TOML_PARTS))
@settings(max_examples=300)
def test_a_toml_edit_means_what_the_standard_parser_says(case):
    data, parts = case
    expected = toml(data or b"")
    for edit, content in parts:
        *tables, name = [edit.key] if isinstance(edit.key, str) else edit.key
        table = expected
        for step in tables:
            table = table.setdefault(step, {})
        table[name] = json.loads(content)
    assert toml(put_all(data, parts)[0]) == expected


@given(json_files(spaces | comments), st.lists(st.sampled_from("ABC"), min_size=1, unique=True))
def test_items_join_the_users_items(data, names):
    def denied(raw):
        return parse(raw.decode(), True).value.get("permissions", {}).get("deny", [])

    before, after = denied(data), denied(put_all(data, map(denial, names))[0])
    assert after[: len(before)] == before
    assert sorted(after[len(before) :]) == sorted(name for name in names if name not in before)


@given(json_cases(spaces | comments) | toml_cases)
def test_an_update_keeps_what_is_to_be_given_back(case):
    original, parts = case
    edit, content = parts[0]
    assume(isinstance(edit, JsonValue | TomlKey) or getattr(edit, "identity", None))
    new = override(json.loads(content)["match"]["model"], 7)[1] if "match" in content else "7"
    data, facts = put_all(original, parts)
    data, facts = edit.put(data, new, facts, content)
    assert remove_all(data, [(edit, new), *parts[1:]], facts)[0] == original


@pytest.mark.parametrize(
    ("part", "theirs"),
    [
        (TOML_PARTS[0], b"limit = 200_000\n"),
        (JSON_PARTS[7], b'{"window": 2e5}'),
        (override("pro", "low"), b'{"overrides": [{"match": {"model": "pro"}, "level": 9}]}'),
    ],
)
def test_a_forgotten_value_is_not_given_back(part, theirs):
    edit, content = part
    data, facts = edit.put(theirs, content, {"another part's": 1})
    assert edit.read(data) == [content]
    assert edit.forget(facts) == {"another part's": 1}
    assert edit.read(edit.remove(data, content, edit.forget(facts))[0]) == []


@pytest.mark.parametrize(
    ("edited", "left"),
    [('["Y", "A", "Z", "A"]', '["Y", "Z", "A"]'), ('["A", "Y", "A"]', '["A", "Y"]')],
)
def test_a_duplicate_that_the_user_added_later_stays(edited, left):
    def file(deny):
        return f'{{"permissions": {{"deny": {deny}}}}}'.encode()

    data, facts = put_all(file('["Y"]'), [denial("A")])
    assert data == file('["Y", "A"]')
    assert remove_all(file(edited), [denial("A")], facts)[0] == file(left)


def test_an_item_is_not_taken_for_one_that_python_finds_equal():
    assert JsonItem(("a",), "1").read(b'{"a": [true, 1.0, "1"]}') == []


@pytest.mark.parametrize(
    ("later", "left"),
    [
        (b'\n[projects."/a"]\ntrust = 1\n', b'x = 1\n\n[projects."/a"]\ntrust = 1\n'),
        (b"mine = true\n", b"x = 1\n\n[features]\nmine = true\n"),
        (b"# mine\n", b"x = 1\n# mine\n"),
        (b"[features.sub]\nz = 1", b"x = 1\n[features.sub]\nz = 1"),
    ],
)
@pytest.mark.parametrize("original", [b"x = 1\n", b"x = 1"])
def test_what_is_added_below_our_table_stays(original, later, left):
    parts = TOML_PARTS[2:4]
    data, facts = put_all(original, parts)
    assert data == b"x = 1\n\n[features]\na = false\nb = false\n"
    assert remove_all(data + later, parts, facts)[0] == left


@pytest.mark.parametrize(
    ("rewritten", "left"),
    [
        (b"features = { z = 1, a = false }\n", b"features = { z = 1 }\n"),
        (b"features = { a = false , }\n", b"features = {  }\n"),
        (b"features = {\n  a = false, # so\n  z = 1\n}\n", b"features = {\n# so\n  z = 1\n}\n"),
        (b"features = { z = 1, # why\n a = false }\n", b"features = { z = 1, # why\n }\n"),
        (b"features = { a = false # so\n, z = 1 }\n", b"features = {  # so\nz = 1 }\n"),
        (b"m = 1\nfeatures.a = false\n", b"m = 1\n"),
        (b"[features] # why\r\na = false # so\r\n[z]\r\n", b"# why\r\n# so\r\n[z]\r\n"),
    ],
)
def test_our_key_is_found_after_the_file_was_rewritten(rewritten, left):
    facts = put_all(None, TOML_PARTS[2:3])[1]
    assert remove_all(rewritten, TOML_PARTS[2:3], facts)[0] == left


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"features = false\n", "features must be a table"),
        (b"[[features]]\n", "features must be a table"),
        (b"[features.a]\nz = 1\n", "features.a is not set on one line"),
    ],
)
def test_a_table_and_a_value_are_not_written_over_each_other(data, cause):
    with pytest.raises(Unsafe, match=cause):
        put_all(data, TOML_PARTS[2:3])


def test_a_table_with_a_line_for_each_key_gets_one_more():
    data = put_all(b"features = {\r\n\tz = 1, # why\r\n}\r\n", TOML_PARTS[2:3])[0]
    assert data == b"features = {\r\n\tz = 1, # why\r\n\ta = false,\r\n}\r\n"


@given(st.lists(st.sampled_from(["", " ", "\n", "\n  ", " # mine, }\n"]), min_size=9), st.data())
def test_our_key_leaves_any_layout_of_an_inline_table_with_its_comments(gaps, choices):
    names = choices.draw(st.permutations("ayz"[: choices.draw(st.integers(1, 3))]))
    gap = iter(gaps)
    members = ",".join(f"{next(gap)}{name} = false{next(gap)}" for name in names)
    data = f"features = {{{members}{choices.draw(st.sampled_from(['', ',']))}{next(gap)}}}".encode()

    left = remove_all(data, TOML_PARTS[2:3], {})[0]

    assert toml(left) == {"features": {name: False for name in names if name != "a"}}
    assert left.count(b"# mine, }") == data.count(b"# mine, }")


def test_dots_in_text_are_no_deep_key():
    dots = "a." * 40
    assert TomlKey(("a",)).read(f"a = '{dots}' # {dots}".encode()) == [f'"{dots}"']


def test_editing_toml_does_not_load_tomlkit():
    code = (
        "import sys; from tokenmax.edits.toml_key import TomlKey; key = TomlKey(('a', 'b'));"
        "data, facts = key.put(None, '1', {}); key.remove(data, '1', facts);"
        "sys.exit('tomlkit' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
